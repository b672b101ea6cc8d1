import re

import pytest

from streams.cli import main
from streams.commands import common
from streams.lanes import Lane
from tests.streams.fakes import AddingScorer

TOUCHES = "session,label,t,x,y,action\na,aim,1,50,0,down\nb,aim,1,50,0,down\n"
POSITIONS = "session,label,t,x,y,z\na,bot,1,50,0,0\n"
WALKERS = "session,t,x,y,z\nh,1,1,0,0\n"


@pytest.fixture
def tapwatch(any_rig, tmp_path, monkeypatch, capsys):
    """Run a command and return its output. Arguments of several lines become files."""

    def load(connection, *_):
        return AddingScorer(connection.lane.value, shipped=connection.lane is Lane.TOUCHES)

    monkeypatch.setattr(common, "load_scorer", load)

    def run(*words):
        words = list(words)
        for number, word in enumerate(words):
            if "\n" in word:
                (path := tmp_path / f"{number}.csv").write_text(word)
                words[number] = str(path)
        main([*words, *any_rig.flags])
        return capsys.readouterr().out

    return run


def test_a_pattern_is_added_listed_replaced_and_removed(tapwatch):
    assert "aim, version 1, from 2 example" in tapwatch("patterns", "add", "aim", TOUCHES)
    tapwatch("patterns", "add", "aim", TOUCHES, "--reason", "[red]ticket 12")
    listed = tapwatch("patterns", "list")
    assert re.search(r"aim +2 +live +2 .*\[red\]ticket 12", listed)
    assert re.search(r"heavy +shipped +live", listed)
    tapwatch("patterns", "remove", "aim", "--force")
    assert re.search(r"aim +removed", tapwatch("patterns", "list"))


def test_humans_among_the_examples_never_replace_the_games_reference(tapwatch):
    mixed = TOUCHES + "h,human,1,1,0,down\n"
    assert "reference, version 1, from 1 human" in tapwatch("patterns", "add", "aim", mixed)
    assert "reference is unchanged" in tapwatch("patterns", "add", "aim", mixed)
    assert "reference 1" in tapwatch("patterns", "list")


def test_a_file_with_heights_goes_to_the_position_lane(tapwatch):
    assert "Positions: silent" in tapwatch("patterns", "list")
    assert "version 1, from 1 human" in tapwatch("reference", WALKERS)
    tapwatch("patterns", "add", "bot", POSITIONS)
    touches, positions = tapwatch("patterns", "list").split("Positions: ")
    assert "reference shipped" in touches
    assert "bot" not in touches
    assert re.search(r"(?s)reference 1.*bot +1 +live", positions)
    tapwatch("patterns", "remove", "bot", "--force")
    assert re.search(r"bot +removed", tapwatch("patterns", "list"))


def test_what_cannot_be_published_is_one_line_and_writes_nothing(tapwatch, any_rig):
    for words, message in [
        (["add", "aim", "missing.csv"], "missing.csv: no such file"),
        (["add", "aim"], "name at least one file"),
        (["add", "a/b", TOUCHES], "cannot name a pattern"),
        (["add", "aim", TOUCHES.replace("50", "-1")], "would flag everyone"),
        (["add", "aim", TOUCHES, POSITIONS], "one kind at a time"),
        (["add", "new", TOUCHES + "c,other,1,50,0,down\n"], "several patterns"),
        (["remove", "unknown"], "no pattern is named 'unknown'"),
    ]:
        with pytest.raises(SystemExit, match=f"^tapwatch: .*{message}.*$"):
            tapwatch("patterns", *words)
    assert any_rig.read(any_rig.topics.patterns) == []
