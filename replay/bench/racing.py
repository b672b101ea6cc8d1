"""The parts of the benchmark that measure the worker."""

from contextlib import closing
from dataclasses import dataclass, field

from detector.points import HUMAN
from replay.bench import pacing, scale, throughput
from replay.bench.deployment import HUMANS, Deployment
from replay.bench.measuring import Measuring
from replay.bench.sending import Batches
from replay.bench.workloads import (
    REAL,
    REAL_UPLOADS,
    SESSIONS,
    Workload,
    real_sessions,
    real_workload,
    workload,
)

QUIX_SESSIONS = {
    ("quix_no_model", "A"): 500,
    ("quix_same_model", "A"): 700,
    ("quix_same_model", "B"): 1400,
    ("quix_same_model", "C"): 700,
}
"""Each slow peer is given only so many sessions: a few seconds' work."""
REAL_TIME_SESSIONS, ENCODED_SESSIONS = 2000, 400
FEW_LIVE, MANY_LIVE, LIVE_POINTS = 10_000, 100_000, 100
RATES = "points_per_cpu_second"
ROUNDS = "A, in rounds"
"""All its sessions end and begin again together. That burst is far above half load."""


@dataclass(frozen=True)
class WorkerParts(Measuring):
    _workloads: dict[str, Workload] = field(default_factory=dict)

    def real(self) -> None:
        if self._has_data("the real workload"):
            self._add(
                {RATES: {REAL: run}, "vs_kafka_streams": run["tapwatch"] / run["kafka_streams"]}
                for run in self._race(REAL)
            )

    def uploads(self) -> None:
        if self._has_data("the real uploads"):
            self._add({RATES: {REAL_UPLOADS: run}} for run in self._race(REAL_UPLOADS))

    def throughput(self) -> None:
        runs = []
        some = self._workload("B").of(range(self._scaled(ENCODED_SESSIONS)))
        for a, b, c in zip(*map(self._race, "ABC"), strict=True):
            b["encoder"] = throughput.encoder_limit(some)
            ratios = {
                "vs_quix_no_model": a["tapwatch"] / a["quix_no_model"],
                "vs_quix_same_model": min(r["tapwatch"] / r["quix_same_model"] for r in (a, b, c)),
                "share_of_encoder_limit": b["tapwatch"] / b["encoder"],
            }
            runs.append({RATES: {"A": a, "B": b, "C": c}, **ratios})
        self._add(runs)

    def positions(self) -> None:
        self._add({"positions_per_cpu_second": run["tapwatch"]} for run in self._race("positions"))

    def latency(self) -> None:
        """Full load is what `real` and `throughput` last measured."""
        names = [REAL] * self._has_data("the real workload's latency") + ["A", "B"]
        steady = [self._latency(name, *self._workload(name).in_laps()) for name in names]
        rounds = self._latency("A", None, self._workload("A").ended())
        self._add(
            {
                "latency": dict(zip(names, run, strict=True)) | {ROUNDS: in_rounds},
                "alert_p99_ms": max(each["p99_ms"] for each in run),
                "reload_ms": max(each["reload_ms"] for each in (*run, in_rounds)),
            }
            for *run, in_rounds in zip(*steady, rounds, strict=True)
        )

    def changelog(self) -> None:
        some = workload("C", self._scaled(REAL_TIME_SESSIONS))
        with self._deployment(some) as game:
            shares = (pacing.changelog_share(game, some, self.folder) for _ in self._each_run)
            self._add({"changelog_share": share} for share in shares)

    def workers(self) -> None:
        batches = Batches(self._workload("B"), rate=1e6)
        with self._deployment(batches.workload) as game:

            def rate(count: int) -> float:
                found, _ = throughput.shared_by(count, game, batches, self.folder)
                game.check(batches.workload, game.alerts())
                return found

            self._add({"two_worker_overhead": rate(1) / rate(2) - 1} for _ in self._each_run)

    def live(self) -> None:
        single, runs = workload("A", self._scaled(SESSIONS["A"]), LIVE_POINTS), []
        with self._deployment(single) as game:
            for sessions in (FEW_LIVE, MANY_LIVE):
                load = Batches(single.of(range(self._scaled(sessions))), rate=1e6)
                runs.append(
                    [throughput.shared_by(1, game, load, self.folder) for _ in self._each_run]
                )
        self._add(
            {"live_rates": [few, many], "live_cost_ratio": few / many, "rss_mb_100k_live": mb}
            for (few, _), (many, mb) in zip(*runs, strict=True)
        )

    def scale(self) -> None:
        uploads = workload("B", self._scaled(SESSIONS["B"]), scale.POINTS)
        uploads, opened = uploads.of(range(self._scaled(scale.ACTIVE))), self._scaled(scale.OPEN)
        with self._deployment(uploads) as game:
            self._add(scale.scale(game, uploads, opened, self.folder) for _ in self._each_run)

    def _latency(self, name: str, first: Workload | None, load: Workload) -> list[dict[str, float]]:
        if name not in self.figures.get(RATES, {}):
            self.real() if name == REAL else self.throughput()
        rate = self.figures[RATES][name]["tapwatch"] / 2
        opening, batches = Batches(first, rate) if first else None, Batches(load, rate)
        with self._deployment(load) as game:
            return [pacing.latency(game, opening, batches, self.folder, n) for n in self._each_run]

    def _workload(self, name: str) -> Workload:
        if name not in self._workloads:
            self._workloads[name] = (
                real_workload(name, self.data, self.size)
                if self.data and name in (REAL, REAL_UPLOADS)
                else workload(name, self._scaled(SESSIONS[name]))
            )
        return self._workloads[name]

    def _deployment(self, load: Workload) -> closing[Deployment]:
        real = real_sessions(self.data) if self.data and load.name in (REAL, REAL_UPLOADS) else []
        humans = [each for each in real if each.label == HUMAN]
        step = 1 + len(humans) // HUMANS[load.lane]
        return closing(Deployment(self.broker, load, humans[::step]))

    def _race(self, name: str) -> list[dict[str, float]]:
        """Each run's rates on a workload, whose topic is filled once."""
        load, ours, rates = self._workload(name), [], {}
        with self._deployment(load) as game:
            game.fill(load)
            for _ in self._each_run:
                ours.append(throughput.tapwatch(game, load, self.folder))
                game.check(load, game.alerts())
            if name != "positions":
                rates["kafka_streams"] = throughput.kafka_streams(
                    game, load, self.folder, self.runs
                )
            for quix in (quix for quix, on in QUIX_SESSIONS if on == name):
                some = load.of(range(self._scaled(QUIX_SESSIONS[quix, name])))
                rates[quix] = throughput.quix(quix, game, some, self.folder, self.runs)
        facts = {"sessions": len(load.sessions), "points": load.points}
        return [
            {"tapwatch": rate, "points_per_player_second": load.pace, **facts}
            | {peer: theirs[run] for peer, theirs in rates.items()}
            for run, rate in enumerate(ours)
        ]
