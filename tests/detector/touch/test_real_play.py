"""Real people whom training never saw, through ordinary clients, and tools built in their play."""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from detector import Detector
from detector.files import read_recordings
from detector.generation.cheats import humanisers, motion, tools
from detector.generation.cheats.families import Family
from detector.generation.honest import engines, hands
from detector.generation.honest.clients import Client
from detector.generation.honest.variety import Variety
from detector.generation.hosts import hosts_of
from detector.generation.strokes import Strokes, wander
from detector.points import HUMAN, player_key
from detector.touch.scorer import TouchScorer
from replay.evaluation.touch.stress import splice

DATA = Path(os.environ.get("TAPWATCH_DATA", ""))
pytestmark = [
    pytest.mark.skipif(not DATA.name, reason="TAPWATCH_DATA is unset"),
    pytest.mark.usefixtures("full_banks"),
]


def missed(*values, by):
    """A target that is missed. A fit differs a little between processors, so some may reach it."""
    return pytest.param(*values, marks=pytest.mark.xfail(reason=by, raises=AssertionError))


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


@pytest.mark.parametrize("name", ["keypad", "mouse"])
@pytest.mark.parametrize(
    "quirk", [hands.tremor, engines.late_move, engines.echoes], ids=lambda each: each.__name__
)
def test_no_hand_or_engine_that_the_reference_lacks_gets_its_players_flagged(name, quirk):
    rng, variety = np.random.default_rng(0), Variety((quirk,))
    sessions = [replace(e, points=variety.record(e.points, rng)) for e in made(name, 16, None)]
    assert caught(game(name), sessions) == 0


def test_spirals_drawn_with_parkinsons_disease_are_not_flagged():
    """A spiral is too short to judge, so those of several people are joined."""
    drawn = list(read_recordings(DATA / "spirals.parquet"))
    sessions = [splice(drawn[start::3]) for start in range(3)]
    assert caught(Detector(), sessions) == caught(game("mouse"), sessions) == 0


def test_drags_of_a_slider_are_not_flagged():
    assert not any(each.detections for each in Detector().scan(DATA / "drags.parquet"))


def test_people_who_tap_one_pixel_are_no_clickers():
    def still(strokes, rng):
        return Strokes.sampled(strokes.starts, strokes.durations + 1, 1e5).moved(
            np.full(len(strokes), 500 + 500j)
        )

    sessions = made("rhythm", 7, still) + made("keypad", 7, still)
    assert caught(Detector(), sessions) == caught(game("keypad"), sessions) == 0


def tireless(strokes, settings, rng):
    """A clicker whose rate wanders, and which never hesitates."""
    count = len(strokes)
    pace = settings.uniform(150, 400) * np.exp(0.25 * wander(count, 0.95, rng).real)
    starts = np.cumsum(pace * rng.lognormal(0, 0.1, count))
    taps = Strokes.sampled(starts, rng.lognormal(4.3, 0.2, count), 1e5)
    return taps.moved(strokes.origins[0] + 6 * wander(count, 0.5, rng))


@pytest.mark.parametrize(
    ("name", "tool"),
    [
        ("keypad", tireless),
        ("keypad", tools.tap_bot),
        ("keypad", tools.polling_bot),
        missed("mouse", humanisers.curved, by="12 of 16 are caught"),
        ("mouse", humanisers.windblown),
    ],
    ids=["tireless clicker", "tap bot", "polling bot", "curved paths", "wind-blown paths"],
)
def test_tools_that_try_to_look_human_are_caught_with_no_example(name, tool):
    assert caught(game(name), cheats(name, tool)) >= 0.8


def on_coarse_clock(tool):
    rng, client = np.random.default_rng(0), Client(clock_step=100)
    return [replace(e, points=client.record(e.points, rng)) for e in cheats("keypad", tool)]


@pytest.mark.parametrize("share", [0.9, missed(1, by="15 of 16 are caught")])
def test_a_script_on_a_coarse_clock_is_still_caught(share):
    assert caught(Detector(), on_coarse_clock(tools.tap_script)) >= share


@pytest.mark.parametrize("share", [0.5, missed(0.8, by="10 of 16 are caught")])
def test_a_round_of_taps_on_a_coarse_clock_is_still_caught(share):
    assert caught(game("keypad"), on_coarse_clock(tools.tap_round)) >= share


@pytest.mark.parametrize("honest_strokes", [2000, 90_000])
def test_a_clicker_is_caught_however_late_it_starts(honest_strokes):
    honest = splice(made("keypad", honest_strokes // 150, None))
    clicker = hosts_of(people("keypad")[1])[0].play(
        100, np.random.default_rng(0), Family((tools.clicker,), 0).apply
    )
    (verdict,) = game("keypad").scan([splice([honest, replace(honest, points=clicker)])])
    assert any(each.events > verdict.events - 100 for each in verdict.detections)


def test_a_cheat_that_is_a_tenth_of_the_reference_is_still_caught_by_its_pattern():
    family, detector = Family((motion.eased,), 1), Detector()
    users = [
        replace(each, session=f"user {n}", player=f"user {n}")
        for n, each in enumerate(made("mouse", 29, family.apply))
    ]
    detector.set_reference([*people("mouse")[0][:36], *users[:4]])
    detector.add_pattern("eased", users[4:9])
    named = [[d.pattern for d in each.detections] for each in detector.scan(users[9:])]
    assert sum("eased" in each for each in named) >= 18
