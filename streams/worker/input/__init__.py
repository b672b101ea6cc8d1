"""Turning the bytes of input messages into points."""
