"""Brokers and workers as child processes, for the tests, the chaos run and the benchmark."""
