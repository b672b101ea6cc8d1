"""What the check of a change sees. `heavy` flags a total over 100, and an end adds 10."""

import pytest

from detector.errors import RefusedError
from streams.curation.known import Known
from streams.patterns.publisher import Publisher
from tests.streams.curation.studio import examples
from tests.streams.fakes import touches
from tests.streams.history.records import alert


def test_removing_recording_counts_the_alerts_that_only_whole_sessions_show(
    studio, scorer, monkeypatch
):
    monkeypatch.setattr(scorer, "shipped_heads", lambda *_: {"heavy": 100, "recording": 10**9})
    studio.rig.put(*(alert(f"copy-{number}", "recording") for number in range(3)))
    said = studio.run("patterns", "remove", "recording", "--dry-run")
    assert "Recent alerts: 3 of 3 would stop being caught" in said
    assert "it would be refused" in said


def test_a_removal_can_be_undone_after_an_alert_of_that_pattern_was_marked_wrong(studio):
    studio.add("aim", 50)
    studio.until(aim=1)
    studio.crowd("cheat", 3, 60)
    studio.play("appeal", 60, end=True)
    assert "No pattern was changed" in studio.run("wrong", studio.id_of("appeal"), "--reason=why")
    studio.run("patterns", "remove", "aim", "--force")
    assert "aim is live, at version 1" in studio.run("patterns", "restore", "aim")


def test_a_check_that_cannot_read_the_decisions_refuses_and_says_why(kafka, studio):
    studio.rig.delete(topic := studio.rig.topics.cases)
    said = studio.refuse("patterns", "add", "aim", examples(500))
    assert f"cannot read alerts and reviewers' decisions (there is no topic {topic}" in said
    assert "Published aim" in studio.add("aim", 500, options=["--force"])


def test_publishing_from_python_is_checked_unless_it_is_forced(studio, scorer):
    studio.add("aim", 50)
    studio.until(aim=1)
    studio.crowd("cheat", 3, 60)
    with Publisher(studio.rig.settings, scorer) as publisher:
        with pytest.raises(RefusedError, match="3 of 3 recent alerts would stop being caught"):
            publisher.publish_pattern("aim", [touches(80)])
        assert publisher.in_force().versions["aim"] == 1
        assert publisher.publish_pattern("aim", [touches(80)], force=True) == 2


def test_the_cleared_sessions_are_those_marked_wrong_and_those_of_a_cleared_case(indexed, scorer):
    studio = indexed
    for name, x, player in (
        *(("wrong", 200, "ann"), ("unreviewed", 200, "ann")),
        *(("alerted", 200, "bob"), ("quiet", 1, "bob")),
        *(("reopened", 200, "eve"), ("beside", 1, "eve")),
    ):
        studio.play(name, x, player=player, end=True)
    studio.run("wrong", studio.id_of("wrong"), "--reason=why")
    for player in ("bob", "eve"):
        studio.run("cases", "decide", player, "cleared", "--reason=why")
    studio.run("cases", "reopen", "eve", "--reason=a mistake")
    studio.play("afterwards", 1, player="bob", end=True)
    with Publisher(studio.rig.settings, scorer) as publisher:
        found = Known(publisher).cleared_sessions(100)
    assert sorted(each.session for each in found) == ["alerted", "quiet", "wrong"]
    assert all(each.play.embedding for each in found)
