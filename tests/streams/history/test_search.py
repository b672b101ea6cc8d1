"""`tapwatch search`, with a detector whose scores are known, and once with the real one."""

import dataclasses
import json

import numpy as np
import pytest
from scipy.spatial import KDTree

from detector.files import read_recordings
from detector.points import HUMAN
from replay.data import arena
from replay.data.simulator import simulate
from streams.cli import main
from streams.commands import search as command
from streams.curation.exemptions import exempt
from streams.history import queries
from streams.indexer.loop import catch_up
from streams.lanes import Lane
from streams.messages import alert_id
from streams.patterns import versions
from streams.patterns.publisher import Publisher
from streams.patterns.scorers import load_scorer
from streams.producer import PositionProducer, TouchProducer
from tests.streams.fakes import END_BONUS, AddingScorer, sketch_of, touches
from tests.streams.history.records import DAY, NOW, alert, forget, index, summary


def played(session, total, **fields):
    sketch = sketch_of(total)
    return summary(session, **{"embedding": sketch.embedding, "excerpt": sketch.excerpt} | fields)


@pytest.fixture
def search(rig, settings, capsys, monkeypatch):
    monkeypatch.setattr(command, "tune_memory", lambda: None)

    def search(*arguments):
        capsys.readouterr()
        main(["search", *arguments, *rig.flags, "--database", settings.database])
        out, search.said = capsys.readouterr()
        return [json.loads(line) for line in out.splitlines()]

    return search


@pytest.fixture
def publisher(rig, database, monkeypatch):
    """It has published `light`, which flags totals over 40."""
    monkeypatch.setattr(command, "load_scorer", lambda *_: AddingScorer())
    with Publisher(rig.settings, AddingScorer()) as publisher:
        publisher.publish_pattern("light", [touches(40 + END_BONUS)])
        yield publisher


def sessions(lines):
    return [line["session"] for line in lines]


def test_it_finds_each_flagged_session_once_by_its_best_summary(database, publisher, search):
    index(
        database,
        played("honest", 10),
        played("last week", 90, time=NOW - 6 * DAY),
        played("cheated in the middle", 70, last=1, ended=False),
        played("cheated in the middle", 50, last=2, ended=False),
        played("cheated in the middle", 10, last=3),
        played("other model", 60, model="old", embedding=b"0", segment="v2"),
        played("avatar", 99, lane=Lane.POSITIONS),
    )
    lines = search("light")
    assert [(line["session"], line["score"] - END_BONUS) for line in lines[:2]] == [
        ("last week", 90),
        ("cheated in the middle", 70),
    ]
    assert (len(lines), lines[0]["player"], lines[0]["threshold"]) == (2, "player-last week", 50)
    assert "Found 2 among 4 sessions" in search.said
    assert "is behind, or is not running" in search.said
    assert sessions(search("light", "--since", "2d")) == ["cheated in the middle"]
    assert sessions(search("light", "--until", "2d")) == sessions(search("light", "--most", "1"))
    assert search("light", "--segment", "v2") == search("light", "--player", "nobody") == []


def test_a_session_that_the_version_in_force_alerted_on_is_found_too(database, publisher, search):
    versions = {"now": 1, "before": 0, "retracted": 1}
    for name, version in versions.items():
        index(database, played(name, 0), alert(name, "light", pattern_version=version))
    index(database, alert("retracted", "light", kind="retraction"))
    assert sessions(search("light")) == ["now"]


def test_raising_alerts_once_and_never_where_a_worker_would_not(rig, database, publisher, search):
    cleared = alert("cleared", kind="retraction", evidence={"cleared": True})
    index(
        database,
        *(played(name, 60) for name in ("new", "exempt", "cleared", "forgotten")),
        played("named at last", 150, alerted=("heavy",)),
        played("by the worker", 60, alerted=("light",)),
        played("drifted", 60, alerted=("drift/heavy",)),
        played("open", 60, ended=False),
        alert("cleared"),
        cleared,
    )
    exempt(publisher, "player-exempt", 1, "a tester")
    forget(rig.settings, "player-forgotten")
    assert len(search("light", "--raise")) == 7
    assert "Alerts raised: 2." in search.said
    assert "Cleared by a reviewer: 1." in search.said
    search("light", "--raise")
    assert "Alerts raised: 0." in search.said
    named, new = rig.alerts()
    assert (named.session, named.evidence["other_matches"]) == ("named at last", ["heavy"])
    assert (new.id, new.player) == (alert_id(Lane.TOUCHES, b"new", 0, "light"), "player-new")
    assert (new.score, new.pattern_version, new.evidence["trajectory"]["x"]) == (70, 1, [60])
    (shadowed,) = rig.read(rig.topics.shadow)
    assert json.loads(shadowed.value())["shadow"] == "exempt"


def test_a_pattern_in_shadow_raises_only_to_the_shadow_topic(rig, database, publisher, search):
    draft = publisher.draft("light", [touches(20 + END_BONUS)])
    publisher.commit(lambda edit: versions.publish(edit, draft, shadow=True))
    index(database, played("faint", 30))
    assert search("light") == []
    assert sessions(search("light", "--shadow", "--raise")) == ["faint"]
    assert (rig.alerts(), len(rig.read(rig.topics.shadow))) == ([], 1)


def test_a_promoted_pattern_raises_what_it_had_found_in_shadow(rig, database, publisher, search):
    tried = {"id": "tried", "shadow": "trial", "pattern_version": 1, "score": 99.0}
    index(database, played("cheat", 60, alerted=("trial/light",)), alert("cheat", "light", **tried))
    index(database, played("was exempt", 60, alerted=("exempt/heavy",)))
    search("light", "--raise")
    assert [(each.session, each.shadow) for each in rig.alerts()] == [("cheat", None)]


def test_like_finds_the_nearest_sessions_across_pages(database, publisher, search, monkeypatch):
    monkeypatch.setattr(queries, "PAGE", 3)
    index(database, *(played(str(total), total) for total in (900, 0, 480, 100, 500, 700, 550)))
    assert sessions(search("--like", "500", "--most", "3")) == ["480", "550", "700"]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_what_cannot_be_searched_is_named(database, publisher, search):
    index(database, summary("short", embedding=b"", unjudged="too_few_events"))
    for arguments, cause in {
        (): "give a pattern, or --like",
        ("lihgt",): "did you mean light",
        ("light", "--shadow"): "no pattern 'light' is in shadow",
        ("light", "--since", "7"): "'7' is no time",
        ("--like", "missing"): "has no session 'missing'",
        ("--like", "short"): "fewer than 20 events",
        ("--like", "short", "--raise"): "need a pattern",
    }.items():
        with pytest.raises(SystemExit, match=cause):
            search(*arguments)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_new_pattern_finds_the_real_detectors_past_cheats(rig, settings, database, search):
    scorer = load_scorer(settings)
    cheats, humans = (list(simulate("battle", 8, 1, [each])) for each in ("swipe-macro", "human"))
    with rig.worker(scorer) as worker, TouchProducer(settings) as producer:
        for recording in [*cheats, *humans]:
            producer.send_recording(named_by_label(recording))
        producer.flush()
        rig.settle(worker)
    catch_up(settings, database)
    assert max(len(each.value()) for each in rig.read(rig.topics.sessions)) < 16_000
    with Publisher(settings, scorer) as publisher:
        examples = [each.points for each in simulate("battle", 5, 2, ["swipe-macro"])]
        publisher.publish_pattern("our-bot", examples)
    found = sessions(search("our-bot", "--raise"))
    assert len(found) >= 5
    assert all(name.startswith("swipe-macro") for name in found)
    raised = [each for each in rig.alerts() if each.pattern == "our-bot"]
    assert sorted(each.session for each in raised) == sorted(found)
    assert all(each.evidence["reasons"] and each.evidence["trajectory"]["t"] for each in raised)
    assert all(
        n.startswith("swipe-macro") for n in sessions(search("--like", found[0], "--most", "3"))
    )


def named_by_label(recording):
    return dataclasses.replace(recording, session=f"{recording.label}/{recording.session}")


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_real_detectors_avatars_are_searched_and_exported(
    rig, settings, database, search, tmp_path
):
    avatars = rig.settings = settings.for_lane(Lane.POSITIONS)
    bot = arena.BOTS[0]
    scorer, played = load_scorer(avatars), list(arena.simulate(8, 3, [HUMAN, bot]))
    bots = sorted(each.session for each in played if each.label == bot)
    with Publisher(avatars, scorer) as publisher:
        publisher.publish_reference(list(arena.simulate(12, 1, [HUMAN])))
        with rig.worker(scorer) as worker, PositionProducer(avatars) as sender:
            for recording in played:
                sender.send_recording(recording)
            sender.flush()
            rig.settle(worker)
        publisher.publish_pattern("our-bot", [e.points for e in arena.simulate(3, 2, [bot])])
    catch_up(settings, database)

    assert sorted(sessions(search("our-bot", "--lane", "positions", "--raise"))) == bots
    raised = [each for each in rig.alerts() if each.pattern == "our-bot"]
    assert sorted(each.session for each in raised) == bots
    assert all(each.evidence["reasons"] and each.evidence["trajectory"]["z"] for each in raised)
    assert sessions(search("--like", bots[0], "--lane", "positions", "--most", "1"))[0] in bots[1:]

    main(
        ["export", str(file := tmp_path / "a.parquet"), *rig.flags, "--database", settings.database]
    )
    exported = {each.session: each.points for each in read_recordings(file)}
    assert exported.keys() == {each.session for each in played}
    for each in played:
        path, kept = (
            np.column_stack([p[axis] for axis in "xyz"])
            for p in (each.points, exported[each.session])
        )
        assert len(kept) >= 100
        apart = KDTree(path).query(kept)[0]  # The trail is resampled, so some lie between points.
        assert np.quantile(apart, 0.9) < 0.01 * np.ptp(path, axis=0).max()
