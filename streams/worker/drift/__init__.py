"""The drift guard, which keeps a game update from causing a wave of false alerts."""
