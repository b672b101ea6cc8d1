"""What Tapwatch remembers of past sessions and alerts. Workers import only `summary`."""
