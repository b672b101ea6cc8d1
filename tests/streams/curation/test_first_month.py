"""Routine commands with the real detector and simulated play, with an indexer and without one."""

import re
from contextlib import nullcontext
from functools import cache, partial

import pytest

from detector.points import HUMAN
from detector.touch.scorer import TouchScorer
from replay.data import arena
from replay.data.simulator import simulate
from streams.indexer.background import BackgroundIndexer
from streams.messages import encode_message
from streams.patterns import versions
from streams.patterns.catalog import read_catalog
from streams.patterns.publisher import Publisher
from tests.streams.curation.studio import Studio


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
    assert len(game.accused() & macros) >= 50
    assert len(macros & {session for session, _, _ in game.shadowed()} - game.accused()) <= 2
    assert appeal not in game.accused()
    game.run("reference", "--live")
    members = set(game.run("reference", "--members").split())
    assert not members & {appeal, *game.accused()}


@cache
def clean_reference():
    return TouchScorer.load().encode_reference(simulate("rookie", 200, 1, [HUMAN]))


def caught_with_a_clean_reference(examples, later):
    scorer = TouchScorer.load()
    clean = scorer.open_reference(clean_reference())
    head = scorer.fit([each.points for each in examples], clean)
    return scorer.judge([each.points[:3000] for each in later], {"": head}, 0.0005).passed.sum()


def test_uncaught_cheats_are_found_and_set_aside_and_their_pattern_works(game):
    with Publisher(game.rig.settings, TouchScorer.load()) as publisher:
        for name in publisher.in_force().versions:  # So the cheat is uncaught, whatever the model.
            publisher.commit(partial(versions.remove, name=name, shadow=False))
    game.worker.wait_until(lambda: not game.worker.watcher.versions, "no pattern")
    humans, cheats = played(game, HUMAN, 200, 1), played(game, "recoil-script", 16, 2)
    groups = game.run("discover", "--members").partition("with no alert")[2]
    assert re.search(r"Cluster .*\n  - .*; players", groups)
    assert len(cheats & set(groups.split())) > len(cheats) / 2
    assert len(humans & set(groups.split())) <= 2

    examples = list(simulate("rookie", 16, 2, ["recoil-script"]))[:8]
    said = game.run("reference", "--live")
    said += game.run("patterns", "add", "recoil", *(f"--session={e.session}" for e in examples))
    assert "Published recoil, version 1" in said
    named = " ".join(re.findall(r".*(?:Left out|set aside).*", said))
    assert sum(f"{each} " in named for each in cheats) > len(cheats) / 2

    until(game, "recoil")
    game.send(later := list(simulate("rookie", 20, 3, ["recoil-script"])))
    caught = game.accused() & {each.session for each in later}
    assert len(caught) >= max(10, caught_with_a_clean_reference(examples, later) - 2)
    honest = played(game, HUMAN, 40, 4)
    assert len(game.accused() & honest) <= 1


def test_a_forgotten_member_leaves_every_version_of_an_avatar_reference(rig, tmp_path, capsys):
    game, walkers = Studio(rig, None, tmp_path, capsys), list(arena.simulate(12, 1, [HUMAN]))
    for each in walkers:
        message = encode_message(each.points[:2000], player=f"<{each.player}>")
        rig.send(each.session, message, rig.topics.positions)
    rig.ends(rig.topics.positions)
    for _ in range(2):
        game.run("reference", "--live", "--lane", "positions")
    name = f"<{walkers[0].player}>"

    def stored():
        return b"".join(read_catalog(rig.settings).blobs.values())

    assert name.encode() in stored()
    assert "reference for positions that lose them: 2" in game.run("forget", name)
    assert name.encode() not in stored()
    members = game.run("reference", "--members", "--lane", "positions")
    assert f"<{walkers[1].player}>" in members
