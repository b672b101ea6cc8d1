"""The figures of `bench.json` as the Markdown tables of docs/performance.md."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from replay.bench.figures import RANGES, with_ranges

Figures = Mapping[str, Any]


class Target(NamedTuple):
    key: str
    what: str
    form: str
    limit: float | None
    at_least: bool = False

    def row(self, value: float) -> tuple[str, ...]:
        if self.limit is None:
            return self.what, f"`{self.key}`", "none", self.form.format(value)
        met = value >= self.limit if self.at_least else value <= self.limit
        target = f"{'at least' if self.at_least else 'at most'} {self.form.format(self.limit)}"
        measured = self.form.format(value) + ("" if met else ", **missed**")
        return self.what, f"`{self.key}`", target, measured


TARGETS = (
    Target("vs_kafka_streams", "Against Kafka Streams with no model, real", "{:.2f}x", 2, True),
    Target("vs_quix_no_model", "Against Quix Streams with no model, on A", "{:.2f}x", 2, True),
    Target("vs_quix_same_model", "Against our detector on Quix, worst of A to C", "{:.2f}x", None),
    Target("share_of_encoder_limit", "Share of the bare encoder's rate, on B", "{:.2f}", None),
    Target("positions_per_cpu_second", "Avatar positions per CPU-second", "{:,.0f}", 1e5, True),
    Target("alert_p99_ms", "Alert p99 at half load, worst steady workload", "{:.0f} ms", 150),
    Target("reload_ms", "Pattern reload under that load, slowest", "{:,.0f} ms", 1000),
    Target("rss_mb_100k_live", "Peak memory, 100,000 live sessions of A", "{:,.0f} MB", 1500),
    Target("live_cost_ratio", "Cost of a point there, against 10,000", "{:.2f}x", 1.3),
    Target("rss_mb_100k", "Peak memory with 100,000 sessions of B", "{:,.0f} MB", 1500),
    Target("rss_mb_million", "The same, with a million open", "{:,.0f} MB", 1500),
    Target("million_cost_ratio", "Cost of a point with a million open", "{:.2f}x", 2),
    Target("changelog_share", "Changelog bytes to input bytes, C in real time", "{:.2f}", 1),
    Target("restart_s", "Scoring again after a restart", "{:.1f} s", 10),
    Target("restart_empty_s", "The same, on an empty disk", "{:.1f} s", 30),
    Target("two_worker_overhead", "CPU per point added by a second worker", "{:.0%}", 0.1),
    Target("indexed_per_s", "Summaries indexed in a second, of a million", "{:,.0f}", 5000, True),
    Target("search_s", "`tapwatch search` over a million sessions", "{:.1f} s", 10),
    Target("search_mb", "Its peak memory", "{:,.0f} MB", 1000),
    Target("recording_lookup_ms", "Finding a recording among a million sessions", "{:.1f} ms", 5),
    Target("top_precision", "Cheats among the top 500 cases, simulated", "{:.1%}", 0.99, True),
    Target("honest_high_per_10k", "Honest players in the high tier, of 10,000", "{:.2f}", 1),
    Target("page_ms", "The console's slowest page, with a million alerts", "{:.0f} ms", 200),
    Target("replay_small_s", "`tapwatch replay` of a small file", "{:.1f} s", 3),
    Target("csv_vs_parquet", "Time to read CSV, against Parquet", "{:.1f}x", 3),
    Target("jsonl_vs_parquet", "Time to read JSON Lines, against Parquet", "{:.1f}x", 3),
    Target("help_s", "`tapwatch --help`", "{:.2f} s", 0.3),
)
_CONTENDERS = {
    "tapwatch": "Tapwatch",
    "kafka_streams": "Kafka Streams, no model",
    "quix_no_model": "Quix Streams, no model",
    "quix_same_model": "Quix Streams, our detector",
    "encoder": "Bare encoder",
    "sessions": "(Sessions open at once)",
    "points": "(Points)",
}
_WORKLOADS = {"real": "Real, one point a message", "real_uploads": "Real, uploads"}
_LATE_MS = 50
"""A sender that left later than this, at the 99th percentile, did not hold the load."""
_HISTORY = (
    ("summary_bytes", "Bytes in a summary", "{:,.0f}"),
    ("history_gb", "The SQLite file", "{:.1f} GB"),
    ("indexed_per_cpu_second", "Summaries indexed per CPU-second", "{:,.0f}"),
    ("indexer_mb", "The indexer's peak memory", "{:,.0f} MB"),
    ("search_cpu_s", "CPU time of a search", "{:.1f} s"),
    ("search_like_s", "`tapwatch search --like`", "{:.1f} s"),
    ("history_load", "The machine's load average", "{:.1f}"),
)
_PLAYERS, _LOAD = 1_000_000, 0.5


def render(figures: Figures) -> str:
    """Only what has been measured."""
    size = figures.get("size", 1)
    notes = [f"These figures include inputs at {size:g} of their size."] if size != 1 else []
    notes += [
        f"**The sender fell behind on {name}.** Its latency is not the worker's alone."
        for name, run in figures.get("latency", {}).items()
        if run["sender_late_ms"] > _LATE_MS
    ]
    return "\n\n".join([*_tables(with_ranges(figures, figures.get(RANGES))), *notes])


def cores(rate: Mapping[str, float], overhead: float) -> float:
    """For a million players at half load, if every worker pays what a second one did."""
    cpu_seconds = _PLAYERS * rate["points_per_player_second"] / rate["tapwatch"]
    return cpu_seconds * (1 + max(overhead, 0)) / _LOAD


def _tables(figures: Figures) -> Iterator[str]:
    targets = [target.row(figures[target.key]) for target in TARGETS if target.key in figures]
    yield _table(("Measure", "Key", "Target", "Measured"), targets)
    if rates := figures.get("points_per_cpu_second"):
        rows = [
            (name, *(f"{rate[key]:,.0f}" if key in rate else "" for rate in rates.values()))
            for key, name in _CONTENDERS.items()
        ]
        yield _table(("Points per CPU-second", *map(_title, rates)), rows)
    rates = {name: rate for name, rate in (rates or {}).items() if name not in _WORKLOADS}
    if rates and (overhead := figures.get("two_worker_overhead")) is not None:
        paces = (f"{rate['points_per_player_second']:.1f}" for rate in rates.values())
        needed = (f"{cores(rate, overhead):,.0f}" for rate in rates.values())
        rows = [("Points a second from each", *paces), ("Cores, at half load", *needed)]
        yield _table(("A million players (a projection)", *map(_title, rates)), rows)
    if runs := figures.get("latency"):
        rows = [
            (
                _title(name),
                f"{run['alerts']:,.0f}",
                *(f"{run[f'{k}_ms']:.0f} ms" for k in ("p50", "p99", "reload", "sender_late")),
            )
            for name, run in runs.items()
        ]
        header = ("At half load", "Alerts timed", "Median", "p99", "Reload", "Sender late, p99")
        yield _table(header, rows)
    if live := figures.get("live_rates"):
        rows = [("Points per CPU-second", *(f"{rate:,.0f}" for rate in live))]
        yield _table(("Live sessions of A", "10,000", "100,000"), rows)
    if "rss_mb_idle" in figures:
        rows = [
            ("Peak memory before any input", f"{figures['rss_mb_idle']:,.0f} MB"),
            ("Points per CPU-second", f"{figures['points_per_cpu_second_100k']:,.0f}"),
        ]
        yield _table(("With 100,000 sessions of B", "Measured"), rows)
    if "indexer_mb" in figures:
        rows = [(what, form.format(figures[key])) for key, what, form in _HISTORY if figures[key]]
        yield _table(("With a million sessions in the history", "Measured"), rows)
    yield from _recordings(figures)
    yield from _cases(figures)
    if reading := figures.get("reading_s"):
        rows = [(name, *(f"{s:.2f} s" for s in own.values())) for name, own in reading.items()]
        yield _table(("Reading a million rows", "Parquet", "CSV", "JSON Lines"), rows)
    for key, first in (("chores_s", "Task, 100 sessions"), ("learning_s", "Task")):
        if seconds := figures.get(key):
            rows = [(name, *(f"{each:.2f} s" for each in pair)) for name, pair in seconds.items()]
            yield _table((first, "Time", "Ten times as large"), rows)


def _recordings(figures: Figures) -> Iterator[str]:
    if "recording_chance" not in figures:
        return
    measured = [
        ("A lookup's CPU time, mean", f"{figures['recording_lookup_cpu_ms']:.1f} ms"),
        ("A lookup, p99", f"{figures['recording_lookup_p99_ms']:.1f} ms"),
        (
            "Sessions looked up and indexed in a second",
            f"{figures['recordings_indexed_per_s']:.0f}",
        ),
        ("Jittered copies found", f"{figures['recording_copies_found']:.1%}"),
        ("New sessions matched", f"{figures['recording_false_matches']:.0f}"),
    ]
    yield _table(("With a million sessions' recordings indexed", "Measured"), measured)
    rows = [
        (
            f"{row['sessions']:,}" + ("" if "highest" in row else " (a projection)"),
            f"{row['decile']:.1f}",
            f"{row['highest']:.1f}" if "highest" in row else "",
            f"{row['flagged']:.0e}",
            f"{row['found']:.0%}" if "found" in row else "",
        )
        for row in figures["recording_chance"]
    ]
    header = (
        "Honest sessions indexed",
        "Upper decile",
        "Highest",
        "Share past the bar, by the tail",
        "Jittered copies found",
    )
    yield _table(header, rows)


def _cases(figures: Figures) -> Iterator[str]:
    if weeks := figures.get("weeks"):
        rows = [
            (key.replace("_", " ").capitalize(), *(f"{each:.3g}" for each in spread))
            for key, spread in weeks.items()
        ]
        yield _table(("Simulated weeks of 100,000 players", "Mean", "Least", "Most"), rows)
    if real := figures.get("real_cases"):
        names = (key.replace("_", " ").capitalize() for key in real["whole"])
        kinds = ((kind, *(f"{round(v, 1):,}" for v in row.values())) for kind, row in real.items())
        yield _table(("Real honest players' sessions", *names), kinds)
    if times := figures.get("pages_ms"):
        pages = [(name, *(f"{ms:.0f} ms" for ms in pair)) for name, pair in times.items()]
        yield _table(("A page, simulated", "100,000 alerts", "A million"), pages)
    if costs := figures.get("reviews"):
        commands = [
            (f"`{name}`", f"{small['s']:.1f} s", f"{large['s']:.1f} s", f"{large['mb']:,.0f} MB")
            for name, (small, large) in costs.items()
        ]
        header = ("A command, simulated", "10,000 sessions", "100,000", "Peak memory there")
        yield _table(header, commands)


def _title(workload: str) -> str:
    return _WORKLOADS.get(workload, f"Simulated {workload}")


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *rest = (f"| {' | '.join(row)} |" for row in (header, *rows))
    return "\n".join([first, "|---" * len(header) + "|", *rest])
