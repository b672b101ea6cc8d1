"""What is not play is no evidence: it neither accuses a human nor hides a bot."""

import numpy as np
import pytest

from detector.avatar.features import FEATURES
from detector.avatar.windows import embed
from detector.points import HUMAN

BOT = "waypoint_bot"


def every(points, seconds, change):
    """Apply `change` to what follows each multiple of `seconds`."""
    for start in range(seconds * 1000, int(points["t"][-1]), seconds * 1000)[::-1]:
        cut = np.searchsorted(points["t"], start)
        points = np.concatenate([points[:cut], change(points[cut:].copy())], dtype=points.dtype)
    return points


def idle(seconds):
    def change(rest):
        still = rest[:1].repeat(20 * seconds)
        still["t"] += 50 * np.arange(len(still))
        rest["t"] += 1000 * seconds
        return np.concatenate([still, rest], dtype=rest.dtype)

    return change


def teleport(rest):
    rest["x"] += 3000
    return rest


def die(rest):
    rest = idle(3)(rest)
    rest[60:] = teleport(rest[60:])
    return rest


def shift_clock(ms):
    def change(rest):
        rest["t"] += ms
        return rest

    return change


def change_map(rest):
    rest["pointer"] += 1
    rest["y"] += 150
    return rest


INTERRUPTIONS = {
    "idling": idle(30),
    "deaths": die,
    "teleports": teleport,
    "gaps": lambda rest: rest[16:],
    "the clock jumps hours": shift_clock(7.2e6),
    "the clock is reset": shift_clock(-1e6),
    "changes of map": change_map,
}


@pytest.fixture(scope="module")
def watch_without_routes(heads, examples):
    """Score a session's looks as if it retraced its routes just as the examples do."""
    routes = [list(FEATURES).index(name) for name in ("retraced", "retraced_exactly")]
    usual = embed(examples)[0].windows[:, routes].mean(0)

    def scores(points):
        looks = embed([points])[0]
        looks.pools[..., routes] = usual
        return heads["runner"].rules[0].score_sessions(looks)

    return scores


@pytest.mark.parametrize("label", [HUMAN, BOT])
@pytest.mark.parametrize("change", INTERRUPTIONS.values(), ids=INTERRUPTIONS)
def test_interruptions_change_no_verdict_and_hardly_a_score(
    label, change, trace, watch_without_routes, alerts
):
    plain = trace(label, 1)
    broken = every(plain, 9, change)
    assert alerts(broken) == (label == BOT)
    # Retraced routes are real evidence, which an avatar that is moved to new ground cannot give.
    before, after = (np.median(watch_without_routes(points)) for points in (plain, broken))
    assert after == pytest.approx(before, abs=1, rel=0.15)


def test_how_long_an_avatar_idles_and_whether_it_is_reported_make_no_difference(trace, watch):
    plain = trace(HUMAN, 2)
    short, long = (every(plain, 20, idle(seconds)) for seconds in (2, 60))
    assert len(watch(short)[0].scores) > 5
    np.testing.assert_allclose(watch(short)[0].scores, watch(long)[0].scores, atol=1e-4)
    silent = every(plain, 20, shift_clock(60_000))
    np.testing.assert_allclose(watch(silent)[0].scores[:8], watch(long)[0].scores[:8], atol=0.7)


@pytest.mark.parametrize("label", [HUMAN, BOT])
@pytest.mark.parametrize("hertz", [1, 2, 3, 5, 8, 10, 30, 64, 128])
def test_any_tick_rate_gives_the_same_verdict(label, hertz, trace, alerts):
    assert alerts(trace(label, 3, 400, 1000 / hertz)) == (label == BOT)


def test_place_bearing_and_clock_make_no_difference(trace, watch):
    plain = trace(BOT, 4)
    moved = plain.copy()
    turned = (plain["x"] + 1j * plain["y"]) * np.exp(0.7j) + 5e7
    moved["x"], moved["y"], moved["t"] = turned.real, turned.imag, plain["t"] + 1.7e12
    np.testing.assert_allclose(watch(moved)[0].scores, watch(plain)[0].scores, rtol=0.02)


def test_an_avatar_that_only_stands_is_not_judged(trace, watch):
    looks, summary = watch(idle(600)(trace(BOT, 5)[:1].copy()))
    assert (len(looks.scores), summary.unjudged) == (0, "too_little_play")


def test_swaying_on_the_spot_is_not_a_bot(trace, alerts):
    points = trace(HUMAN, 6)
    points["x"], points["y"], points["z"] = abs(points["t"] % 4000 - 2000) / 1000, 0, 0
    assert not alerts(points)


@pytest.mark.parametrize("scale", [1e-6, 1e5])
def test_a_wild_start_does_not_hide_what_follows(scale, trace, alerts):
    points = trace(BOT, 7)
    points["x"][:200], points["y"][:200] = np.random.default_rng(0).normal(0, scale, (2, 200))
    assert alerts(points)


def test_repeated_and_broken_points_are_dropped_and_counted(trace, watch):
    plain = trace(BOT, 8)
    faulty = plain.repeat(4)
    faulty["z"][::4] = np.nan
    looks, summary = watch(faulty)
    np.testing.assert_array_equal(looks.scores, watch(plain)[0].scores)
    assert looks.faults == {"bad_number": len(plain), "repeated_point": 2 * len(plain)}
    assert summary.points == len(faulty)


@pytest.mark.parametrize("size", [20, 600])
def test_an_upload_sent_twice_counts_once(size, trace, watch):
    plain = trace(HUMAN, 9)
    uploads = np.split(plain, len(plain) // size)
    looks, _ = watch(*[upload for upload in uploads for _ in range(2)])
    np.testing.assert_array_equal(looks.scores, watch(plain)[0].scores)
    assert looks.faults == {"repeated_point": len(plain)}


@pytest.mark.parametrize(
    ("factor", "reason"),
    [
        (1e-3, "t_in_seconds"),
        (1e3, "t_in_microseconds"),
        (1e6, "t_in_nanoseconds"),
        (60, "too_sparse"),
    ],
)
def test_a_clock_that_cannot_be_right_is_named_and_never_judged(factor, reason, trace, watch):
    points = trace(BOT, 10)
    points["t"] *= factor
    looks, summary = watch(points)
    assert (len(looks.scores), summary.unjudged) == (0, reason)


@pytest.mark.parametrize("seed", range(8))
def test_arbitrary_numbers_give_finite_scores_and_leave_the_session_usable(seed, trace, watch):
    rng, points = np.random.default_rng(seed), trace(BOT, seed)
    for column in "txyz":
        rows = rng.integers(len(points), size=30)
        points[column][rows] = rng.choice([np.nan, np.inf, -1e30, 1e19, 9e8, 0, 1e-30], 30)
    looks, summary = watch(points)
    assert summary.unjudged is None
    assert np.isfinite(looks.scores).all()
