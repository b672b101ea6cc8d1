"""`make chaos`."""

import shutil
import signal
import sys
from pathlib import Path

from cyclopts import run

from detector.errors import TapwatchError
from replay.chaos.run import run_chaos
from replay.harness.broker import LocalCluster
from streams.lanes import Lane

FOLDER = Path("build/chaos")


def chaos(
    *, faults: int = 34, seed: int = 0, lane: Lane = Lane.TOUCHES, protection: bool = True
) -> None:
    """Run three workers, an indexer and three brokers through faults, and check all their output.

    Parameters
    ----------
    faults
        How many. There are 17 kinds, or 16 without PostgreSQL.
    seed
        Fixes the traffic and the order of the faults, though not their timing.
    lane
        Which kind of input to send.
    protection
        Without it workers write with no transactions, and the run should fail.
    """
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("chaos: stopped"))  # Leave no process behind.
    shutil.rmtree(FOLDER, ignore_errors=True)
    try:
        with LocalCluster(FOLDER / "kafka") as kafka:
            tally = run_chaos(kafka, FOLDER, faults, seed, protection, lane)
    except TapwatchError as error:
        sys.exit(f"chaos: {error}")
    for kind, examples in tally.faults.items():
        for example in examples[:10]:
            print(f"{kind}: {example}")
    print("Checked:", ", ".join(f"{kind} {count:,}" for kind, count in tally.checked.items()))
    print(f"Logs are in {FOLDER}")
    print("{} faults, {} lost, {} duplicated, {} wrong".format(faults, *tally.counts))
    sys.exit(any(tally.counts) or not tally.checked["alert"])


if __name__ == "__main__":
    run(chaos)
