"""The wall clock, in the unit of Kafka's timestamps."""

import time


def now() -> int:
    """Milliseconds since the epoch."""
    return int(1000 * time.time())
