"""How long the console's pages take with a million alerts stored."""

import secrets
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import msgspec
import sqlalchemy as sa
from msgspec.structs import replace

from detector import Detector
from detector.errors import TapwatchError
from detector.interface import DEFAULT_BUDGET, Uploads
from detector.points import HUMAN
from replay.data import simulator
from streams.base.clock import now
from streams.cases import activity, tables
from streams.cases.changes import Figures, Subject
from streams.cases.pages import encode_cursor
from streams.cases.store import figure_columns
from streams.cases.strength import tier_of
from streams.console.access import TokenAccess
from streams.console.server import create_app
from streams.console.state import ConsoleState
from streams.history import tables as history
from streams.history.database import Database, chunks, sqlite_url, take_ids
from streams.history.location import open_database
from streams.history.store import store
from streams.history.summary import SessionSummary
from streams.kafka.topics import prepare_topics
from streams.lanes import Lane
from streams.messages import Alert
from streams.patterns.records import player_hash
from streams.patterns.scorers import load_scorer
from streams.settings import Connection

ALERTS, _PER_PLAYER, _WHOLE, _TRIES = 1_000_000, 5, 500, 5
_PATTERNS = ("tap-macro", "swipe-macro", "auto-clicker", "anomaly", "recording")
_SPAN = 28 * activity.DAY


def page_times(broker: str, folder: Path, alerts: int, runs: int) -> list[dict[str, float]]:
    """Each page's median time in milliseconds, from request to last byte, on SQLite.

    The alerts belong to a fifth as many cases, half of them open. Only the latest hold a
    trajectory, as a million would fill tens of gigabytes; a page reads just its own rows' evidence.
    """
    prefix = f"bench-{secrets.token_hex(4)}"
    url = sqlite_url(folder / f"{prefix}.sqlite")
    connection = Connection(broker=broker, prefix=prefix, database=url)
    prepare_topics(connection, 1)
    with open_database(connection) as database:
        _fill(connection, database, alerts, end := now())
    case, middle = Subject("player", "player-0").id, end - _SPAN // 2
    paths = {
        "Queue": "/",
        "Queue, a deep page": f"/?cursor={encode_cursor(True, [0.5, ''])}",
        "Queue, a filter that few pass": "/?pattern=rare&assignee=me",
        "Queue, a search": "/?q=player-12*&state=any",
        "Decided cases, a filter that few pass": "/?state=cleared&pattern=rare",
        "A case": f"/cases/{case}",
        "Overview": "/overview",
        "Alerts": "/alerts",
        "Alerts, a deep page": f"/alerts?cursor={encode_cursor(True, [middle, 0])}",
        "Alerts, a rare pattern": "/alerts?pattern=rare",
        "Alerts, a filter that none pass": "/alerts?lane=positions&status=retracted",
        "Alerts, a player": "/alerts?q=Player-77+",
        "Alerts, a segment": "/alerts?q=build-3",
        "An alert": "/alerts/alert-0",
        "Players": "/players",
        "A player": "/player?name=player-0",
        "Clusters": "/clusters",
        "Farms": "/farms",
        "Patterns": "/patterns",
        "The API's cases": "/api/cases",
    }
    with ConsoleState.open(connection) as state:
        for background in (state.dense, state.clusters):  # Their first work is not a page's.
            background.refresh()
        client = create_app(state, access := TokenAccess("bench")).test_client()

        def once(path: str) -> float:
            began = time.perf_counter()
            if (response := client.get(access.root + path)).status_code != 200:
                raise TapwatchError(f"{path} answered {response.status}")
            return 1000 * (time.perf_counter() - began)

        return [
            {name: median(once(path) for _ in range(_TRIES)) for name, path in paths.items()}
            for _ in range(runs)
        ]


def _fill(connection: Connection, database: Database, count: int, end: int) -> None:
    evidence, ordinary = _play(connection, end)
    brief = _alert(0, count, end, {"reasons": evidence["reasons"]})
    packed = zlib.compress(msgspec.json.encode(brief))
    whole = [_alert(number, count, end, evidence) for number in range(min(_WHOLE, count))]
    columns = [name for name in brief.__struct_fields__ if name in history.alerts.c]
    with database.write() as db:
        rest = zip(take_ids(db, count - len(whole)), range(count - 1, _WHOLE - 1, -1), strict=True)
        for some in chunks(rest, 20_000):
            made = [(key, _alert(number, count, end, {})) for key, number in some]
            rows = [
                {name: getattr(each, name) for name in columns}
                | {"number": key, "lane": each.lane.value, "owner": player_hash(each.player or "")}
                for key, each in made
            ]
            db.execute(sa.insert(history.alerts), rows)
            db.execute(
                sa.insert(history.evidence), [{"number": k, "alert": packed} for k, _ in made]
            )
            activity.record(
                db,
                [
                    (activity.ALERTS + a.pattern, a.time // activity.HOUR * activity.HOUR)
                    for _, a in made
                ],
            )
        store(db, ordinary, whole[::-1])
        for cases in chunks(_cases(count // _PER_PLAYER, end), 20_000):
            db.execute(sa.insert(tables.cases), cases)
            verdicts = [
                {"case_id": each["id"], "pattern": each["patterns"].strip(), "version": 0}
                | {"lane": Lane.TOUCHES.value}
                for each in cases
                if each["state"] != "open"
            ]
            db.execute(sa.insert(tables.verdicts), verdicts)


def _play(connection: Connection, end: int) -> tuple[dict[str, Any], list[SessionSummary]]:
    """A simulated macro's evidence, and the summaries of ordinary sessions."""
    cheats = simulator.simulate("battle", 10, 0, simulator.KNOWN)
    evidence = next(d.evidence for each in Detector().scan(cheats) for d in each.detections)
    scorer, human = load_scorer(connection), next(simulator.simulate("battle", 1, 0, [HUMAN]))
    sessions = scorer.new_sessions()
    slots = [sessions.open()]
    scorer.step(sessions, Uploads.of([human.points], slots, False), {}, DEFAULT_BUDGET)
    (sketch,) = scorer.sketch(sessions, slots)
    usual: dict[str, Any] = dict.fromkeys(SessionSummary.__struct_fields__, 0)
    usual.update(dict.fromkeys(("segment", "device", "unjudged", "pattern")), format=1, alerted=())
    usual.update(lane=Lane.TOUCHES, ended=True, model=scorer.model, strokes=b"")
    usual.update(embedding=sketch.embedding, excerpt=sketch.excerpt)
    first = SessionSummary(**usual | {"events": sessions.summary(slots[0]).events})
    return evidence, [
        replace(first, key=b"ordinary-%d" % n, player=f"ordinary-{n}", time=end - 1000 * n)
        for n in range(5000)
    ]


def _alert(number: int, count: int, end: int, evidence: dict[str, Any]) -> Alert:
    return Alert(
        id=f"alert-{number}",
        session=f"session-{number}",
        player=f"player-{number % (count // _PER_PLAYER)}",
        segment=f"build-{number * 8 // count}",
        pattern=_pattern(number),
        score=10 + 1 / (1 + number),
        threshold=8,
        t=0,
        events=64,
        model="model",
        pattern_version=0,
        reference_version=0,
        evidence=evidence,
        partition=0,
        offset=number,
        time=end - _SPAN * number // count,
    )


def _pattern(number: int) -> str:
    return "rare" if number % 50_000 == 49_998 else _PATTERNS[number % len(_PATTERNS)]


def _cases(count: int, end: int) -> Iterator[dict[str, Any]]:
    for number in range(count):
        name, value = f"player-{number}", 12 * (1 - number / count)
        figures = Figures(strength=value, tier=tier_of(value), patterns=(_pattern(number),))
        row = figure_columns(replace(figures, sessions=5, flagged=5, alerts=5))
        row.update(id=Subject("player", name).id, kind="player", name=name, folded=name)
        row.update(owner=player_hash(name), published=row["figures"], revision=1, settled=1)
        row.update(dict.fromkeys(("opened", "changed"), end - _SPAN * number // count))
        state = ("open", "confirmed", "open", "cleared")[number % 4]
        yield row | {"state": state, "decided": 0, "decided_strength": 0}
