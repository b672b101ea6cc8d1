"""Reviewers who act at once, on Apache Kafka."""

import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

from streams.cases.review import Review
from streams.kafka.transactions import Writer
from streams.patterns.publisher import StaleError
from tests.streams.cases.team import flagged, team_of

REVIEWER = """
import sys
from streams.cases.changes import Subject
from streams.cases.decisions import act
from streams.history.database import Database
from streams.indexer.access import new_ledger
from streams.patterns.catalog import Catalog
from streams.patterns.publisher import StaleError
from streams.settings import Connection

broker, prefix, url, verb, name = sys.argv[1:]
ledger = new_ledger(Connection(broker=broker, prefix=prefix), Database(url))
ledger.catch_up()
print("ready", flush=True)
input()
for player in ("contested", name):
    try:
        act(ledger, Catalog(), verb, {Subject("player", player).id: 1}, name, "why")
        print("done")
    except StaleError:
        print("stale")
"""


def test_of_reviewers_who_act_at_once_one_decides_a_case_and_all_decide_their_own(rig, tmp_path):
    verbs, url = {"a": "confirm", "b": "clear", "c": "clear"}, f"sqlite:///{tmp_path}/db"
    with team_of(rig, url) as team, ExitStack() as stack:
        team.index(*(record for name in ("contested", *verbs) for record in flagged(name)))
        start = [sys.executable, "-c", REVIEWER, rig.settings.broker, rig.settings.prefix, url]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        reviewers = [
            stack.enter_context(
                subprocess.Popen([*start, verb, name], cwd=Path(__file__).parents[3], **pipes)
            )
            for name, verb in verbs.items()
        ]
        assert [each.stdout.readline() for each in reviewers] == ["ready\n"] * 3
        for each in reviewers:
            print(file=each.stdin, flush=True)
        contested, own = zip(*(each.stdout.read().split() for each in reviewers), strict=True)
        assert (sorted(contested), own) == (["done", "stale", "stale"], ("done",) * 3)
        (won,) = (c for c in team.published() if c.player == "contested" and c.author)
        retractions = [each for each in rig.alerts() if each.player == "contested"]
        assert len(retractions) == (won.state == "cleared")


def test_reviewers_with_separate_databases_share_one_set_of_cases(rig, tmp_path):
    records = flagged("p")
    with (
        team_of(rig, f"sqlite:///{tmp_path}/first") as first,
        team_of(rig, f"sqlite:///{tmp_path}/second") as second,
    ):
        first.index(*records)
        second.index(*records)
        second.act("claim", "p", author="second")
        first.ledger.catch_up()
        shown = first.case("p")
        first.act("release", shown)
        second.ledger.catch_up()
        second.act("confirm", "p", author="second")
        with pytest.raises(StaleError, match="confirmed by second"):
            first.act("clear", shown)
    with team_of(rig, f"sqlite:///{tmp_path}/made-anew") as anew:
        anew.index(*records)
        assert anew.case("p").state == "confirmed"
        assert anew.actions() == ["opened", "claimed", "released", "confirmed"]


def test_a_writer_that_is_overtaken_before_its_commit_starts_over(rig, tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/db"
    with team_of(rig, url) as slow, team_of(rig, url) as quick:
        slow.index(*flagged("p"), *flagged("warm"))
        slow.act("claim", "warm")
        shown, commit = slow.case("p"), Writer.commit

        def overtaken(writer, write):
            monkeypatch.setattr(Writer, "commit", commit)
            quick.act("confirm", shown, author="second")
            return commit(writer, write)

        monkeypatch.setattr("streams.cases.ledger._TURN", threading.RLock())
        monkeypatch.setattr(Writer, "commit", overtaken)
        with pytest.raises(StaleError, match="confirmed by second"):
            slow.act("clear", shown)
        assert (slow.case("p").state, rig.alerts()) == ("confirmed", [])


@pytest.mark.parametrize("meanwhile", ["another case", "one of them"])
def test_a_decision_on_many_cases_is_overtaken_only_by_a_change_of_one_of_them(
    rig, tmp_path, monkeypatch, meanwhile
):
    url, draft, names = f"sqlite:///{tmp_path}/db", Review.draft, ["a", "b"]
    with team_of(rig, url) as slow, team_of(rig, url) as quick:
        slow.index(*(record for name in (*names, "other") for record in flagged(name)))

        def overtaken(review):
            monkeypatch.setattr(Review, "draft", draft)
            quick.act("note", "other" if meanwhile == "another case" else "b")
            monkeypatch.setattr(Review, "draft", overtaken)
            return draft(review)

        monkeypatch.setattr("streams.cases.ledger._TURN", threading.RLock())
        monkeypatch.setattr("streams.cases.ledger._MANY", len(names))
        monkeypatch.setattr("streams.kafka.fencing._STEPS", 6)
        monkeypatch.setattr(Review, "draft", overtaken)
        if meanwhile == "another case":
            assert [each.player for each in slow.act("clear", *names)] == names
        else:
            with pytest.raises(StaleError, match="'b' was noted"):
                slow.act("clear", *names)
