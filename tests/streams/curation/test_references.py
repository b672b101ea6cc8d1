"""Live references and the drift guard. `heavy` flags a total over 100, and an end adds 10."""

import re

from detector.points import Recording
from streams.cli import main
from tests.streams.curation.conftest import PLAIN
from tests.streams.curation.studio import examples
from tests.streams.rig import eventually


def members(studio):
    return {line.split()[0] for line in studio.run("reference", "--members").splitlines()[1:]}


def test_a_live_reference_says_whom_it_left_out_and_why(studio):
    studio.crowd("old", 2, 1, segment="a")
    studio.play("new", 1, segment="b")
    studio.play("cheat", 200)
    studio.play("same-cheat", 1, player="cheat")
    studio.play("switch", 1)
    studio.play("tester", 1)
    studio.play("uncaught", 70, end=True)
    studio.add("aim", 60)
    studio.run("exempt", "switch", "--days", "1", "--reason", "switch access")
    said = studio.run("reference", "--live", "--exclude", "tester", "--exclude", "typo")
    assert re.search(r"Left out 2, as an alert accuses their player: .*same-cheat \(cheat\)", said)
    assert "Left out 1, as their player is exempt: switch." in said
    assert "Left out 1, as they were excluded: tester." in said
    assert "Left out 1, as a live pattern flags them: uncaught." in said
    assert "not among those drawn: typo." in said
    assert "vouches for a false-alert rate under 63% (95% confidence)" in said
    assert members(studio) == {"old-0", "old-1", "new"}
    studio.run("reference", "--live", "--segment", "a")
    assert members(studio) == {"old-0", "old-1"}


def test_a_live_reference_draws_from_the_history(indexed):
    indexed.crowd("past", 4, 1)
    eventually(lambda: indexed.indexer.service.ended == 4)  # A worker holds summaries briefly.
    indexed.lose_input()
    assert "Drew 4 sessions from the history" in indexed.run("reference", "--live")
    assert len(members(indexed)) == 4


def test_a_live_reference_takes_its_points_from_the_input_while_that_has_them(indexed, scorer):
    indexed.crowd("past", 2, 1)
    eventually(lambda: indexed.indexer.service.ended == 2)
    indexed.lose_input()
    indexed.play("late", 1, 2, 3, end=True)
    eventually(lambda: indexed.indexer.service.ended == 3)
    indexed.run("reference", "--live")
    whole = [each for each in scorer.given if isinstance(each, Recording)]
    assert [(each.session, each.points["x"].tolist()) for each in whole] == [("late", [1, 2, 3])]
    assert len(scorer.given) == 3


def test_cleared_sessions_join_the_next_reference_unless_they_are_plain_machines(studio, scorer):
    for session, total in {"wronged": 200, "left": 200, "macro": 2 * PLAIN, "cheat": 200}.items():
        studio.play(session, total)
    for alert in [studio.id_of(session) for session in ("wronged", "left", "macro")]:
        studio.run("wrong", alert, "--reason", "honest")
    said = studio.run("reference", examples(1, 2), "--exclude", "left", "--force")
    assert "from 2 human sessions" in said
    assert "It learns from 1 sessions that were cleared." in said
    assert (members(studio), scorer.cleared) == ({"s1", "s2", "wronged"}, {"wronged"})


def test_a_reference_that_was_never_fitted_is_said_to_be_worth_publishing_again(
    studio, scorer, monkeypatch, capsys
):
    studio.run("reference", examples(1, 2))
    facts = scorer.describe_reference
    for fitted in (True, False):
        monkeypatch.setattr(
            scorer, "describe_reference", lambda r, f=fitted: facts(r) | {"fitted": f}
        )
        main(["patterns", "list", *studio.rig.flags])
        assert ("`tapwatch reference` would fit" in capsys.readouterr().err) != fitted


def drifted(studio):
    studio.crowd("usual", 30, 1, segment="old")
    studio.run("reference", "--live")
    studio.in_force()
    studio.crowd("unmoved", 4, 1, segment="new")
    studio.crowd("moved", 24, 200, segment="new")
    return {session for session, _, cause in studio.shadowed() if cause == "drift"}


def test_a_reference_of_what_is_left_after_a_wave_of_alerts_is_refused_with_the_cause(studio):
    held = drifted(studio)
    said = studio.refuse("reference", "--live", "--segment", "new")
    assert "it would replace 30 sessions with 4 (left out: " in said
    assert f"{len(held)} as an alert of their player is held back" in said


def test_what_is_held_back_enters_a_reference_only_once_it_is_cleared(studio):
    held = drifted(studio)
    assert len(held) >= 10
    assert f"Held back in new (touches): {len(held)} alerts" in studio.run("segments")
    eventually(lambda: re.search(r"new +heavy +28 .*drifted", studio.run("segments")))
    studio.run("reference", "--live")
    assert not members(studio) & held
    assert "give a reason" in studio.refuse("segments", "--honest", "new")
    studio.run("segments", "--honest", "new", "--reason", "build 412")
    assert "Held back" not in studio.run("segments")
    studio.run("reference", "--live")
    assert members(studio) >= held


def test_a_held_back_farm_is_raised_once_and_is_held_back_no_more(studio):
    drifted(studio)
    studio.play("open", 200, segment="new")
    assert "there are some in 'new'" in studio.refuse(
        "segments", "--cheats", "nwe", "--reason", "why"
    )
    studio.run("segments", "--cheats", "new", "--reason", "a farm")
    studio.in_force()
    studio.play("open", 1, end=True)
    studio.crowd("more", 3, 200, segment="new")
    studio.crowd("ordinary", 60, 1, segment="new")
    assert len(studio.alerts()) == len(studio.accused()) == 24 + 1 + 3
    assert "Held back" not in studio.run("segments")


def test_plain_machines_are_never_muted_and_mute_nobody_else(studio):
    studio.crowd("human", 12, 1, segment="s")
    studio.run("reference", "--live")
    studio.in_force()
    studio.crowd("macro", 30, 2 * PLAIN, segment="s")
    studio.crowd("nameless", 30, 2 * PLAIN, segment="t", player=None)
    studio.crowd("subtle", 3, 200, segment="s")
    assert (len(studio.accused()), studio.shadowed()) == (63, [])


def test_sessions_with_no_player_cannot_outvote_the_players(studio):
    studio.crowd("human", 12, 1, segment="s")
    studio.run("reference", "--live")
    studio.in_force()
    studio.crowd("again", 12, 1, segment="s")
    studio.crowd("nameless", 300, 200, segment="s", player=None)
    assert (len(studio.accused()), studio.shadowed()) == (300, [])
