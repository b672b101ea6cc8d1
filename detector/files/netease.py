"""NetEase's layout: `<label>/<player>-<date>.json`, each `[[type, [[x, y, t], ...]], ...]`."""

import json
import re
from itertools import accumulate, count, filterfalse
from math import inf, isnan, nan
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from detector.errors import TapwatchError
from detector.files import words
from detector.files.text import open_text, parse_json
from detector.points import EVENT_TYPES, HUMAN, POINT, Action, Points, Recording

MAX_CHARACTERS = 256 << 20
"""A file is one player's day, and is parsed whole. Real ones are under a megabyte."""

_TYPES = ("click", "down-up", "drag", "down-click-up", "drag-click")
_LABELS = {"normal": HUMAN, HUMAN: HUMAN, "cheating": "cheating"}
_ENDING = re.compile(r"\.json(\.gz)?$", re.IGNORECASE)
_DATE = re.compile(r"-\d{4}-\d\d-\d\d$")

_Sample = tuple[float | None, float | None, float | None]
_Event = tuple[Annotated[int, msgspec.Meta(ge=0, lt=len(_TYPES))], list[_Sample]]


def list_files(folder: Path) -> list[Path]:
    """Every session's file under a folder, leaving out hidden ones."""
    files: dict[str, Path] = {}
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if hidden or not _ENDING.search(path.name):
            continue
        if (other := files.setdefault(_session(path), path)) != path:
            raise TapwatchError(f"{path}: names the same session as {other}; rename one")
    if not files:
        raise TapwatchError(
            f"{folder}: no .json files; a folder holds normal/ and cheating/ in NetEase's "
            "layout, and a table is given as a file"
        )
    return list(files.values())


def read_file(path: Path, root: Path) -> Recording:
    """Read one session. A folder below `root` gives its name as the label."""
    folder = path.absolute().parent.name
    label = _LABELS.get(folder.lower(), None if path.parent == root else words.clean(folder))
    session = _session(path)
    return Recording(session, _DATE.sub("", session), label, _interleave(_read_events(path)))


def _session(path: Path) -> str:
    return words.clean(_ENDING.sub("", path.name))


def _read_events(path: Path) -> list[_Event]:
    with open_text(path) as file:
        text = file.read(MAX_CHARACTERS + 1)
    if not text.strip():
        raise TapwatchError(f"{path}: the file is empty")
    if len(text) > MAX_CHARACTERS:
        raise TapwatchError(f"{path}: over {MAX_CHARACTERS >> 20} MiB for one session; split it")
    try:
        value = parse_json(json.JSONDecoder(), text, path)
        return msgspec.convert(value, list[_Event], strict=False)
    except msgspec.ValidationError as error:
        raise TapwatchError(
            f"{path}: neither one JSON object a line nor NetEase's "
            f"[[type, [[x, y, t], ...]], ...]: {error}"
        ) from None


def _interleave(events: list[_Event]) -> Points:
    """Put the points in time order, giving an event that overlaps another its own pointer."""
    timed = [(_clock(samples), _TYPES[code], samples) for code, samples in events if samples]
    busy_until: dict[int, float] = {}
    rows = []
    for clock, kind, samples in sorted(timed, key=lambda event: (event[0][0], event[0][-1])):
        pointer = next(free for free in count() if busy_until.get(free, -inf) <= clock[0])
        busy_until[pointer] = clock[-1]
        actions = [Action.DOWN, *[Action.MOVE] * (len(samples) - 2), Action.UP]
        for time, (x, y, t), action in zip(clock, samples, actions, strict=False):
            rows.append((time, (t, x, y, pointer, 0, action, EVENT_TYPES[kind])))
    points = np.zeros(len(rows), POINT)
    points[:] = [point for _, point in sorted(rows, key=lambda row: row[0])]
    return points


def _clock(samples: list[_Sample]) -> list[float]:
    """Return times that keep an event's points in order where `t` is missing or falls."""
    times = [nan if t is None else t for _, _, t in samples]
    # `max` keeps its first argument when the second is NaN.
    return list(accumulate(times, max, initial=next(filterfalse(isnan, times), 0)))[1:]
