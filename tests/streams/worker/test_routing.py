"""Drift, trials, exemptions and forgetting, in a real worker. `heavy` flags a total over 100."""

import random

import pytest

from detector.points import HUMAN
from detector.touch.scorer import TouchScorer
from replay.data.simulator import simulate
from streams.curation.exemptions import exempt
from streams.messages import decode_alert, encode_message
from streams.patterns.publisher import Publisher
from streams.worker.drift.rates import ReportReader, rates
from streams.worker.drift.votes import MOST_SEGMENTS, Poll, Segments, Tally, Vote
from tests.streams.fakes import AddingScorer, humans, touches

ORDINARY, HIGH, FLAGGED = 1, 60, 200


def play(rig, worker, segment, *totals, player=None):
    for total in totals:
        name = f"{segment}-{random.getrandbits(40)}"
        rig.touch(name, total, player=player or name, segment=segment, end=True)
    rig.settle(worker)


def shadowed(rig):
    return [decode_alert(message.value()) for message in rig.read(rig.topics.shadow)]


def in_segment(alerts, segment):
    return [alert for alert in alerts if alert.segment == segment]


@pytest.fixture
def game(any_rig):
    with Publisher(any_rig.settings, AddingScorer()) as publisher:
        publisher.publish_reference(humans())
    return any_rig


def test_an_update_causes_no_wave_while_outbreaks_are_alerted(game, logged):
    with game.worker() as worker:
        for _ in range(8):
            play(game, worker, "moved", FLAGGED)
        play(game, worker, "moved", *[FLAGGED, HIGH] * 20)
        play(game, worker, "unchanged", *([ORDINARY] * 7 + [HIGH] + [FLAGGED] * 2) * 10)
        play(game, worker, "one-account", *[FLAGGED] * 20, player="trickle")
        play(game, worker, "bots-first", *[FLAGGED] * 10)
        assert len(in_segment(game.alerts(), "bots-first")) <= 5
        play(game, worker, "bots-first", *[ORDINARY] * 40)
    alerts, shadow = game.alerts(), shadowed(game)
    assert len(in_segment(alerts, "moved")) == 5
    assert [alert.shadow for alert in in_segment(shadow, "moved")] == ["drift"] * 23
    assert len(in_segment(alerts, "unchanged")) == len(in_segment(alerts, "one-account")) == 20
    assert len(in_segment(alerts, "bots-first")) == 10
    assert len({alert.id for alert in alerts}) == len(alerts)
    assert logged("segment drifted, pattern in shadow there")


def play_together(rig, worker, segment, players, late):
    """All start alike, in one partition. The first `late` of them then pass the threshold."""
    names = [f"{segment}-{number}" for number in range(players)]
    for total, some in ((ORDINARY, names), (FLAGGED, names[:late])):
        for name in some:
            rig.send(
                name, encode_message(touches(total), player=name, segment=segment), partition=0
            )
        rig.settle(worker)


def test_cheats_who_show_late_in_a_crowd_are_not_taken_for_drift(game):
    with game.worker() as worker:
        play_together(game, worker, "crowd", 300, late=60)
    assert (len(game.alerts()), shadowed(game)) == (60, [])


def test_an_update_that_shows_late_in_a_crowd_is_still_held_back(game):
    with game.worker() as worker:
        play_together(game, worker, "crowd", 300, late=300)
    assert len(shadowed(game)) > 180


def test_the_real_detector_on_an_update_that_a_pattern_flags_and_on_an_outbreak(any_rig):
    """The update brings another kind of honest play, which a published pattern resembles.

    How many alerts get out before the drift is seen depends on how the input is fetched. So enough
    sessions are flagged to leave thirty for the shadow, even if eight get out.
    """
    rig, scorer = any_rig, TouchScorer.load()
    moved = list(simulate("rookie", 100, 4, [HUMAN]))
    for points in (each.points for each in moved):  # The buttons are in one row, and play is slow.
        points["y"] *= 0.02
        points["t"] *= 3
    with Publisher(rig.settings, scorer) as publisher:
        publisher.publish_reference(simulate("rookie", 200, 1, [HUMAN]))
        publisher.publish_pattern("lookalike", [moved.pop().points for _ in range(12)])
    cheats = list(simulate("rookie", 15, 2, ["auto-clicker"]))
    unchanged = [*cheats, *simulate("rookie", 60, 3, [HUMAN])]
    with rig.worker(scorer) as worker:
        for segment, sessions in (("moved", moved), ("unchanged", unchanged)):
            for each in sessions:
                message = encode_message(each.points[:3000], segment=segment, end=True)
                rig.send(f"{segment}-{each.session}", message)
            rig.settle(worker)
    assert len({alert.session for alert in in_segment(shadowed(rig), "moved")}) >= 30
    assert len({alert.session for alert in in_segment(rig.alerts(), "moved")}) <= 8
    accused = {alert.session for alert in rig.alerts()}
    assert len(accused & {f"unchanged-{each.session}" for each in cheats}) >= 12


def test_a_drifted_segment_and_its_held_alerts_outlast_a_restart(rig):
    with Publisher(rig.settings, AddingScorer()) as publisher:
        publisher.publish_reference(humans())
    with rig.worker() as worker:
        play(rig, worker, "moved", *[FLAGGED] * 10)
        play(rig, worker, "burst", *[FLAGGED] * 10)
    before = len(in_segment(rig.alerts(), "moved"))
    with rig.worker() as worker:
        play(rig, worker, "moved", FLAGGED)
        play(rig, worker, "burst", *[ORDINARY] * 30)
    assert len(in_segment(rig.alerts(), "moved")) == before <= 5
    assert len(in_segment(rig.alerts(), "burst")) == 10


def test_a_fifth_of_cheats_is_almost_never_taken_for_drift():
    rng, mistaken = random.Random(0), 0
    for _ in range(300):
        tally, moved = Tally(), False
        for voter in range(100):
            tally.cast(voter, Vote.FLAGGED if rng.random() < 0.2 else Vote(rng.random() < 0.1))
            moved |= Poll.of([tally]).moved
        mistaken += moved
    assert mistaken <= 3


def test_made_up_segment_names_do_not_displace_a_real_one():
    segments = Segments()
    segments.touch("build-1")["heavy"] = Tally(sessions=50)
    for number in range(5 * MOST_SEGMENTS):
        segments.touch(f"noise-{number}")["heavy"] = Tally(sessions=1)
    assert len(segments.tallies) == MOST_SEGMENTS
    assert "build-1" in segments.tallies


def test_a_burst_that_was_taken_for_drift_is_raised_but_not_for_a_player_exempted_since(game):
    with game.worker() as worker, Publisher(game.settings, AddingScorer()) as publisher:
        play(game, worker, "burst", *[FLAGGED] * 8)
        for player in ("exempt", "cheat"):
            play(game, worker, "burst", FLAGGED, player=player)
        assert {"exempt", "cheat"} <= {each.player for each in shadowed(game)}
        exempt(publisher, "exempt", 1, "switch access")
        publisher.publish_pattern("marker", [touches(10**6)], force=True)
        worker.wait_until(lambda: "marker" in worker.watcher.versions, "the exemption")
        play(game, worker, "burst", *[ORDINARY] * 40)
    assert {"exempt", "cheat"} & {each.player for each in game.alerts()} == {"cheat"}


def test_a_session_counts_once_in_the_rates_however_often_the_patterns_change(game):
    with game.worker() as worker, Publisher(game.settings, AddingScorer()) as publisher:
        for version in (1, 2, 3):
            publisher.publish_pattern("aim", [touches(10**6)], force=True)
            worker.wait_until(lambda v=version: worker.watcher.versions.get("aim") == v, "aim")
            for name in "abcd":
                game.touch(name, ORDINARY, player=name, segment="build")
            game.settle(worker)
    with ReportReader(game.settings) as reader:
        counted = {each.head: each.sessions for each in rates(reader.read_to_end())}
    assert counted == {"aim": 4, "heavy": 4}
