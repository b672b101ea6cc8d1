"""Kafka can commit a transaction, and then tell its writer that it was fenced."""

import pytest

from streams.cases.decisions import clear_session
from streams.curation.exemptions import exempt
from streams.kafka.transactions import FencedError, Writer
from streams.patterns.publisher import Publisher
from tests.streams.cases.team import flagged, team_of
from tests.streams.fakes import AddingScorer, touches


@pytest.fixture(params=["after the commit", "instead of the commit"])
def fence_once(request, monkeypatch):
    """Call it to have the next commit end in a FencedError."""

    def fenced(writer, write):
        monkeypatch.setattr(Writer, "commit", commit)
        if request.param == "after the commit":
            commit(writer, write)
        raise FencedError("fenced")

    commit = Writer.commit
    return lambda: monkeypatch.setattr(Writer, "commit", fenced)


def test_a_publisher_that_is_fenced_makes_its_change_once(rig, fence_once):
    with Publisher(rig.settings, AddingScorer()) as publisher:
        fence_once()
        assert publisher.publish_pattern("aim", [touches(50)], force=True) == 1
        fence_once()
        exempt(publisher, "p", 1, "switch access")
        actions = [each.action for each in publisher.catalog.log.values()]
    assert actions == ["published version 1", "exempted for 1 days"]


def test_a_reviewer_who_is_fenced_decides_once_and_is_told_what_was_done(rig, tmp_path, fence_once):
    with team_of(rig, f"sqlite:///{tmp_path}/db") as team:
        first, second = flagged("q", "first"), flagged("q", "second")
        team.index(*flagged("p"), *first, *second)
        fence_once()
        assert [each.action for each in team.act("clear", "p")] == ["cleared"]
        fence_once()  # This one changes no case, as the player has another alert.
        made = clear_session(team.ledger, team.catalog, first[1].id, "me", "why")
        assert [each.alert.session for each in made.retracted] == ["first"]
        assert team.actions() == ["opened", "opened", "cleared"]
    assert sorted(each.session for each in rig.alerts()) == ["first", "p-1"]
