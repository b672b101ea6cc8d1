"""Routine commands with the real detector and simulated play, with an indexer and without one."""

import re
from contextlib import nullcontext

import pytest

from detector.points import HUMAN
from detector.touch.scorer import TouchScorer
from replay.data.simulator import simulate
from streams.history.background import BackgroundIndexer
from streams.patterns.catalog import read_catalog
from tests.streams.review.studio import Studio


@pytest.fixture(params=["topics", "history"])
def game(request, rig, tmp_path, capsys):
    indexing = BackgroundIndexer(rig.settings) if request.param == "history" else nullcontext()
    with rig.worker(TouchScorer.load()) as worker, indexing as indexer:
        yield Studio(rig, worker, tmp_path, capsys, indexer)


def played(game, label, count, seed, **fields):
    recordings = list(simulate("rookie", count, seed, [label]))
    game.send(recordings, **fields)
    return {each.session for each in recordings}


def until(game, pattern):
    watcher = game.worker.watcher
    game.worker.wait_until(lambda: pattern in watcher.versions, pattern)


def test_an_appeal_clears_one_macro_and_the_next_are_caught_in_any_crowd(game):
    played(game, HUMAN, 60, 1)
    game.run("reference", "--live")
    until(game, "anomaly")
    (appeal,) = played(game, "auto-clicker", 1, 2)
    game.run("wrong", game.id_of(appeal), "--reason", "switch access")
    assert not read_catalog(game.rig.settings).named("touches/pattern/")
    played(game, HUMAN, 12, 3, segment="s")
    macros = played(game, "auto-clicker", 30, 4, segment="s")
    macros |= played(game, "auto-clicker", 30, 5, segment="t", player=None)
    assert len(game.accused() & macros) >= 58
    assert appeal not in game.accused()
    game.run("reference", "--live")
    assert not (macros | {appeal}) & set(game.run("reference", "--members").split())


def test_uncaught_cheats_are_found_and_set_aside_and_their_pattern_works(game):
    humans, cheats = played(game, HUMAN, 200, 1), played(game, "recoil-script", 16, 2)
    uncaught = cheats - game.accused()
    assert len(uncaught) >= 12
    groups = game.run("discover", "--members").partition("with no alert")[2]
    assert re.search(r"Dense groups: 1\.\n\nCluster .*\n  - .*; players", groups)
    assert len(uncaught & set(groups.split())) >= 0.7 * len(uncaught)
    assert len(humans & set(groups.split())) <= 1
    named = game.run("reference", "--live").partition("look like machines")[2]
    reported = [word for each in sorted(uncaught)[:5] for word in ("--session", each)]
    said = game.run("patterns", "add", "recoil", *reported)
    assert "Published recoil, version 1" in said
    named += said.partition("look like this cheat")[2].partition("\n")[0]
    assert sum(f"{each} " in named for each in uncaught) >= 0.7 * len(uncaught)
    until(game, "recoil")
    later, honest = played(game, "recoil-script", 20, 3), played(game, HUMAN, 40, 4)
    assert len(game.accused() & later) >= 17
    assert not game.accused() & honest
    player = next(each for each in simulate("rookie", 200, 1, [HUMAN])).player
    assert "reference for touches that lose them: 1" in game.run("forget", player)
    blobs = read_catalog(game.rig.settings).blobs.values()
    assert not any(
        f'{player}\\"'.encode() in blob or f'{player}"'.encode() in blob for blob in blobs
    )
