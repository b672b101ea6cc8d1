"""The detector as a plain library: a worker's scoring, without Kafka."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from detector.core.examples import example_labels
from detector.errors import RefusedError, TapwatchError
from detector.files import read_recordings, read_rows
from detector.interface import DEFAULT_BUDGET, UNJUDGED, Scorer, Uploads
from detector.points import HUMAN, POINT, Points, Recording, are_positions

Source = str | os.PathLike[str] | Iterable[Recording]
"""A file, a NetEase folder, or recordings."""

_BATCH_POINTS, _BATCH_UPLOADS = 50_000, 256


@dataclass(frozen=True)
class Detection:
    """A cheat that a session showed, under its best name. A worker would alert."""

    pattern: str
    score: float
    threshold: float
    t: float
    events: int
    evidence: dict[str, Any] = field(repr=False)


@dataclass(frozen=True)
class Verdict:
    """A whole session. No detection clears it only if `unjudged`, a reason in words, is None."""

    session: str
    player: str
    label: str | None
    events: int
    unjudged: str | None
    detections: tuple[Detection, ...]


@dataclass
class _Session:
    slot: int
    found: dict[str, Detection] = field(default_factory=dict)


class _Upload(NamedTuple):
    session: _Session
    points: Points
    end: bool


class Detector:
    """Judges one game's touches, or with `avatars` its positions. Not thread-safe.

    `budget` is the share of human sessions that may be flagged. Methods raise TapwatchError.
    """

    def __init__(
        self,
        *,
        avatars: bool = False,
        budget: float = DEFAULT_BUDGET,
        model: str | os.PathLike[str] | None = None,
    ) -> None:
        if not 0 < budget <= 0.5:
            raise TapwatchError(f"budget must be above 0 and at most 0.5, not {budget}")
        self._avatars, self._budget, self._scorer = avatars, budget, _load(avatars, model)
        self._reference: Any = None
        self._examples: dict[str, list[Points]] = {}
        self._heads = dict(self._scorer.shipped_heads(None))
        self._sessions = self._scorer.new_sessions()
        self._live: dict[str, _Session] = {}

    @property
    def patterns(self) -> list[str]:
        """The names of the patterns in force."""
        return list(self._heads)

    def set_reference(self, humans: Source) -> None:
        """Take the sessions labelled `human`, or not at all, as the game's ordinary play.

        Patterns are fitted again. If one is refused, nothing changes.
        """
        chosen = (each for each in self._read(humans) if each.label in (HUMAN, None))
        reference = self._scorer.open_reference(self._scorer.encode_reference(chosen))
        own = {name: self._fit(name, some, reference) for name, some in self._examples.items()}
        self._reference, self._heads = reference, self._scorer.shipped_heads(reference) | own

    def add_pattern(self, name: str, examples: Source) -> None:
        """Learn a pattern, or replace one, from the sessions labelled `name`.

        If there are none, all that are not labelled `human` are its examples.
        """
        sessions = [each for each in self._read(examples) if each.label != HUMAN]
        wanted = example_labels(name, {each.label for each in sessions})
        chosen = [each.points for each in sessions if each.label in wanted]
        self._heads[name] = self._fit(name, chosen, self._reference)
        self._examples[name] = chosen

    def scan(self, recordings: Source) -> Iterator[Verdict]:
        """Judge whole sessions, in order. Memory holds a batch of them at a time."""
        for batch in _batches(self._read(recordings)):
            sessions = [_Session(self._sessions.open()) for _ in batch]
            try:
                pairs = list(zip(sessions, batch, strict=True))
                self._advance([_Upload(session, each.points, True) for session, each in pairs])
                verdicts = [self._verdict(session, each) for session, each in pairs]
            finally:
                for session in sessions:
                    self._sessions.close(session.slot)
            yield from verdicts

    def feed(
        self, session: str, points: Points | Iterable[Mapping[str, Any]] = (), *, end: bool = False
    ) -> list[Detection]:
        """Add a live session's next points, and return what they newly show.

        A session is held until `end`, which has it judged once more.
        """
        array = self._checked(
            session, points if isinstance(points, np.ndarray) else read_rows(points)
        )
        if session not in self._live:
            self._live[session] = _Session(self._sessions.open())
        live = self._live[session]
        known = len(live.found)
        self._advance([_Upload(live, array, end)])
        if end:
            self._sessions.close(self._live.pop(session).slot)
        return list(live.found.values())[known:]

    def _read(self, source: Source) -> Iterator[Recording]:
        if isinstance(source, str | os.PathLike):
            source = read_recordings(Path(source))
        for each in source:
            self._checked(each.session, each.points)
            yield each

    def _checked(self, session: str, points: Points) -> Points:
        if points.dtype != POINT or points.ndim != 1:
            raise TapwatchError(f"session {session!r}: points must be an array of POINT")
        if len(points) and are_positions(points) != self._avatars:
            held = "touches" if self._avatars else "positions"
            raise TapwatchError(
                f"session {session!r} holds {held}; use Detector(avatars={not self._avatars})"
            )
        return points

    def _fit(self, name: str, examples: Sequence[Points], reference: Any) -> Any:
        try:
            return self._scorer.fit(examples, reference)
        except RefusedError as error:
            raise RefusedError(f"{name}: {error}") from None

    def _advance(self, uploads: list[_Upload]) -> None:
        """Score one upload of each of some sessions. Long ones go in slices, to bound memory."""
        for start in range(0, max(1, *(len(each.points) for each in uploads)), _BATCH_POINTS):
            stop = start + _BATCH_POINTS
            self._step(
                [
                    _Upload(session, points[start:stop], end and len(points) <= stop)
                    for session, points, end in uploads
                    if not start or len(points) > start
                ]
            )

    def _step(self, batch: list[_Upload]) -> None:
        sessions, parts, ends = zip(*batch, strict=True)
        uploads = Uploads.of(parts, [session.slot for session in sessions], ends)
        looks = self._scorer.step(self._sessions, uploads, self._heads, self._budget)
        for look, matches in looks.matches():
            found = sessions[looks.uploads[look]].found
            if (column := looks.new_alert(look, matches, found)) is not None:
                found[looks.patterns[column]] = Detection(
                    pattern=looks.patterns[column],
                    score=float(looks.scores[look, column]),
                    threshold=float(looks.thresholds[look, column]),
                    t=float(looks.t[look]),
                    events=int(looks.events[look]),
                    evidence=looks.evidence(look, column, matches),
                )

    def _verdict(self, session: _Session, recording: Recording) -> Verdict:
        summary = self._sessions.summary(session.slot)
        return Verdict(
            session=recording.session,
            player=recording.player,
            label=recording.label,
            events=summary.events,
            unjudged=summary.unjudged and UNJUDGED[summary.unjudged],
            detections=tuple(session.found.values()),
        )


def _load(avatars: bool, model: str | os.PathLike[str] | None) -> Scorer[Any, Any, Any]:
    if avatars and model:
        raise TapwatchError("model is for touches; the avatar detector has no model file")
    if avatars:
        from detector.avatar.scorer import AvatarScorer

        return AvatarScorer.load()
    from detector.touch.scorer import TouchScorer

    return TouchScorer.load(Path(model) if model else None)


def _batches(recordings: Iterable[Recording]) -> Iterator[list[Recording]]:
    batch, points = [], 0
    for each in recordings:
        batch.append(each)
        points += len(each.points)
        if points >= _BATCH_POINTS or len(batch) >= _BATCH_UPLOADS:
            yield batch
            batch, points = [], 0
    if batch:
        yield batch
