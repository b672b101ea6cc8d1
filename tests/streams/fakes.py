"""A detector whose every score can be worked out by hand."""

import itertools
import json

import numpy as np

from detector.core.packing import pack_excerpt
from detector.core.scores import Rank
from detector.core.sketches import Sketch, points_of
from detector.errors import FormatError, RefusedError
from detector.interface import Judgement, Looks, Summary
from detector.points import POINT, Action, Recording
from streams.kafka.columns import Piece, Records

LIMIT = 100
END_BONUS = 10


def touches(*xs):
    points = np.zeros(len(xs), POINT)
    points["t"], points["x"], points["action"] = range(len(xs)), xs, Action.DOWN
    return points


def fetched(records):
    return Records.join(list(map(Piece.of, records)))


def humans():
    return [Recording("human", "human", "human", touches(1))]


class Totals:
    """Each session's points and their total of x."""

    def __init__(self):
        self.slots, self._numbers = {}, itertools.count()

    def open(self):
        return self.load(b"[0, 0]")

    def close(self, slot):
        del self.slots[slot]

    def dump(self, slot):
        return json.dumps(self.slots[slot]).encode()

    def load(self, state):
        self.slots[slot := next(self._numbers)] = json.loads(state)
        return slot

    def summary(self, slot):
        return Summary(self.slots[slot][0], self.slots[slot][0], 1, None)


def _above(threshold, negatives):
    return max([threshold, *(_total(play) + END_BONUS for play in negatives)])


def _total(play):
    if isinstance(play, Sketch) and play.embedding:
        return json.loads(play.embedding)
    return float(np.nansum(points_of(play)["x"]))


def _scores(heads, totals):
    """The fields of `Scores`. The game's own patterns rank before the shipped one."""
    ranks = tuple(Rank.SHIPPED if name == "heavy" else Rank.OWN for name in heads)
    scores = np.repeat(np.float32(totals)[:, None], len(heads), 1)
    limits, plain = np.float32(list(heads.values())), np.zeros(len(totals), bool)
    return tuple(heads), ranks, limits, scores, scores, plain


def sketch_of(total):
    """Its excerpt is one point that holds the whole total."""
    return Sketch(json.dumps(total).encode(), pack_excerpt(touches(total)))


class AddingScorer:
    """The score is a session's total of x, and `END_BONUS` more at its last look.

    A head is a threshold: the first x of the first example. The shipped one, `heavy`, is `LIMIT`.
    An example whose first x is negative makes a weak pattern.
    """

    def __init__(self, model="adder", shipped=True):
        self.model, self._shipped = model, shipped

    def new_sessions(self):
        return Totals()

    def encode_reference(self, humans, cleared=(), fitted=True):
        return self.model.encode() + b" " * 1_200_000 * len(list(humans))  # In several chunks.

    def open_reference(self, encoded):
        if encoded != self.encode_reference(humans()):
            raise FormatError("another model's reference")
        return self.model

    def fit(self, examples, reference, negatives=(), weak=False):
        first = float(points_of(examples[0])["x"][0])
        if (first < 0 and not weak) or not (self._shipped or reference):
            raise RefusedError("it would flag everyone")
        return _above(first, negatives)

    def shipped_heads(self, reference, negatives=None):
        honest = (negatives or {}).get("heavy", ())
        return {"heavy": _above(LIMIT, honest)} if self._shipped else {}

    def describe_reference(self, reference):
        nobody = {"set_aside": 0, "members": [], "suspects": []}
        return {"sessions": 1, "players": 1, "fitted": True, **nobody}

    def describe_head(self, head, reference, budget):
        humans = {"reference_flagged": 0, "highest_human": 1}
        others = {"examples_set_aside": 0, "lookalikes": [], "negatives_ignored": 0}
        return {"threshold": head, "example_scores": [2 * head], **others, **humans}

    def upper_decile(self, head):
        return head / 2

    def sketch(self, sessions, slots):
        return [sketch_of(sessions.slots[slot][1]) for slot in slots]

    def shortlist(self, plays, head, budget):
        return np.flatnonzero([_total(play) + END_BONUS > head / 2 for play in plays])

    def judge(self, plays, heads, budget):
        totals = [_total(play) + END_BONUS for play in plays]
        judged = np.ones(len(plays), bool)
        return Judgement(*_scores(heads, totals), judged, lambda row, column: ["it is heavy"])

    def locate(self, sessions, reference):
        """Sessions lie together if their totals do."""
        angles = np.float32([_total(play) for play in sessions]) / 1000
        return np.stack([np.cos(angles), np.sin(angles)], 1)

    def step(self, sessions, uploads, heads, budget):
        parts, rows = np.split(uploads.points["x"], np.cumsum(uploads.counts)[:-1]), []
        for slot, xs, end in zip(uploads.slots, parts, uploads.ends, strict=True):
            state = sessions.slots[slot]
            state[:] = state[0] + len(xs), state[1] + float(np.nansum(xs))
            rows.append((state[0], state[1] + END_BONUS * end))
        events, scores = np.array(rows).T
        return Looks(
            *_scores(heads, scores),
            uploads=np.arange(len(rows)),
            t=events,
            events=events.astype(np.int64),
            explain=lambda look, column: {},
            faults={"no_coordinates": int(np.isnan(uploads.points["x"]).sum())},
        )
