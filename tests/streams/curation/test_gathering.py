"""Growing an example from the history, and weak patterns. A session's total of x is its score."""

import re

import pytest

from streams.patterns.catalog import read_catalog
from streams.patterns.records import player_hash
from tests.streams.curation.studio import examples
from tests.streams.rig import eventually


@pytest.fixture
def history(indexed):
    """Six players use one cheat that draws no alert, among twenty who are honest."""
    indexed.crowd("honest", 20, 1)
    for number in range(6):
        indexed.play(f"user-{number}", 80 + number, end=True)
    eventually(lambda: indexed.indexer.service.ended == 26)
    return indexed


def taken(said):
    found = re.search(r"Taken in from the history, as the same cheat: (.*)\.", said)
    return set(found[1].split(", ")) if found else set()


def test_an_example_takes_in_the_other_users_of_its_cheat_and_names_them(history):
    said = history.add("aim", 70)
    assert taken(said) == {f"user-{number}" for number in range(6)}
    assert "from 7 example sessions" in said
    manifest = read_catalog(history.rig.settings).latest("touches/pattern/aim")
    assert player_hash("user-3") in manifest.owners.values()  # So they can be forgotten.
    assert not taken(history.add("aim", 70, options=["--no-gather", "--dry-run"]))


def test_nobody_who_is_exempt_or_was_cleared_is_taken_in(history):
    history.run("exempt", "user-0", "--days", "1", "--reason", "switch access")
    history.play("wronged", 200, player="user-1")
    history.run("wrong", history.id_of("wronged"), "--reason", "honest")
    said = history.add("aim", 70, options=["--dry-run"])
    assert taken(said) == {f"user-{number}" for number in range(2, 6)}


def test_a_weak_pattern_can_be_tried_in_shadow_and_can_go_no_further(studio):
    assert "only be tried in shadow" in studio.refuse("patterns", "add", "hunch", examples(-1))
    assert "It cannot go live, as " in studio.add("hunch", -1, options=["--shadow"])
    studio.until(trial_hunch=1)
    studio.play("someone", 5)
    assert (studio.shadowed(), studio.alerts()) == ([("someone", "hunch", "trial")], [])
    assert "flag everyone" in studio.refuse("patterns", "promote", "hunch", "--force")
