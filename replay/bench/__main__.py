"""`make bench`."""

import json
import shutil
import signal
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, run, validators

from detector.errors import TapwatchError
from replay.bench.parts import PARTS, USUAL, Bench
from replay.bench.tables import render
from replay.harness.broker import LocalKafka
from streams.base.logs import configure_logging


def bench(
    *parts: str,
    runs: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 3,
    size: Annotated[float, Parameter(validator=validators.Number(gt=0))] = 1,
    broker: str | None = None,
    output: Path = Path("build/bench.json"),
) -> None:
    """Measure Tapwatch and its peers, write the figures as JSON, and print them as tables.

    Parameters
    ----------
    parts
        Any of real, uploads, throughput, latency, live, scale, changelog, workers, positions,
        files, chores, reviews, pages, cases, recordings, history and learning; the other parts'
        figures are kept. By default all but learning, afresh.
    runs
        Each figure is the median of this many.
    size
        Scales the inputs, to try the benchmark out. Only figures at 1 answer to the targets.
    output
        The file of figures. The runs' own files lie beside it meanwhile.
    broker
        HOST:PORT of Apache Kafka. By default, a node of its own.
    """
    if unknown := set(parts) - PARTS.keys():
        sys.exit(f"bench: there is no part {min(unknown)!r}; there are {', '.join(PARTS)}")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("bench: stopped"))  # Leave no process behind.
    configure_logging("warning")
    output.parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="bench-", dir=output.parent))
    figures = json.loads(output.read_text()) if parts and output.exists() else {}
    kafka = LocalKafka(folder / "kafka")
    kafka.extra = "log.segment.delete.delay.ms=0"
    figures["size"] = min(size, figures.get("size", size))
    try:
        with nullcontext() if broker else kafka:
            measuring = Bench(broker or kafka.address, folder, figures, runs, size)
            for part in parts or USUAL:
                began = time.monotonic()
                PARTS[part](measuring)
                output.write_text(json.dumps(figures, indent=2) + "\n")
                print(f"{part} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    except TapwatchError as error:
        sys.exit(f"bench: {error}; the logs are in {folder}")
    shutil.rmtree(folder)  # Gigabytes. After a failure it stays, for its logs.
    print(render(figures))


if __name__ == "__main__":
    run(bench)
