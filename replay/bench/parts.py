"""The parts of the benchmark. Each adds its figures to those of `bench.json`."""

from collections.abc import Callable

from replay.bench import history, pages, ranking, recordings, reviewing, timings
from replay.bench.racing import WorkerParts


class Bench(WorkerParts):
    def recordings(self) -> None:
        size, trials = self._scaled(recordings.SESSIONS), self._scaled(500)
        self._add(recordings.lookups(self.folder, size, trials, self.runs))
        self.figures["recording_chance"] = recordings.chance(self.folder)

    def history(self) -> None:
        size = self._scaled(history.SESSIONS)
        self._add(history.history(self.broker, self.folder, size, self.runs))

    def cases(self) -> None:
        """These figures are not times, and are the same in every run."""
        week = ranking.week()
        self.figures.update({key: week[key] for key in ("top_precision", "honest_high_per_10k")})
        self.figures["weeks"] = ranking.weeks()
        if self._has_data("the real players' cases") and self.data:
            self.figures["real_cases"] = ranking.real_players(self.data)

    def pages(self) -> None:
        sizes = (max(1000, self._scaled(size)) for size in (pages.ALERTS // 10, pages.ALERTS))
        times = [pages.page_times(self.broker, self.folder, size, self.runs) for size in sizes]
        self._add(
            {"pages_ms": {n: [small[n], large[n]] for n in small}, "page_ms": max(large.values())}
            for small, large in zip(*times, strict=True)
        )

    def reviews(self) -> None:
        size = max(1000, self._scaled(reviewing.SESSIONS))
        runs = reviewing.reviews(self.broker, self.folder, size, self.runs)
        self._add({"reviews": run} for run in runs)

    def files(self) -> None:
        self._add(timings.formats(self.data, self.folder, self._scaled(timings.ROWS), self.runs))

    def chores(self) -> None:
        self._add(timings.chores(self.broker, self.folder, self.runs))

    def learning(self) -> None:
        self._add({"learning_s": timings.learning(self.folder)} for _ in self._each_run)


USUAL = (
    *("real", "uploads", "throughput", "latency", "live", "scale", "changelog", "workers"),
    *("positions", "files", "chores", "reviews", "pages", "cases", "recordings", "history"),
)
PARTS: dict[str, Callable[[Bench], None]] = {
    name: getattr(Bench, name) for name in (*USUAL, "learning")
}
