"""Rolling back. `heavy` flags a total over 100, and an end adds 10."""

import threading

from streams.patterns.fitter import Fitter
from tests.streams.rig import eventually


def test_only_what_the_restored_version_would_not_raise_is_retracted(studio):
    studio.add("aim", 50)
    studio.add("aim", 20)
    studio.until(aim=2)
    studio.crowd("cheat", 5, 70)
    studio.crowd("honest", 2, 25)
    rollback = ["patterns", "rollback", "aim", "--reason", "too eager"]
    assert "Alerts retracted: 2." in studio.run(*rollback, "--dry-run")
    assert len(studio.accused()) == 7
    assert "back at version 1. Versions withdrawn: 2. Alerts retracted: 2." in studio.run(*rollback)
    studio.until(aim=1)
    studio.play("later", 1)
    assert studio.accused() == {f"cheat-{number}" for number in range(5)}
    retractions = [each for each in studio.rig.alerts() if each.kind == "retraction"]
    assert [each.evidence["reasons"] for each in retractions] == [["too eager"]] * 2
    assert "retracted: 0" in studio.run("patterns", "retract", "aim", "2")


def test_a_first_version_goes_out_of_force_and_a_cheat_that_it_only_renamed_stays_accused(studio):
    studio.add("aim", 20)
    studio.until(aim=1)
    studio.play("honest", 30)
    studio.play("heavy-handed", 200)
    assert "out of force" in studio.run("patterns", "rollback", "aim")
    assert studio.accused() == {"heavy-handed"}
    studio.run("patterns", "rollback", "aim", "--to", "1")
    studio.until(aim=1)
    for words, message in [
        (["rollback", "aim", "--to", "9"], "has no version 9"),
        (["rollback", "heavy"], "only its shipped examples"),
        (["retract", "aim", "1"], "is live"),
    ]:
        assert message in studio.refuse("patterns", *words)


def test_a_worker_that_refits_late_retracts_what_it_raised_meanwhile(studio, monkeypatch):
    studio.add("aim", 50)
    studio.add("aim", 20)
    studio.until(aim=2)
    studio.play("early", 25)
    refitted, heads = threading.Event(), Fitter.heads

    def slow_in_the_worker(fitter):
        assert threading.current_thread() is threading.main_thread() or refitted.wait(120)
        return heads(fitter)

    monkeypatch.setattr(Fitter, "heads", slow_in_the_worker)
    try:
        studio.run("patterns", "rollback", "aim")
        studio.play("late", 25, end=True)
        studio.play("cheat", 70, end=True)
        assert studio.accused() == {"late", "cheat"}
    finally:
        refitted.set()
    eventually(lambda: studio.accused() == {"cheat"})
    assert studio.alerts("retraction") == [("early", "aim", 2), ("late", "aim", 2)]


def test_a_reference_is_rolled_back_and_the_cheats_that_it_judged_stay_accused(studio):
    header = "session,t,x,y,action\n"
    studio.run("reference", f"{header}usual,1,1,0,down\n")
    assert "no earlier reference" in studio.refuse("reference", "--rollback")
    studio.run("reference", f"{header}odd,1,1,0,down\n")
    studio.in_force()
    studio.play("honest", 60)
    studio.play("cheat", 200)
    said = studio.run("reference", "--rollback")
    assert "back at version 1. Versions withdrawn: 2. Alerts retracted: 1." in said
    assert studio.accused() == {"cheat"}


def test_sessions_in_the_history_are_judged_again_when_the_input_is_gone(indexed):
    """The cheat's alert came early, so its trajectory alone would not convict it."""
    indexed.add("aim", 50)
    indexed.add("aim", 20)
    indexed.until(aim=2)
    indexed.play("honest", 25, end=True)
    indexed.play("cheat", 25)
    indexed.play("cheat", 50, end=True)
    indexed.lose_input()
    indexed.run("patterns", "rollback", "aim")
    assert indexed.accused() == {"cheat"}
