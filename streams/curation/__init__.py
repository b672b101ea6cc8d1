"""Changing patterns and references, and checking each change. Commands and the console call it."""
