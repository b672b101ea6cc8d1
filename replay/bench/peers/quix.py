"""A Quix Streams application: exactly once, with the worker's checkpoint interval."""

from collections.abc import Callable
from typing import Any

from quixstreams import Application

from replay.bench.peers.shared import Arguments, Meter


def run(build: Callable[[Any, Any], object]) -> None:
    """`build` is given the application, and the dataframe of touches."""
    meter = Meter(given := Arguments.given())
    app = Application(
        given.broker,
        consumer_group=given.group,
        state_dir=given.folder,
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        commit_interval=given.commit_seconds,
    )

    def count(value: dict[str, Any]) -> None:
        if meter.count(len(value.get("points", [value]))):
            app.stop()  # It finishes this message, and commits.

    build(app, app.dataframe(app.topic(given.topic, key_deserializer="str")).update(count))
    app.run()
    meter.report()
