"""`tapwatch worker` as an operator runs it, watched through its metrics."""

import signal
from collections import Counter
from http.client import HTTPConnection
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from replay.harness.process import TAPWATCH, Process, free_ports
from streams.settings import Settings


class Worker(Process):
    """`tapwatch worker`, with default settings."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        (self._port,), self._lane = free_ports(1), settings.lane
        options = ["--broker", settings.broker, "--prefix", settings.prefix]
        options += ["--state-dir", str(folder), "--http-port", str(self._port)]
        (log := folder.with_suffix(".log")).unlink(missing_ok=True)
        super().__init__([*TAPWATCH, "worker", *options], log)

    def metrics(self) -> Counter[str]:
        """Each metric's total in the lane. Empty while the worker is starting."""
        connection, totals = HTTPConnection("127.0.0.1", self._port, timeout=60), Counter[str]()
        try:
            connection.request("GET", "/metrics")
            text = connection.getresponse().read().decode()
        except ConnectionError:
            return totals
        finally:
            connection.close()
        for family in text_string_to_metric_families(text):
            for sample in family.samples:
                if sample.labels.get("lane", self._lane) == self._lane:
                    totals[sample.name.removeprefix("tapwatch_")] += sample.value  # type: ignore[assignment]
        return totals

    def reach(self, metric: str, least: float, every: float = 0.2) -> Counter[str]:
        """Wait until a metric is this high, and return all of them as they then stood."""
        return self.wait_for(lambda: m if (m := self.metrics())[metric] >= least else None, every)

    def terminate(self) -> None:
        self.send(signal.SIGTERM)

    def stop(self) -> float:
        self.terminate()
        return self.await_stopped()

    def await_stopped(self) -> float:
        """Wait until it has saved everything after `terminate`, and return its CPU time by then."""
        self.wait_for(lambda: '"stopped"' in self.log.read_text()[-500:], 0.02)
        return self.cpu_seconds()
