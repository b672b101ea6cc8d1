"""Real people whom training never saw, through ordinary clients, and tools built in their play."""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from detector import Detector
from detector.files import read_recordings
from detector.generation.cheats import humanisers, tools
from detector.generation.cheats.families import Family
from detector.generation.honest.clients import Client
from detector.generation.hosts import hosts_of
from detector.generation.strokes import Strokes
from detector.points import HUMAN, player_key
from detector.touch.scorer import TouchScorer

DATA = Path(os.environ.get("TAPWATCH_DATA", ""))
pytestmark = pytest.mark.skipif(not DATA.name, reason="TAPWATCH_DATA is unset")


@cache
def people(name):
    """A set's humans: those that training saw, for the reference, and the tuning players."""
    notes = TouchScorer.load().file.notes
    humans = [each for each in read_recordings(DATA / f"{name}.parquet") if each.label == HUMAN]
    return [
        [each for each in humans if player_key(each.player) in notes[kind]][:40]
        for kind in ("trained", "tuned")
    ]


def made(name, count, change):
    hosts, rng = hosts_of(people(name)[1]), np.random.default_rng(0)
    chosen = [hosts[number % len(hosts)] for number in range(count)]
    return [
        replace(host.recording, label=None, points=host.play(150, rng, change)) for host in chosen
    ]


def cheats(name, tool, families=8):
    return [
        each
        for seed in range(families)
        for each in made(name, 2, Family((tool,), seed, False).apply)
    ]


@cache
def game(name):
    """With the game's reference, and a pattern of clickers."""
    detector = Detector()
    detector.set_reference(people(name)[0])
    detector.add_pattern("clicker", made(name, 5, Family((tools.clicker,), 0, False).apply))
    return detector


def caught(detector, sessions):
    verdicts = list(detector.scan(sessions))
    assert all(verdict.unjudged is None for verdict in verdicts)
    return np.mean([bool(verdict.detections) for verdict in verdicts])


@pytest.mark.parametrize("name", ["games", "keypad", "mouse"])
@pytest.mark.parametrize(
    "client",
    [
        Client(),
        Client(clock_step=100),
        Client(clock_step=1000 / 30),
        Client(frame_rate=15),
        Client(dropped=0.3),
        Client(smoothing=0.6, grid=40),
    ],
    ids=["plain", "100 ms clock", "33 ms clock", "15 Hz", "dropped frames", "smoothed and coarse"],
)
def test_no_client_gets_honest_players_flagged(name, client):
    rng = np.random.default_rng(0)
    sessions = [
        replace(each, points=client.record(each.points, rng)) for each in made(name, 8, None)
    ]
    assert caught(game(name), sessions) == 0


def test_people_who_tap_one_pixel_are_no_clickers():
    def still(strokes, rng):
        return Strokes.sampled(strokes.starts, strokes.durations + 1, 1e5).moved(
            np.full(len(strokes), 500 + 500j)
        )

    sessions = made("rhythm", 7, still) + made("keypad", 7, still)
    assert caught(Detector(), sessions) == caught(game("keypad"), sessions) == 0


@pytest.mark.parametrize(
    ("name", "tool"),
    [
        ("keypad", tools.tap_bot),
        ("keypad", tools.polling_bot),
        ("mouse", humanisers.curved),
        ("mouse", humanisers.windblown),
    ],
    ids=["tap bot", "polling bot", "curved paths", "wind-blown paths"],
)
def test_tools_that_try_to_look_human_are_caught_with_no_example(name, tool):
    assert caught(game(name), cheats(name, tool)) >= 0.8


def test_a_macro_on_a_coarse_clock_is_still_caught():
    def on_coarse_clock(tool):
        rng, client = np.random.default_rng(0), Client(clock_step=100)
        return [replace(e, points=client.record(e.points, rng)) for e in cheats("keypad", tool)]

    assert caught(Detector(), on_coarse_clock(tools.tap_script)) == 1
    assert caught(game("keypad"), on_coarse_clock(tools.tap_round)) >= 0.8
