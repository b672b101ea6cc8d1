import re

import pytest

from tests.streams.rig import eventually


def test_a_version_is_previewed_tried_in_shadow_promoted_and_rolled_back(studio):
    shown = studio.add("aim", 50, options=["--dry-run"])
    assert "1 of 1 pass the threshold of 50.0" in shown
    assert "0 flagged" in shown
    assert studio.rig.read(studio.rig.topics.patterns) == []

    studio.add("aim", 50)
    studio.add("aim", 20, options=["--shadow", "--author", "night shift", "--reason", "ticket 7"])
    studio.until(aim=1, trial_aim=2)
    assert re.search(r"aim +1 +live.*\naim +2 +shadow", studio.run("patterns", "list"))
    studio.play("cheat", 60)
    studio.play("honest", 30)
    assert studio.alerts() == [("cheat", "aim", 1)]
    assert studio.shadowed() == [("cheat", "aim", "trial"), ("honest", "aim", "trial")]

    studio.run("patterns", "promote", "aim")
    studio.until(aim=2)
    studio.play("honest", 1)
    assert studio.alerts() == [("cheat", "aim", 1), ("honest", "aim", 2)]

    said = studio.run("patterns", "rollback", "aim", "--reason", "too eager")
    assert "back at version 1. Versions withdrawn: 2. Alerts retracted: 1." in said
    studio.until(aim=1)
    (retraction,) = (each for each in studio.rig.alerts() if each.kind == "retraction")
    assert (retraction.id, retraction.evidence["reasons"]) == (
        studio.id_of("honest"),
        ["too eager"],
    )
    assert "retracted: 0" in studio.run("patterns", "retract", "aim", "2")
    assert re.search(r"night shift .*version 2 in shadow +ticket 7", studio.run("patterns", "log"))

    assert "out of force" in studio.run("patterns", "rollback", "aim")
    studio.until()
    assert studio.alerts("retraction") == studio.alerts()
    studio.run("patterns", "rollback", "aim", "--to", "2")
    studio.until(aim=2)
    for words, message in [
        (["promote", "aim"], "no version in shadow"),
        (["rollback", "aim", "--to", "9"], "has no version 9"),
        (["rollback", "heavy"], "only its shipped examples"),
        (["retract", "aim", "2"], "is live"),
    ]:
        with pytest.raises(SystemExit, match=message):
            studio.run("patterns", *words)
    with pytest.raises(SystemExit, match="cheats that have none"):
        studio.add("Anomaly", 50)


def test_a_cluster_of_alerts_becomes_a_pattern(studio):
    for number in range(8):
        studio.rig.touch(f"low-{number}", 150 + number % 2, player="farm")
        studio.rig.touch(f"high-{number}", 900 + number % 2, player=f"p{number}")
    studio.rig.settle(studio.worker)
    said = studio.run("discover", "--pattern", "heavy")
    assert "Clusters: 2" in said
    assert re.search(r"8 sessions of 1 players, like low-\d\n.*\n  - it adds up", said)
    assert re.search(r"Player.*\nfarm +8 +heavy", studio.run("players"))
    studio.run("discover", "--pattern", "heavy", "--like", "high-3", "--name", "big")
    studio.until(big=1)
    studio.play("next", 950)
    studio.play("smaller", 500)
    assert [alert for alert in studio.alerts() if alert[1] == "big"] == [("next", "big", 1)]


def test_a_live_reference_leaves_out_the_accused_and_can_be_rolled_back(studio):
    studio.play("old", 1, segment="a")
    studio.play("new", 1, segment="b")
    studio.play("cheat", 200, segment="b")
    studio.play("same-cheat", 1, segment="b", player="cheat")
    assert "vouches for a false-alert rate under" in studio.run("reference", "--live")
    studio.run("reference", "--live", "--segment", "b")
    studio.run("reference", "--live", "--sessions", "1")
    everyone, one_segment, drawn = studio.scorer.references
    assert (everyone, one_segment) == (["new", "old"], ["new"])
    assert drawn in (["new"], ["old"])

    studio.add("marker", 1000)
    studio.until(marker=1)
    studio.play("late", 200, segment="b")
    eventually(lambda: re.search(r"b +heavy +1 +1 +0 +1000.0 +100%", studio.run("segments")))
    assert "back at version 2" in studio.run("reference", "--rollback")
    assert studio.alerts("retraction") == [("late", "heavy", 0)]
