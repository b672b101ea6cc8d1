"""Simulated and generated play."""
