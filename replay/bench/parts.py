"""The parts of the benchmark. Each adds its figures to those of `bench.json`."""

import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from replay.bench import history, pacing, pages, ranking, recordings, scale, throughput, timings
from replay.bench.deployment import Deployment
from replay.bench.workloads import workload

SLOW_PEERS = {
    ("quix_same_model", "A"): 56,
    ("quix_same_model", "B"): 400,
    ("quix_same_model", "C"): 168,
    ("plain_faust", "A"): 14,
}
"""How many sessions each slow peer is given. The whole workload would take it hours."""
REAL_TIME_SESSIONS, ENCODED_SESSIONS = 2000, 400


@dataclass(frozen=True)
class Bench:
    broker: str
    folder: Path
    figures: dict[str, Any]

    def throughput(self) -> None:
        rates = {name: self._rates(name) for name in "ABC"}
        rates["B"]["encoder"] = throughput.encoder_limit(workload("B", ENCODED_SESSIONS))
        ours = {name: rates[name]["tapwatch"] for name in rates}
        self.figures.update(
            points_per_cpu_second=rates,
            vs_quix_no_model=ours["A"] / rates["A"]["quix_no_model"],
            vs_quix_same_model=min(ours[name] / rates[name]["quix_same_model"] for name in rates),
            vs_plain_faust=ours["A"] / rates["A"]["plain_faust"],
            share_of_encoder_limit=ours["B"] / rates["B"]["encoder"],
        )

    def positions(self) -> None:
        self.figures["positions_per_cpu_second"] = self._rates("positions")["tapwatch"]

    def latency(self) -> None:
        """Full load is what `throughput` last measured."""
        if "points_per_cpu_second" not in self.figures:
            self.throughput()
        rates, runs = self.figures["points_per_cpu_second"], {}
        for name in "AB":
            half = rates[name]["tapwatch"] / 2
            runs[name] = pacing.latency(self.broker, workload(name), half, self.folder)
        self.figures.update(
            latency=runs,
            alert_p99_ms=max(run["p99_ms"] for run in runs.values()),
            reload_ms=max(run["reload_ms"] for run in runs.values()),
        )

    def changelog(self) -> None:
        some = workload("C", REAL_TIME_SESSIONS)
        self.figures["changelog_share"] = pacing.changelog_share(self.broker, some, self.folder)

    def workers(self) -> None:
        load = workload("B")
        one, two = (throughput.shared_by(n, self.broker, load, self.folder) for n in (1, 2))
        self.figures["two_worker_overhead"] = one / two - 1

    def scale(self) -> None:
        self.figures.update(scale.scale(self.broker, self.folder))

    def recordings(self) -> None:
        self.figures.update(recordings.lookups(self.folder))
        self.figures["recording_chance"] = recordings.chance(self.folder)

    def history(self) -> None:
        self.figures.update(history.history(self.broker, self.folder))

    def cases(self) -> None:
        week = ranking.week()
        self.figures.update(
            {key: week.pop(key) for key in ("top_precision", "honest_high_per_10k")}
        )
        self.figures["week"] = week
        if data := os.environ.get("TAPWATCH_DATA"):
            self.figures["real_cases"] = ranking.real_players(Path(data))

    def pages(self) -> None:
        self.figures["pages_ms"] = pages.page_times(self.broker, self.folder)
        self.figures["page_ms"] = max(ms for ms, _ in self.figures["pages_ms"].values())

    def chores(self) -> None:
        self.figures["help_s"] = timings.help_seconds()
        self.figures["chores_s"] = timings.commands(self.broker, self.folder)

    def learning(self) -> None:
        self.figures["learning_s"] = timings.learning(self.folder)

    def _rates(self, name: str) -> dict[str, float]:
        whole = workload(name)
        with closing(Deployment(self.broker, whole)) as game:
            game.fill(whole)
            rates = {"tapwatch": throughput.tapwatch(game, whole, self.folder)}
            if name == "A":
                rates["quix_no_model"] = throughput.peer("quix_no_model", game, whole, self.folder)
        for peer in (peer for peer, on in SLOW_PEERS if on == name):
            some = whole.of(range(SLOW_PEERS[peer, name]))
            with closing(Deployment(self.broker, some)) as game:
                game.fill(some)
                rates[peer] = throughput.peer(peer, game, some, self.folder)
        return rates | {"points_per_player_second": whole.pace}


USUAL = (
    "throughput",
    "positions",
    "latency",
    "changelog",
    "workers",
    "scale",
    "history",
    "recordings",
    "cases",
    "pages",
    "chores",
)
PARTS: dict[str, Callable[[Bench], None]] = {
    name: getattr(Bench, name) for name in (*USUAL, "learning")
}
