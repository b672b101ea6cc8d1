"""Keep each live session's log, and look for a loop in it whenever the session is looked at."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detector.core.kernels import kernel
from detector.interface import Uploads
from detector.recording.comparison import MATCH, SPAN, surprise
from detector.recording.evidence import describe_match
from detector.recording.log import CAPACITY, STROKE, Log
from detector.recording.loops import find_loop, new_search
from detector.recording.strokes import RECENT, add_event
from detector.touch.features.closing import Events, Records
from detector.touch.features.filling import Filled

_MEASURED_STROKES = 1000
"""A session longer than those that `surprise` was measured on has more chances to match."""

_SHARE = np.dtype([(name, "i8") for name in ("slot", "events", "base", "size")])
"""A session's share of a batch: its count of events so far, and where its log lies."""


@dataclass(frozen=True)
class Loops:
    """What each of a batch's looks found, and the slot of its session.

    `matches` is [looks] of `MATCH`, with strokes counted from the session's start. `strokes` is
    [looks, 2, SPAN], and begins with the earlier and the later passage of each match.
    """

    slots: NDArray[np.int64]
    matches: Records
    strokes: Records

    @property
    def scores(self) -> NDArray[np.float64]:
        """[looks]: about one honest session in e to this power reaches the score."""
        chances = np.log(np.maximum(self.matches["stop"] / _MEASURED_STROKES, 1))
        scores: NDArray[np.float64] = np.maximum(surprise(self.matches["score"]) - chances, 0)
        return scores

    def evidence(self, look: int) -> dict[str, Any]:
        """`reasons` and `passages`, for a look whose score is above zero."""
        start, stop, lag = self.matches[["start", "stop", "lag"]][look].tolist()
        earlier, later = self.strokes[look, :, : stop - start]
        return describe_match(Log(earlier, start - lag), Log(later, start), looped=True)


def track_strokes(
    states: Records,
    logs: list[bytes],
    counted: Records,
    uploads: Uploads,
    events: Events,
    filled: Filled,
) -> Loops:
    """Add a batch's events to their sessions' `RECENT_STROKES` and logs.

    `counted` is their `RECENT_EVENTS`, which has this batch's events already.
    """
    kept = np.flatnonzero(~np.isnan(filled.lengths))
    owners = uploads.slots[events.table["upload"][kept]]
    slots, inverse = np.unique(np.append(owners, filled.looks["slot"]), return_inverse=True)
    owners, lookers = inverse[: len(kept)], inverse[len(kept) :]
    added = np.bincount(owners, minlength=len(slots))
    shares = np.empty(len(slots), _SHARE)
    shares["slot"], shares["events"] = slots, counted["events"][slots] - added
    # Only a look needs a whole log. Copying every one would cost more than all the rest.
    sizes = np.minimum(states["count"][slots], CAPACITY)
    shares["size"] = np.minimum(sizes, RECENT)
    shares["size"][lookers] = sizes[lookers]
    rooms, left = shares["size"] + added, sizes - shares["size"]
    shares["base"] = np.cumsum(rooms) - rooms
    strokes = _lay_out([logs[slot] for slot in slots.tolist()], left, added)

    passages = np.empty((len(lookers), 2, SPAN), STROKE)
    loops = Loops(filled.looks["slot"], np.zeros(len(lookers), MATCH), passages)
    order = kept[np.argsort(owners, kind="stable")], np.argsort(lookers, kind="stable")
    given = (events.table, events.paths, filled.looks)
    _track(states, shares, added, given, order, strokes, new_search(), loops.matches, loops.strokes)

    _put_back(logs, shares, left, strokes.tobytes())
    return loops


def session_log(state: Any, strokes: bytes) -> Log:
    """A session's log, from its `RECENT_STROKES` and the string that `track_strokes` keeps."""
    held = np.frombuffer(bytearray(strokes), STROKE)
    return Log(held, int(state["count"]) - len(held))


def _lay_out(logs: Sequence[bytes], left: NDArray[np.int64], added: NDArray[np.int64]) -> Records:
    """Each log but its first `left` strokes, followed by room for its new ones."""
    starts, rooms = (STROKE.itemsize * left).tolist(), (STROKE.itemsize * added).tolist()
    parts = [b""] * (2 * len(logs))
    parts[::2] = [log[start:] for log, start in zip(logs, starts, strict=True)]
    parts[1::2] = map(bytes, rooms)
    return np.frombuffer(bytearray().join(parts), STROKE)


def _put_back(logs: list[bytes], shares: Records, left: NDArray[np.int64], data: bytes) -> None:
    """Join what was left of each log to its part of `data`, less the strokes that do not fit."""
    excess, stops = np.maximum(left + shares["size"] - CAPACITY, 0), shares["base"] + shares["size"]
    starts = shares["base"] + np.maximum(excess - left, 0)
    bounds = (STROKE.itemsize * np.stack([excess, left, starts, stops])).tolist()
    for slot, first, last, start, stop in zip(shares["slot"].tolist(), *bounds, strict=True):
        logs[slot] = b"".join((memoryview(logs[slot])[first:last], data[start:stop]))


@kernel
def _track(
    states: Any, shares: Any, added: Any, given: Any, order: Any, strokes: Any, *out: Any
) -> None:
    """`order` lists the events and the looks by session. `out` is (search, matches, passages)."""
    (table, paths, looks), (events, lookers), (search, matches, passages) = given, order, out
    taken = looked = 0
    for session in range(len(shares)):
        share = shares[session]
        state, log = states[share.slot], strokes[share.base :]
        for number in range(added[session] + 1):
            if number:
                event = table[events[taken]]
                path = paths[event.start : event.start + event.count]
                share.size = add_event(state, event, path, log, share.size)
                taken += 1
            while looked < len(lookers) and _is_due(looks[lookers[looked]], share, number):
                look, latest = lookers[looked], log[max(share.size - CAPACITY, 0) : share.size]
                find_loop(latest, search, matches[look])
                _keep(latest, state.count - len(latest), matches[look], passages[look])
                looked += 1


@kernel
def _is_due(look: Any, share: Any, added: int) -> bool:
    return bool(look.slot == share.slot and look.events == share.events + added)


@kernel
def _keep(log: Any, first: int, match: Any, passages: Any) -> None:
    if match.score:
        for i in range(match.start, match.stop):
            passages[0, i - match.start], passages[1, i - match.start] = log[i - match.lag], log[i]
        match.start, match.stop = match.start + first, match.stop + first
