"""A worker's state folder, which holds one store for each partition."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from detector.errors import TapwatchError
from streams.settings import Settings
from streams.state.store import wipe

_LONGEST_SECONDS = 86_400


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Keep other workers out until the block or the process ends."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        lock = (folder / "lock").open("w")
    except OSError as error:
        raise TapwatchError(f"cannot use the state folder {folder}: {error.strerror}") from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise TapwatchError(
                f"another worker is using the state folder {folder}; give each its own --state-dir"
            ) from None
        yield


def store_path(settings: Settings, partition: int) -> Path:
    return settings.state_dir / f"{settings.changelog_topic}-{partition}"


def prune(settings: Settings, owned: set[int], seconds: float) -> None:
    """Delete the stores of partitions that went to other workers `seconds` or a day ago."""
    seconds = min(seconds, _LONGEST_SECONDS)
    kept = {store_path(settings, partition) for partition in owned}
    for path in set(settings.state_dir.glob(f"{settings.changelog_topic}-[0-9]*")) - kept:
        if all(time.time() - file.stat().st_mtime > seconds for file in path.glob("*")):
            wipe(path)
