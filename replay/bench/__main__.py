"""`make bench`."""

import json
import shutil
import signal
import sys
import time
from contextlib import nullcontext
from pathlib import Path

from cyclopts import run

from detector.errors import TapwatchError
from replay.bench.parts import PARTS, USUAL, Bench
from replay.bench.tables import render
from replay.harness.broker import LocalKafka
from streams.base.logs import configure_logging

FOLDER, FIGURES = Path("build/bench"), Path("build/bench.json")


def bench(*parts: str, broker: str | None = None) -> None:
    """Measure Tapwatch and its peers, write build/bench.json, and print its figures as tables.

    Parameters
    ----------
    parts
        Any of throughput, positions, latency, changelog, workers, scale, history, recordings,
        cases, pages, chores and learning; the other parts' figures are kept. By default all but
        learning, afresh.
    broker
        HOST:PORT of Apache Kafka. By default, a node of its own.
    """
    if unknown := set(parts) - PARTS.keys():
        sys.exit(f"bench: there is no part {min(unknown)!r}; there are {', '.join(PARTS)}")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("bench: stopped"))  # Leave no process behind.
    configure_logging("warning")
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    figures = json.loads(FIGURES.read_text()) if parts and FIGURES.exists() else {}
    kafka = LocalKafka(FOLDER / "kafka")
    kafka.extra = "log.segment.delete.delay.ms=0"
    try:
        with nullcontext() if broker else kafka:
            for part in parts or USUAL:
                began = time.monotonic()
                PARTS[part](Bench(broker or kafka.address, FOLDER, figures))
                FIGURES.write_text(json.dumps(figures, indent=2) + "\n")
                print(f"{part} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    except TapwatchError as error:
        sys.exit(f"bench: {error}")
    shutil.rmtree(FOLDER)  # Gigabytes. After a failure it stays, for its logs.
    print(render(figures))


if __name__ == "__main__":
    run(bench)
