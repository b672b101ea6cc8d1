"""`tapwatch schemas`."""

import json
from pathlib import Path

from detector.errors import TapwatchError
from streams.commands.asyncapi import documents


def schemas(folder: Path, /) -> None:
    """Write the messages' JSON Schemas and an AsyncAPI 3 document.

    Parameters
    ----------
    folder
        Where to write them. Files of the same names are replaced.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, document in documents().items():
            (folder / name).write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")
            print(folder / name)
    except OSError as error:
        raise TapwatchError(f"{error.filename}: cannot be written: {error.strerror}") from None
