"""Generated cheats, hands and clients, on simulated play."""

import numpy as np
import pytest

from detector.generation.cheats.families import RESERVED, TRAITS, Family, draw_family
from detector.generation.honest import variety
from detector.generation.honest.clients import Client
from detector.generation.honest.variety import QUIRKS, Variety, draw_variety
from detector.generation.hosts import Host
from detector.generation.strokes import Strokes
from detector.generation.styles import Style
from detector.points import HUMAN, Action, Recording
from replay.data.simulator import play


def honest(count=40):
    points = play(HUMAN, count, np.random.default_rng(1), period=8.0).points()
    points["x"], points["y"] = points["x"].round(), points["y"].round()
    return points


def is_valid(points):
    return len(points) and np.isfinite(points["t"] + points["x"] + points["y"]).all()


@pytest.mark.parametrize("transform", TRAITS, ids=lambda transform: transform.__name__)
def test_every_transform_alters_play_and_leaves_it_valid(transform):
    strokes, rng = Strokes.from_points(honest()), np.random.default_rng(1)
    for seed in range(8):
        points = Family((transform,), seed, loose=False).apply(strokes, rng).points()
        assert is_valid(points)
        assert points.tolist() != strokes.points().tolist()


def test_training_never_draws_a_reserved_transform():
    rng = np.random.default_rng(0)
    drawn = {each for _ in range(6000) for each in draw_family(rng, paths=True).transforms}
    assert drawn == set(TRAITS) - RESERVED


@pytest.mark.parametrize("quirk", QUIRKS, ids=lambda quirk: quirk.__name__)
def test_every_quirk_alters_play_and_leaves_it_valid(quirk):
    old, rng = honest(), np.random.default_rng(1)
    plain = Strokes.from_points(old).points().tolist()
    sent = [Variety((quirk,), seed=seed).record(old, rng) for seed in range(6)]
    assert all(map(is_valid, sent))
    assert sum(points.tolist() != plain for points in sent) >= 5


def test_training_never_draws_a_reserved_quirk_and_a_bank_draws_them_all():
    def drawn(*without):
        rng = np.random.default_rng(0)
        return {each for _ in range(2000) for each in draw_variety(rng, *without).quirks}

    assert drawn() == set(QUIRKS) - variety.RESERVED
    assert drawn(()) == set(QUIRKS)


@pytest.mark.parametrize("strokes", [2, 3, 30])
@pytest.mark.parametrize("moves", [True, False], ids=["strokes", "taps on one pixel"])
def test_any_mixture_of_cheats_and_quirks_leaves_any_play_valid(strokes, moves):
    """A bank is built of whatever a studio's players did, so no operator may fail on any of it."""
    rng, played = np.random.default_rng(0), Strokes.from_points(honest(strokes))
    if not moves:
        played = Strokes.sampled(played.starts, np.zeros(len(played)), 1e5)
    for _ in range(150):
        odd, family = draw_variety(rng, ()), draw_family(rng, paths=True, without=())
        for changed in (odd.apply(played, rng), odd.apply(family.apply(played, rng), rng)):
            assert is_valid(odd.client.record(changed.points(), rng))


def test_a_host_keeps_its_hovering_and_its_pointer_so_that_they_give_no_cheat_away():
    points = Strokes.from_points(honest()).with_pauses(np.full(40, 1500.0)[:1]).points()
    hovering = points["pointer"] % 2 == 0
    points["action"][hovering], points["pointer"] = Action.MOVE, 3
    host = Host(Recording("s", "p", HUMAN, points))
    assert host.play(1000, np.random.default_rng(0)).tolist() == points.tolist()


@pytest.mark.parametrize(
    ("client", "holds"),
    [
        (Client(clock_step=100), lambda new, old: (new["t"] % 100 == 0).all()),
        (Client(frame_rate=20), lambda new, old: len(new) < len(old) / 3),
        (Client(dropped=0.5), lambda new, old: 0.4 < len(new) / len(old) < 0.65),
        (Client(ends_only=True), lambda new, old: Action.MOVE not in new["action"]),
        (Client(grid=10), lambda new, old: len(set(new["x"])) < len(set(old["x"])) / 10),
        (Client(smoothing=0.8), lambda new, old: (new["x"] != old["x"]).mean() > 0.5),
    ],
    ids=["clock", "frame rate", "dropped", "ends only", "grid", "smoothing"],
)
def test_a_client_changes_what_it_says_and_loses_no_press(client, holds):
    old = honest()
    new = client.record(old, np.random.default_rng(0))
    assert holds(new, old)
    assert (new["action"] != Action.MOVE).sum() == (old["action"] != Action.MOVE).sum()


def test_any_client_and_any_style_leave_play_valid():
    rng, strokes = np.random.default_rng(0), Strokes.from_points(honest())
    for _ in range(60):
        assert is_valid(Client.draw(rng).record(Style.draw(rng).apply(strokes).points(), rng))
