"""Quix Streams that only parses each message and keeps a session's count and latest point."""

from typing import Any

from replay.bench.peers.quix import run


def remember(point: dict[str, Any], state: Any) -> None:
    count, *_ = state.get("session", [0])
    state.set("session", [count + 1, point["t"], point["x"], point["y"]])


if __name__ == "__main__":
    run(lambda _, touches: touches.update(remember, stateful=True))
