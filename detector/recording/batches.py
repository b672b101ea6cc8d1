"""Keep each live session's log, and look for a loop in it whenever the session is looked at."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detector.core.kernels import kernel
from detector.core.strings import Strings, keep_last, start_of
from detector.interface import Uploads
from detector.recording.comparison import MATCH, SPAN, surprise
from detector.recording.evidence import describe_match
from detector.recording.log import CAPACITY, STROKE, Log
from detector.recording.loops import find_loop, new_search
from detector.recording.strokes import add_event
from detector.touch.features.closing import Events, Records
from detector.touch.features.filling import Filled

_MEASURED_STROKES = 1000
"""A session longer than those that `surprise` was measured on has more chances to match."""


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
    states: Records, logs: Strings, uploads: Uploads, events: Events, filled: Filled
) -> Loops:
    """Add a batch's events to their sessions' `RECENT_STROKES` and logs."""
    looks, slots = filled.looks, uploads.slots[events.table["upload"]]
    logs.reserve(slots, np.ones_like(slots))
    passages = np.empty((len(looks), 2, SPAN), STROKE)
    loops = Loops(looks["slot"], np.zeros(len(looks), MATCH), passages)
    given = (slots, events.table, events.paths, filled.lengths, looks)
    _track(states, logs.items, logs.spans, given, new_search(), loops.matches, passages)
    return loops


def session_log(state: Any, strokes: bytes) -> Log:
    """A session's log, from its `RECENT_STROKES` and the string that `track_strokes` keeps."""
    kept = np.frombuffer(bytearray(strokes), STROKE)
    return Log(kept, int(state["count"]) - len(kept))


@kernel
def _track(states: Any, strokes: Any, spans: Any, given: Any, *out: Any) -> None:
    """`out` is (search, matches, passages)."""
    (slots, table, paths, lengths, looks), (search, matches, passages) = given, out
    look = 0
    for taken in range(len(table) + 1):
        while look < len(looks) and looks[look].taken == taken:
            span = spans[looks[look].slot]
            log = strokes[start_of(span) :][: span.size]
            find_loop(log, search, matches[look])
            _keep(log, states[looks[look].slot].count - len(log), matches[look], passages[look])
            look += 1
        if taken < len(table) and not np.isnan(lengths[taken]):
            event, state, span = table[taken], states[slots[taken]], spans[slots[taken]]
            path = paths[event.start : event.start + event.count]
            span.size = add_event(state, event, path, strokes[start_of(span) :], span.size)
            keep_last(span, CAPACITY)


@kernel
def _keep(log: Any, first: int, match: Any, passages: Any) -> None:
    if match.score:
        for i in range(match.start, match.stop):
            passages[0, i - match.start], passages[1, i - match.start] = log[i - match.lag], log[i]
        match.start, match.stop = match.start + first, match.stop + first
