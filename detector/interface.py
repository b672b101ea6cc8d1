"""What the runtime needs from a detector, whatever it watches."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypedDict, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detector.core.references import Human, Member
from detector.core.scores import Scores
from detector.core.sketches import Play, Sketch
from detector.points import POINT, Points

DEFAULT_BUDGET = 0.001
"""The share of human sessions that may draw an alert, over all patterns together."""

ANOMALY = "anomaly"
"""The pattern that needs no examples. It is in force once the game has its own reference."""

RECORDING = "recording"
"""The shipped pattern for play that was recorded and is played back. It needs no examples."""

Slots = NDArray[np.int64]


@dataclass(frozen=True)
class Uploads:
    """A batch of messages in the order of arrival, as arrays.

    Upload `i` belongs to the session in `slots[i]` and owns the next `counts[i]` points, which
    may be none. `ends[i]` ends that session: no later upload may name its slot.
    """

    slots: Slots
    counts: NDArray[np.int64]
    ends: NDArray[np.bool_]
    points: Points

    @classmethod
    def of(
        cls, parts: Sequence[Points], slots: ArrayLike | None = None, ends: ArrayLike = True
    ) -> Self:
        """By default each part is a whole session, and part `i` is in slot `i`."""
        return cls(
            slots=np.arange(len(parts)) if slots is None else np.array(slots, np.int64),
            counts=np.array([len(part) for part in parts], np.int64),
            ends=np.full(len(parts), ends, np.bool_),
            points=np.concatenate([np.empty(0, POINT), *parts], dtype=POINT),
        )


@dataclass(frozen=True)
class Looks(Scores):
    """Every judgement that one batch brought, in order. A session may be looked at many times.

    Each row is a look. `matches` and `new_alert` say which of them are alerts.
    """

    uploads: NDArray[np.int64]
    """The upload that held the deciding point."""
    t: NDArray[np.float64]
    events: NDArray[np.int64]
    explain: Callable[[int, int], dict[str, Any]]
    faults: Mapping[str, int]
    """Data faults that the batch held, by reason."""

    def evidence(self, look: int, column: int, matches: Sequence[int] = ()) -> dict[str, Any]:
        """JSON-ready: `reasons`, a `trajectory`, and the names of the `other_matches`."""
        others = [self.patterns[each] for each in matches if each != column]
        return self.explain(look, column) | {"other_matches": others}


@dataclass(frozen=True)
class Judgement(Scores):
    """Sessions that were judged afterwards. Each row has a session's highest scores."""

    judged: NDArray[np.bool_]
    """[rows]: false for a session that is too short."""
    reasons: Callable[[int, int], list[str]]
    """For a row and a column."""


@dataclass(frozen=True)
class Summary:
    """A session so far. `points` counts all that arrived, dropped ones too."""

    points: int
    events: int
    looks: int
    unjudged: str | None
    """Why the session has not been judged, as a key of `UNJUDGED`; None if it has."""


UNJUDGED = {
    "too_few_events": "fewer than 20 events",
    "faulty_points": "most points were repeats or had no coordinates",
    "too_little_play": "the avatar moved for too short a time: 20 s at the least",
    "too_sparse": "positions came less often than once a second",
    "no_avatar_pattern": "no pattern was in force; avatar patterns need the game's reference",
    "t_in_seconds": "t seems to be in seconds; send milliseconds",
    "t_in_microseconds": "t seems to be in microseconds; send milliseconds",
    "t_in_nanoseconds": "t seems to be in nanoseconds; send milliseconds",
}


class ReferenceFacts(TypedDict):
    sessions: int
    players: int
    fitted: bool
    """False where publishing it again would fit the detector to the game."""
    set_aside: int
    """Sessions that looked like machines, and are not among `sessions`."""
    members: list[Member]
    suspects: list[Member]
    """Those set aside. A reference of format 1 names neither these nor its members."""


class HeadFacts(TypedDict):
    """How a head does on its own examples, and on humans whom its fit did not see."""

    threshold: float
    example_scores: list[float]
    """The highest score of each example that was long enough to judge."""
    examples_set_aside: int
    """Examples that were unlike the others, and took no part in the fit."""
    lookalikes: list[Member]
    """Sessions of the reference that seem to be this very cheat, and took no part in the fit."""
    negatives_ignored: int
    """Negatives that are too like the examples to teach anything. They clear only themselves."""
    reference_flagged: int
    highest_human: float


class Sessions(Protocol):
    """The state of live sessions, each in a numbered slot of fixed size. Not thread-safe."""

    def open(self) -> int:
        """Take a slot for a new session."""

    def close(self, slot: int) -> None:
        """Free a slot."""

    def dump(self, slot: int) -> bytes:
        """Return a session's versioned state, a few KB at most."""

    def load(self, state: bytes) -> int:
        """Take a slot for a dumped session, also one from another model. Raises FormatError."""

    def summary(self, slot: int) -> Summary: ...


S = TypeVar("S", bound=Sessions)
R = TypeVar("R")
H = TypeVar("H")


class Scorer(Protocol[S, R, H]):
    """A model, with its own kinds of sessions (S), reference (R) and head (H).

    References and heads are immutable, and fitting may run in another thread beside `step`.
    Wherever a reference is None, the game has none yet and the shipped one stands in.
    """

    @property
    def model(self) -> str:
        """The encoder's hash."""

    def new_sessions(self) -> S: ...

    def encode_reference(
        self, humans: Iterable[Human], cleared: Collection[str] = (), *, fitted: bool = True
    ) -> bytes:
        """Fit the game, and reduce it to about 4 MiB that hold no points. Raises RefusedError.

        `cleared` names the sessions that once drew a false alert, which count for more. With
        `fitted` off it is quick, and serves to compare sessions but not to be published.
        """

    def open_reference(self, encoded: bytes) -> R:
        """Raises FormatError, also for another encoder's reference."""

    def describe_reference(self, reference: R) -> ReferenceFacts: ...

    def fit(
        self,
        examples: Sequence[Play],
        reference: R | None,
        negatives: Sequence[Play] = (),
        *,
        weak: bool = False,
    ) -> H:
        """Fit a pattern's head, the same on every worker. Raises RefusedError.

        `negatives` are honest sessions that the head must not flag. With `weak`, examples that
        look like ordinary play are not refused, so that the pattern can be tried in shadow.
        """

    def describe_head(self, head: H, reference: R | None, budget: float) -> HeadFacts:
        """`budget` is this head's share."""

    def upper_decile(self, head: H) -> float:
        """The score that one first look in ten passes, among the humans of its reference."""

    def shipped_heads(
        self, reference: R | None, negatives: Mapping[str, Sequence[Play]] | None = None
    ) -> dict[str, H]:
        """The patterns that come with the model, each with its own `negatives`."""

    def locate(self, sessions: Sequence[Play], reference: R | None) -> NDArray[np.float32]:
        """Unit vectors [sessions, D] that lie together for one cheat; NaN for a short session."""

    def sketch(self, sessions: S, slots: Sequence[int]) -> list[Sketch]:
        """What is worth keeping of these sessions as they stand, in a few KB each."""

    def shortlist(self, plays: Sequence[Play], head: H, budget: float) -> NDArray[np.int64]:
        """The indices of all plays that `judge` would flag by this head alone, and maybe more."""

    def judge(self, plays: Sequence[Play], heads: Mapping[str, H], budget: float) -> Judgement:
        """Score past sessions. A sketch scores as its last look would have."""

    def step(self, sessions: S, uploads: Uploads, heads: Mapping[str, H], budget: float) -> Looks:
        """Advance the sessions by one batch, and judge those whose window filled or that ended."""
