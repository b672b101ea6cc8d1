"""The worker: it consumes input, judges sessions, and commits alerts with its state."""
