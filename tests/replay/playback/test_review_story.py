from dataclasses import replace
from functools import partial
from io import BytesIO

from replay.playback import builds
from replay.playback.deployment import private_deployment
from replay.playback.driver import play
from replay.playback.games import SIMULATED
from replay.playback.scenario import as_story, for_review, simulated
from replay.playback.spool import spool
from replay.playback.terminal import Terminal
from streams.cases.queue import Filter, list_cases
from streams.console.state import ConsoleState
from streams.history.location import open_database
from streams.indexer.background import BackgroundIndexer


def stories(monkeypatch, sessions):
    """The demo's, and the part of the console's that is sent before the review begins."""
    monkeypatch.setitem(SIMULATED, "battle", replace(SIMULATED["battle"], reference_sessions=300))
    keep = partial(spool, file=BytesIO())
    plain = as_story(simulated("battle", sessions, 0, keep), 0, keep)
    story = for_review(plain, 0, keep)
    return plain, replace(story, traffic=story.traffic[: story.review_at])


def test_both_new_cheats_of_the_consoles_story_appear_as_unknown(monkeypatch):
    _, story = stories(monkeypatch, 1000)
    labels = {each.session: each.label for each in story.traffic}
    with private_deployment(None) as settings, BackgroundIndexer(settings) as indexer:
        play(story, settings, indexer, None, None, Terminal())
        with ConsoleState.open(settings) as console:
            console.dense.refresh()  # One of the two draws hardly any alert.
            console.clusters.refresh()
            unknown = [each.members for each in console.clusters.value if each.unnamed]
    assert {labels[members[0].session] for members in unknown} == set(SIMULATED["battle"].novel)


def test_the_consoles_story_holds_back_a_new_build_and_accuses_none_of_its_players(monkeypatch):
    plain, story = stories(monkeypatch, 600)
    with private_deployment(None) as settings, BackgroundIndexer(settings) as indexer:
        outcome = play(story, settings, indexer, None, None, Terminal())
        with open_database(settings) as database, database.read() as db:
            (case,) = list_cases(db, Filter(kind="segment")).rows

    assert case.subject.name == builds.SEGMENT
    assert case.figures.flagged >= 0.8 * builds.PLAYERS
    on_build = [each for each in outcome.verdicts if each.entry.segment]
    assert len(on_build) == builds.TESTERS + builds.PLAYERS
    assert not any(each.alerts for each in on_build)
    assert not any(each.entry.segment for each in outcome.scored)
    assert not plain.exempt
    assert not any(each.segment for each in plain.traffic)
