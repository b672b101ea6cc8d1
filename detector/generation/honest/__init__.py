"""Hands, engines and devices that make honest play look unusual. None of them is a cheat."""
