"""`make chaos`."""

import shutil
import signal
import sys
from pathlib import Path

from cyclopts import run

from detector.errors import TapwatchError
from replay.chaos.run import run_chaos
from replay.harness.broker import LocalKafka
from streams.lanes import Lane

FOLDER = Path("build/chaos")


def chaos(
    *, faults: int = 52, seed: int = 0, lane: Lane = Lane.TOUCHES, protection: bool = True
) -> None:
    """Run three workers on a broker of their own through faults, and check every alert and reject.

    Parameters
    ----------
    faults
        How many. There are 13 kinds.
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
        with LocalKafka(FOLDER / "kafka") as kafka:
            tally = run_chaos(kafka, FOLDER, faults, seed, protection, lane)
    except TapwatchError as error:
        sys.exit(f"chaos: {error}")
    print(f"{tally.alerts:,} alerts and {tally.rejects:,} rejects checked; logs are in {FOLDER}")
    print(f"{faults} faults, {tally.lost} lost, {tally.duplicated} duplicated, {tally.wrong} wrong")
    sys.exit(bool(tally.lost or tally.duplicated or tally.wrong or not tally.alerts))


if __name__ == "__main__":
    run(chaos)
