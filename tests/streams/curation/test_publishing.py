"""Publishing, promoting and removing. `heavy` flags a total over 100, and an end adds 10."""

import re

import msgspec
import pytest

from detector.errors import RefusedError
from streams.cases.changes import CaseChange, Subject
from streams.curation import publication
from streams.curation.editor import Editor, Options
from streams.curation.rollback import roll_back
from streams.patterns.publisher import Publisher, StaleError
from tests.streams.curation.studio import examples
from tests.streams.fakes import touches


def test_a_version_is_previewed_tried_in_shadow_and_promoted(studio):
    shown = studio.add("aim", 50, options=["--dry-run"])
    assert "1 of 1 pass the threshold of 50.0" in shown
    assert "Nothing was published" in shown
    assert studio.rig.read(studio.rig.topics.patterns) == []

    studio.add("aim", 50)
    studio.add("aim", 20, options=["--shadow", "--author", "night shift", "--reason", "ticket 7"])
    studio.until(aim=1, trial_aim=2)
    assert re.search(r"aim +1 +live.*\naim +2 +shadow", studio.run("patterns", "list"))
    studio.play("cheat", 60)
    studio.play("subtle", 30)
    assert studio.alerts() == [("cheat", "aim", 1)]
    assert studio.shadowed() == [("cheat", "aim", "trial"), ("subtle", "aim", "trial")]

    assert "1 of 2 would start being flagged: subtle." in studio.run("patterns", "promote", "aim")
    studio.until(aim=2)
    studio.play("subtle", 1)
    assert studio.alerts() == [("cheat", "aim", 1), ("subtle", "aim", 2)]
    assert re.search(r"night shift .*version 2 in shadow +ticket 7", studio.run("patterns", "log"))
    assert "no version in shadow" in studio.refuse("patterns", "promote", "aim")


def test_a_version_that_loses_known_cheats_is_refused_unless_forced(studio):
    studio.add("aim", 30)
    studio.until(aim=1)
    studio.crowd("cheat", 3, 40)
    said = studio.refuse("patterns", "add", "aim", examples(70))
    assert "Recent alerts: 3 of 3 would stop being caught: cheat-" in said
    assert "1 of 1 examples would stop being caught" in said
    assert "it would be refused" in studio.add("aim", 70, options=["--dry-run"])
    studio.add("aim", 70, options=["--shadow"])
    assert "3 of 3 recent alerts" in studio.refuse("patterns", "promote", "aim")
    assert "Forced, although" in studio.run("patterns", "promote", "aim", "--force")
    assert "forced, although" in studio.run("patterns", "log")
    studio.until(aim=2)


def test_a_pattern_that_misses_its_own_examples_can_only_be_tried_in_shadow(studio):
    adding, weakness = ("patterns", "add", "aim", examples(80, 10, 20)), "only 1 of its own 3"
    assert weakness in studio.refuse(*adding)
    assert "Published aim in shadow" in studio.run(*adding, "--shadow")
    assert weakness in studio.refuse("patterns", "promote", "aim")


def test_a_pattern_that_flags_a_surprising_share_goes_to_shadow(studio):
    studio.crowd("ordinary", 46, 1)
    studio.crowd("tablet", 30, 40)
    studio.crowd("cheat", 6, 70)
    assert "in shadow because it would flag 36 of 82 recent players" in studio.add("wide", 30)
    assert "Published narrow, version 1" in studio.add("narrow", 60)
    studio.until(trial_wide=1, narrow=1)
    assert "36 of 82 recent players" in studio.refuse("patterns", "promote", "wide")


def decide(studio, player, state, alerts=()):
    case = Subject("player", player).id
    fields = {"id": player, "case": case, "revision": 1, "kind": "player", "time": 2**42}
    change = CaseChange(**fields, action=state, state=state, player=player, alerts=alerts)
    studio.rig.send(player, msgspec.json.encode(change), studio.rig.topics.cases)
    studio.rig.ends()


def test_reviewers_decisions_feed_the_check(studio):
    studio.add("aim", 50)
    studio.until(aim=1)
    studio.crowd("cheat", 30, 80)
    studio.play("marginal", 45, end=True)
    studio.play("honest", 30, end=True)
    tighter = ["patterns", "add", "aim", examples(57, 50), "--dry-run"]
    assert "refused" not in studio.run(*tighter)
    decide(studio, "marginal", "confirmed", (studio.id_of("marginal"),))
    assert "1 of 1 confirmed cheats would stop being caught" in studio.run(*tighter)
    decide(studio, "honest", "cleared")
    assert "1 cleared sessions would be accused" in studio.refuse(
        "patterns", "add", "new", examples(35)
    )


def test_a_removal_is_checked_leaves_the_trial_and_can_be_undone(studio):
    studio.add("aim", 50)
    studio.add("aim", 40, options=["--shadow"])
    assert "1 of 1 examples would stop" in studio.refuse("patterns", "remove", "aim")
    assert "Version 2 stays in shadow" in studio.run("patterns", "remove", "aim", "--force")
    studio.until(trial_aim=2)
    studio.run("patterns", "remove", "aim", "--shadow")
    studio.until()
    studio.run("patterns", "restore", "aim")
    studio.run("patterns", "restore", "aim", "--shadow")
    studio.until(aim=1, trial_aim=2)
    assert "The trial of version 2 has ended" in studio.add("aim", 45)
    studio.until(aim=3)
    assert "no removed version" in studio.refuse("patterns", "restore", "aim")


@pytest.mark.parametrize(
    "name", ["Aim assist", "aim  assist", "aim assist ", "aim_assist", "HEAVY"]
)
def test_a_name_that_differs_only_in_case_or_spacing_is_refused(any_rig, scorer, name):
    with Publisher(any_rig.settings, scorer) as publisher:
        publisher.publish_pattern("aim assist", [touches(50)])
        with pytest.raises(RefusedError, match="only in case or spacing"):
            publisher.draft(name, [touches(50)])


def test_an_action_on_what_has_changed_since_it_was_shown_is_refused(any_rig, scorer):
    with Publisher(any_rig.settings, scorer) as publisher:
        for x in (50, 40, 30):
            publisher.publish_pattern("aim", [touches(x)])
        shown = Options("too eager", expect=publisher.catalog.stamp("touches/pattern/aim"))
        assert roll_back(Editor(publisher), "aim", shown).version == 2
        for change in (roll_back, publication.remove):
            with pytest.raises(StaleError):
                change(Editor(publisher), "aim", shown)
        assert publisher.in_force().versions["aim"] == 2


def test_examples_come_from_the_input_topic(studio):
    studio.play("reported", 60, player="p1")
    studio.play("second", 70, player="p2")
    studio.play("third", 75, player="p2")
    said = studio.run("patterns", "add", "aim", "--session", "reported", "--player", "p2")
    assert "reported, third, second." in said
    assert "from 3 example sessions" in said
    assert "has the player 'p3'" in studio.refuse("patterns", "add", "aim", "--player", "p3")
    assert "aim: refitted as version 2" in studio.run("forget", "p2")


def test_examples_and_recent_sessions_come_from_the_history(indexed):
    indexed.crowd("ordinary", 5, 1)
    indexed.play("reported", 60, player="p1", end=True)
    indexed.lose_input()
    said = indexed.run("patterns", "add", "aim", "--player", "p1", "--no-gather")
    assert "from the history: 1 of 6 would start being flagged: reported." in said
    indexed.until(aim=1)
    indexed.play("next", 65)
    assert indexed.alerts() == [("next", "aim", 1)]


def test_a_cluster_of_alerts_becomes_a_pattern(studio):
    for number in range(8):
        studio.rig.touch(f"low-{number}", 150 + number % 2, player="farm")
        studio.rig.touch(f"high-{number}", 900 + number % 2, player=f"p{number}")
    studio.settle()
    said = studio.run("discover", "--pattern", "heavy")
    assert "Clusters: 2" in said
    assert re.search(r"8 sessions of 1 players, like low-\d\n.*\n  - it adds up", said)
    studio.run("discover", "--pattern", "heavy", "--like", "high-3", "--name", "big")
    studio.until(big=1)
    studio.play("next", 950)
    studio.play("smaller", 500)
    assert [alert for alert in studio.alerts() if alert[1] == "big"] == [("next", "big", 1)]
