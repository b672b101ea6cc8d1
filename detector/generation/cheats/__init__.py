"""Cheats generated from real players' own sessions, so that only the cheating differs."""
