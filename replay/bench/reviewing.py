"""A reviewer's commands, on a simulated deployment and again when it has grown tenfold."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from detector.recording.log import Log
from replay.bench.commands import run_command
from replay.bench.deployment import PATTERNS, Deployment
from replay.bench.history import summarise
from replay.bench.workloads import Workload, workload
from streams.base.clock import now
from streams.history.database import sqlite_url
from streams.history.location import open_database
from streams.history.summary import SessionSummary, encode_summary
from streams.indexer.loop import catch_up
from streams.kafka.topics import DAY_MS
from streams.lanes import Lane
from streams.messages import Alert
from streams.patterns.publisher import Publisher
from streams.reader import read_alert

SESSIONS = 10_000
"""In the small deployment. One in seven is a cheat."""
_ORIGINALS, _FARM_EVERY, _OF_A_PLAYER, _INPUT_SHARE = 700, 50, 3, 10
_SPAN = 6 * DAY_MS
_PATTERN = PATTERNS[Lane.TOUCHES][0]

Costs = dict[str, list[dict[str, float]]]
"""By command: its time, CPU time and memory at each size."""


def reviews(broker: str, folder: Path, sessions: int = SESSIONS, runs: int = 1) -> list[Costs]:
    load = workload("C", min(_ORIGINALS, sessions)).ended()
    found: list[Costs] = [defaultdict(list) for _ in range(runs)]
    url = sqlite_url(folder / "reviews.sqlite")
    with closing(Deployment(broker, load)) as game:
        with Publisher(game.settings, game.scorer) as publisher:  # A version to roll back.
            publisher.publish_pattern(_PATTERN, game.examples(_PATTERN, 1), force=True)
        studio = _Studio(game, load, folder, 10 * sessions)
        flags = ("--broker", broker, "--prefix", game.settings.prefix, "--database", url)
        for size in (sessions, 10 * sessions):
            alerts = studio.grow(size)
            connection = game.settings.model_copy(update={"database": url})
            with open_database(connection) as database:
                catch_up(connection, database)
            for costs in found:
                for name, arguments in _commands(alerts, folder, studio.latest).items():
                    ran = run_command(folder, *arguments, *flags)
                    costs[name].append(
                        {"s": ran.seconds, "cpu_s": ran.cpu_seconds, "mb": ran.peak_mb}
                    )
    return found


def _commands(alerts: Iterator[Alert], folder: Path, latest: int) -> dict[str, list[str]]:
    """Each command that changes something takes an alert of its own."""
    example, mistaken, decided, forgotten = (next(alerts) for _ in range(4))
    since, reason = f"{(now() - latest) // 60_000 + 60}m", ("--reason", "a benchmark")
    return {
        "search PATTERN": ["search", _PATTERN],
        "search --like": ["search", "--like", example.session],
        "export": ["export", str(folder / "export.parquet")],
        "patterns add --session": [
            "patterns",
            "add",
            "new",
            "--session",
            example.session,
            "--dry-run",
        ],
        "patterns rollback --dry-run": ["patterns", "rollback", _PATTERN, "--dry-run"],
        "reference --live": ["reference", "--live", "--dry-run"],
        "discover": ["discover"],
        "cases list": ["cases", "list"],
        "farms": ["farms"],
        "alerts --since, an hour": ["alerts", "--since", since],
        "players --since, an hour": ["players", "--since", since],
        "players": ["players"],
        "case": ["case", example.player or ""],
        "wrong": ["wrong", mistaken.id, *reason],
        "cases decide": ["cases", "decide", decided.player or "", "cleared", *reason],
        "forget": ["forget", forgotten.player or "", "--force", *reason],
    }


class _Studio:
    """Copies a real worker's summaries and alerts under new names, in the order of their times."""

    def __init__(self, game: Deployment, load: Workload, folder: Path, most: int) -> None:
        self._game, self._load, self._most, self._size = game, load, most, 0
        self._summaries, self._alerts = summarise(game, load, folder), defaultdict(list)
        for alert in map(read_alert, game.read(game.settings.topics.alerts)):
            self._alerts[alert.session].append(alert)
        game.reset(keep_input=False)
        self._began = self.latest = now() - _SPAN

    def grow(self, size: int) -> Iterator[Alert]:
        """Returns the new alerts of `_PATTERN`, the latest first, each of another player."""
        game, topics = self._game, self._game.settings.topics
        latest: dict[str | None, Alert] = {}
        game.fill(self._load.of(range(self._size // _INPUT_SHARE, size // _INPUT_SHARE)))
        with game.producer() as producer:
            for number in range(self._size, size):
                summary, alerts = self._copy(number)
                while len(producer) > 20_000:
                    producer.poll(0.05)
                stamp, key = summary.time, summary.key
                producer.produce(topics.sessions, encode_summary(summary), key, timestamp=stamp)
                for alert in alerts:
                    producer.produce(
                        topics.alerts, msgspec.json.encode(alert), key, timestamp=stamp
                    )
                latest |= {each.player: each for each in alerts if each.pattern == _PATTERN}
        self._size, self.latest = size, stamp
        return reversed(latest.values())

    def _copy(self, number: int) -> tuple[SessionSummary, list[Alert]]:
        """Only the sessions of farms keep their strokes, which spares the indexer minutes."""
        rounds, place = divmod(number, len(self._summaries))
        original, session = self._summaries[place], f"session-{number}"
        at = self._began + _SPAN * number // self._most
        shared = {"player": f"player-{rounds // _OF_A_PLAYER}-{place}", "time": at}
        strokes = b"" if place % _FARM_EVERY else _played_back(original.strokes, number)
        alerts = [
            replace(each, id=f"{number:016x}{each.id[16:]}", session=session, **shared)
            for each in self._alerts[original.session]
        ]
        own = {"key": session.encode(), "started": at - 60_000, "strokes": strokes}
        return replace(original, **own, **shared), alerts


def _played_back(log: bytes, seed: int) -> bytes:
    """The same strokes at other times. At the very same times they would be one upload."""
    strokes = Log.from_bytes(log).strokes.copy()
    strokes["stamp"] = np.random.default_rng(seed).integers(256, size=len(strokes))
    return Log(strokes).to_bytes()
