"""A real worker on a thread of the calling program, for replays and tests."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self

from detector.errors import TapwatchError
from streams.observer import Observer
from streams.patterns.heads import AnyScorer
from streams.settings import Settings
from streams.worker.service import Worker


class BackgroundWorker:
    """Runs for the length of a `with` block, which starts once the worker is ready.

    Give it `Settings(broker=..., prefix=..., state_dir=..., http_port=0)`. It creates missing
    topics, and logs through the standard logger `tapwatch`. Leaving the block stops it cleanly,
    and raises whatever it died of. It runs one lane, that of `settings`: for avatars, pass
    `settings.for_lane(Lane.POSITIONS)`.
    """

    def __init__(
        self, settings: Settings, scorer: AnyScorer, observer: Observer | None = None
    ) -> None:
        self.worker = Worker(settings, scorer, observer)
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._run, name="tapwatch-worker", daemon=True)

    def __enter__(self) -> Self:
        with ExitStack() as undo:
            undo.enter_context(self.started())
            self.wait_until(self.worker.health.ready, "the worker to be ready")
            self._running = undo.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._running.__exit__(*failure)

    @contextmanager
    def started(self) -> Iterator[None]:
        """The same block, but it starts at once."""
        self._thread.start()
        try:
            yield
        finally:
            self.worker.stop()
            self._thread.join()
        self.check()

    def check(self) -> None:
        """Raise whatever the worker died of, if it did. Call this in any loop that waits on it."""
        if self._error is not None:
            raise self._error

    def wait_until(self, condition: Callable[[], object], what: str, seconds: float = 120) -> None:
        """Wait for `condition`. Raises the worker's error, or TapwatchError at the deadline."""
        deadline = time.monotonic() + seconds
        while not condition():
            self.check()
            if time.monotonic() > deadline:
                raise TapwatchError(f"waited {seconds:g} s for {what}")
            time.sleep(0.005)

    def _run(self) -> None:
        try:
            self.worker.run()
        except BaseException as error:
            self._error = error
