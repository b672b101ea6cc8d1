"""The audit must notice every way in which an output can be wrong."""

from types import SimpleNamespace

import msgspec
import pytest

from replay.chaos.comparing import Tally
from replay.chaos.expecting import Expectation
from replay.chaos.timeline import Arrival, events
from replay.chaos.updates import Update, heads_at
from replay.playback.traffic import DRIFTED, Sent
from streams.messages import Alert, alert_id
from streams.settings import Settings
from tests.streams.fakes import AddingScorer, touches

HEADS = SimpleNamespace(
    heads=AddingScorer().shipped_heads(None), versions={"heavy": 0}, reference=2
)
ALERT = Alert(
    id=alert_id("touches", b"cheat", 0, "heavy"),
    session="cheat",
    player="player",
    segment=None,
    pattern="heavy",
    score=120.0,
    threshold=100.0,
    t=2.0,
    events=2,
    model="adder",
    pattern_version=0,
    reference_version=2,
    evidence={"other_matches": []},
    partition=3,
    offset=1,
    time=1001,
)
IN_SHADOW = {"shadow": "drift", "id": alert_id("touches", b"cheat", 0, "drift/heavy")}


def changed(**fields):
    return msgspec.structs.replace(ALERT, **fields)


def counts(found, segment=None):
    """Lost, duplicated and wrong, for a cheat who passes the threshold with the second message."""
    sent = Sent(b"cheat", b"", touches(60), "player", segment)
    arrived = [Arrival(sent, offset, 1000 + offset) for offset in range(3)]
    expected, tally = Expectation(Settings(), AddingScorer(), found), Tally()
    expected.advance(list(events(3, arrived, 30)), HEADS)
    tally.compare("alert", expected.alerts, ((a.id, msgspec.to_builtins(a)) for a in found))
    return tally.counts


def test_the_right_alert_passes_but_for_rounding_and_only_once():
    assert counts([changed(score=120.01)]) == (0, 0, 0)
    assert counts([]) == (1, 0, 0)
    assert counts([ALERT, ALERT]) == (0, 1, 0)


@pytest.mark.parametrize("name", Alert.__struct_fields__)
def test_a_change_to_any_field_is_wrong(name):
    value = getattr(ALERT, name)
    other = value + 1 if isinstance(value, int | float) else {} if name == "evidence" else "other"
    assert counts([changed(**{name: other})])[2] == 1


def test_only_the_drifted_segment_may_go_to_shadow_and_not_unalerted():
    assert counts([changed(**IN_SHADOW)]) == (1, 0, 1)
    assert counts([changed(**IN_SHADOW, segment=DRIFTED)], DRIFTED) == (0, 0, 0)
    assert counts([], DRIFTED) == (1, 0, 0)


def test_a_silent_session_expires_and_an_ended_key_starts_afresh():
    def arrival(offset, key, time, end=False):
        return Arrival(Sent(key, b"", touches(1), end=end), offset, time)

    arrived = [arrival(0, b"a", 0), arrival(1, b"b", 0, True), arrival(2, b"b", 30_999)]
    found = events(0, [*arrived, arrival(3, b"a", 31_000)], 30)
    assert [(e.session.key, e.session.first, e.points is None) for e in found] == [
        (b"a", 0, False),
        (b"b", 1, False),
        (b"b", 2, False),
        (b"a", 0, True),
        (b"a", 3, False),
    ]


def test_a_workers_word_on_its_versions_counts_only_while_an_update_spreads():
    old, new, forged = (SimpleNamespace(versions={"bot": version}) for version in (1, 2, 3))
    history = [Update(old, 0), Update(new, 5000)]
    assert [heads_at(history, 4000, claim) for claim in (old, new, forged)] == [old, new, old]
    assert [heads_at(history, 6000, claim) for claim in (old, new, forged)] == [new, new, new]
