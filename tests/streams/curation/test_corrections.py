"""Clearing and exempting. `heavy` flags a total over 100, and an end adds 10."""

import re
from concurrent.futures import ThreadPoolExecutor

from streams.cli import main
from streams.patterns.catalog import read_catalog
from tests.streams.curation.conftest import PLAIN
from tests.streams.curation.studio import examples


def wrong(studio, session, *options):
    return studio.run("wrong", studio.id_of(session), "--reason", "an appeal", *options)


def test_a_wrong_alert_becomes_a_negative_that_lasts_through_later_versions(studio):
    studio.add("aim", 30, 80)
    studio.add("aim", 20, 80, 85, options=["--force"])
    studio.until(aim=2)
    studio.play("cleared", 22)
    assert "Nothing was published" in wrong(studio, "cleared", "--dry-run")
    assert studio.accused() == {"cleared"}
    assert "No pattern was changed" in wrong(studio, "cleared", "--dry-run")
    assert "Version 3 of aim has it as a negative" in wrong(studio, "cleared", "--force")
    assert "retracted already" in wrong(studio, "cleared")
    assert "Versions withdrawn: 2, 3." in studio.run("patterns", "rollback", "aim")
    studio.until(aim=4)
    studio.play("alike", 31)
    studio.play("cheat", 90)
    assert studio.accused() == {"cheat"}
    assert len(studio.alerts("retraction")) == 1


def test_a_marginal_session_is_learnt_and_no_later_pattern_may_accuse_it(studio):
    studio.play("heavy-handed", 120)
    studio.crowd("cheat", 3, 500)
    assert "Version 1 of heavy has it as a negative" in wrong(studio, "heavy-handed")
    studio.until(heavy=1)
    studio.play("again", 120)
    assert "again" not in studio.accused()
    assert "cleared sessions would be accused" in studio.refuse(
        "patterns", "add", "aim", examples(110)
    )


def test_a_session_that_is_like_other_cheats_is_cleared_whole_and_they_are_still_caught(studio):
    studio.crowd("cheat", 3, 200)
    studio.play("appeal", 200)
    studio.add("aim", 150)
    studio.until(aim=1)
    studio.play("appeal", 1)
    assert len([each for each in studio.alerts() if each[0] == "appeal"]) == 2
    said = wrong(studio, "appeal")
    assert "Alerts retracted: 2." in said
    assert re.search(r"No pattern was changed, because \d known cheats .*cheat-", said)
    studio.add("aim", 150)
    studio.add("another", 160)
    studio.until(aim=2, another=1)
    studio.crowd("next", 10, 200)
    assert len(studio.accused()) == 13
    assert "appeal" not in studio.accused()


def test_a_cleared_session_that_is_still_open_draws_no_further_alert(studio):
    studio.play("appeal", 2 * PLAIN)
    assert "cannot be told from the cheat itself" in wrong(studio, "appeal")
    studio.add("aim", 150)
    studio.until(aim=1)
    studio.play("appeal", 1, end=True)
    studio.play("cheat", 2 * PLAIN)
    assert studio.accused() == {"cheat"}


def test_five_wrong_commands_at_once_all_succeed(kafka, studio):
    for number in range(5):
        studio.play(f"s{number}", 120)
    studio.play("cheat", 900)
    ids = [studio.id_of(f"s{number}") for number in (0, 1, 2, 3, 4, 4)]
    with ThreadPoolExecutor(len(ids)) as pool:
        list(
            pool.map(main, (["wrong", each, "--reason", "why", *studio.rig.flags] for each in ids))
        )
    assert studio.accused() == {"cheat"}
    assert len(studio.alerts("retraction")) == 5
    log = read_catalog(studio.rig.settings).log.values()
    assert len([each for each in log if each.action.endswith("wrong")]) == 5


def test_an_exempt_player_is_not_accused_until_the_exemption_ends(studio):
    assert "give a reason" in studio.refuse("exempt", "p7", "--days", "30")
    studio.run("exempt", "p7", "--days", "30", "--reason", "switch access")
    studio.in_force()
    assert re.search(r"p7 .* switch access", studio.run("exempt"))
    studio.play("exempt", 200, player="p7")
    claim = b'{"t": 1, "x": 200, "y": 0, "action": "down", "player": "p8", "exempt": true}'
    studio.rig.send("claims", claim)
    studio.settle()
    assert studio.shadowed() == [("exempt", "heavy", "exempt")]
    assert studio.alerts() == [("claims", "heavy", 0)]

    studio.run("exempt", "p7", "--end", "--reason", "a new device")
    studio.in_force()
    studio.play("later", 200, player="p7")
    assert ("later", "heavy", 0) in studio.alerts()
    assert "p7" not in studio.run("exempt")
    assert "p7" in studio.run("exempt", "--ended")
    assert re.search(r"30 days .*switch access\n.*ended .*a new device", studio.run("exempt", "p7"))
