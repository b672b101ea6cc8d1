"""The files that earlier releases wrote, and today's detectors opened on them."""

import json
import lzma
from functools import cache, cached_property
from pathlib import Path

import msgspec
import numpy as np

from detector.points import HUMAN, POINT, Recording
from tests.release import today

RELEASES = FIRST, SECOND = [Path(__file__).with_name(name) for name in ("0645a95", "5b2b440")]
USER_MODEL = FIRST / "trained.safetensors"
LANES = ("touches", "positions")


@cache
def load(name, release=FIRST):
    return msgspec.msgpack.decode(lzma.decompress((release / f"{name}.msgpack.xz").read_bytes()))


def topic(name, release=FIRST):
    """Each record's key, value, timestamp and headers."""
    return load("deployment", release)["topics"][name]


def compacted(name, release=FIRST):
    latest = {key: value for key, value, _, _ in topic(name, release)}
    return {key: value for key, value in latest.items() if value is not None}


@cache
def play(lane):
    """The sessions that the tests judge. They are the same for every release."""

    def recording(fields):
        points = np.zeros(len(fields["points"]["t"]), POINT)
        for name, column in fields["points"].items():
            points[name] = column
        return Recording(fields["session"], fields["player"], fields["label"], points)

    return {each["session"]: recording(each) for each in load("play")[lane]}


def catalog(release=FIRST):
    found = today.Catalog()
    for key, value, _, _ in topic("patterns", release):
        found.apply(key.decode(), value)
    return found


def holds(opened, stored):
    """Whether a record has all that was stored. It may have gained fields since."""
    if isinstance(opened, msgspec.Struct):
        opened = msgspec.to_builtins(opened, builtin_types=[bytes])
    if isinstance(stored, dict):
        return all(name in opened and holds(opened[name], each) for name, each in stored.items())
    if isinstance(stored, list):
        return len(opened) >= len(stored) and all(map(holds, opened, stored))
    return opened == stored


class Model:
    """One of a release's detectors, in today's code. `then` is what the release computed."""

    def __init__(self, name, release=FIRST):
        self.name, self.lane = name, "positions" if name == "positions" else "touches"
        self.release = release
        self.then = json.loads((release / "computed.json").read_text())[name]
        self.play, self.states = play(self.lane), load("states", release)[name]
        self.humans = {name for name, each in self.play.items() if each.label == HUMAN}
        self.caught = {
            name
            for name, each in self.play.items()
            if each.label in self.then["sessions"][name]["flagged"]
        }

    @cached_property
    def scorer(self):
        if self.name == "positions":
            return today.AvatarScorer.load()
        if self.name == "trained":
            return today.TouchScorer.load(USER_MODEL)
        kept = [each for each in today.packaged_models() if each.model == self.then["model"]]
        assert kept, "users' references belong to the released model, so the package must keep it"
        return kept[0]

    @cached_property
    def fitter(self):
        return today.Fitter(self.scorer, catalog(self.release), today.Lane(self.lane))

    @cached_property
    def in_force(self):
        return self.fitter.heads()

    def judge(self, *uploads, state=None, heads=None):
        """End a session with these uploads. Return the last one's looks, and the summary."""
        sessions = self.scorer.new_sessions()
        slot = sessions.load(state) if state else sessions.open()
        for number, points in enumerate(uploads, 1):
            ends = np.array([number == len(uploads)])
            batch = today.Uploads(np.array([slot]), np.array([len(points)]), ends, points)
            judging = heads or self.in_force.heads
            looks = self.scorer.step(sessions, batch, judging, today.DEFAULT_BUDGET)
        return looks, sessions.summary(slot)


model = cache(Model)


def named(parameter):
    """How a test's name shows a release."""
    return getattr(parameter, "name", parameter)


def flagged(looks):
    passed = (looks.scores > looks.thresholds).any(0)
    return {pattern for pattern, did in zip(looks.patterns, passed, strict=True) if did}


def counts(summary):
    return {name: getattr(summary, name) for name in ("points", "events", "looks", "unjudged")}
