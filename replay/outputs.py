"""Creating the files and folders that commands write, with a clear error where that fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from detector.errors import TapwatchError


def make_folder(path: Path) -> None:
    with _explained(path):
        path.mkdir(parents=True, exist_ok=True)


def create_file(path: Path) -> BinaryIO:
    make_folder(path.parent)
    with _explained(path):
        return path.open("wb")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TapwatchError(f"{path}: cannot be written: {error.strerror}") from None
