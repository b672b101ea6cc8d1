"""A detector whose every score can be worked out by hand."""

import itertools
import json

import numpy as np

from detector.errors import FormatError, RefusedError
from detector.interface import Looks, Summary
from detector.points import POINT, Action, Recording

LIMIT = 100
END_BONUS = 10


def touches(*xs):
    points = np.zeros(len(xs), POINT)
    points["t"], points["x"], points["action"] = range(len(xs)), xs, Action.DOWN
    return points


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
    return max([threshold, *(float(points["x"].sum()) + END_BONUS for points in negatives)])


class AddingScorer:
    """The score is a session's total of x, and `END_BONUS` more at its last look.

    A head is a threshold: the first x of the first example. The shipped one, `heavy`, is `LIMIT`.
    """

    def __init__(self, model="adder", shipped=True):
        self.model, self._shipped = model, shipped

    def new_sessions(self):
        return Totals()

    def encode_reference(self, humans):
        return self.model.encode() + b" " * 1_200_000 * len(list(humans))  # In several chunks.

    def open_reference(self, encoded):
        if encoded != self.encode_reference(humans()):
            raise FormatError("another model's reference")
        return self.model

    def fit(self, examples, reference, negatives=()):
        if examples[0]["x"][0] < 0 or not (self._shipped or reference):
            raise RefusedError("it would flag everyone")
        return _above(float(examples[0]["x"][0]), negatives)

    def shipped_heads(self, reference, negatives=None):
        honest = (negatives or {}).get("heavy", ())
        return {"heavy": _above(LIMIT, honest)} if self._shipped else {}

    def describe_reference(self, reference):
        return {"sessions": 1, "players": 1, "set_aside": 0}

    def describe_head(self, head, reference, budget):
        humans = {"reference_flagged": 0, "highest_human": 1, "upper_decile": head / 2}
        return {"threshold": head, "example_scores": [2 * head], "examples_set_aside": 0, **humans}

    def step(self, sessions, uploads, heads, budget):
        parts, rows = np.split(uploads.points["x"], np.cumsum(uploads.counts)[:-1]), []
        for slot, xs, end in zip(uploads.slots, parts, uploads.ends, strict=True):
            state = sessions.slots[slot]
            state[:] = state[0] + len(xs), state[1] + float(np.nansum(xs))
            rows.append((state[0], state[1] + END_BONUS * end))
        events, scores = np.array(rows).T
        return Looks(
            patterns=tuple(heads),
            uploads=np.arange(len(rows)),
            t=events,
            events=events.astype(np.int64),
            scores=np.repeat(scores[:, None], len(heads), 1).astype(np.float32),
            thresholds=np.tile(np.float32(list(heads.values())), (len(rows), 1)),
            evidence=lambda look, column: {},
            faults={"no_coordinates": int(np.isnan(uploads.points["x"]).sum())},
        )
