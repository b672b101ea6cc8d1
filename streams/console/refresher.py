"""Values that a thread keeps up to date, so that no page ever waits for the broker or a model."""

import threading
import time
from collections.abc import Callable
from typing import Generic, Self, TypeVar

from detector.errors import TapwatchError
from streams.base.logs import Throttle, log

T = TypeVar("T")


class Refreshed(Generic[T]):
    """`value` is the last that `make` returned. Its thread runs within a `with` block."""

    def __init__(self, name: str, make: Callable[[], T], seconds: float, first: T) -> None:
        self.value, self.error = first, ""
        self._make, self._seconds, self._made_at = make, seconds, time.monotonic()
        self._making, self._stopping = threading.Lock(), threading.Event()
        self._failed = Throttle(f"{name} not refreshed")
        self._thread = threading.Thread(target=self._run, name=f"tapwatch-{name}", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(60)

    @property
    def age(self) -> float:
        return time.monotonic() - self._made_at

    def refresh(self) -> None:
        with self._making:
            try:
                self.value, self.error, self._made_at = self._make(), "", time.monotonic()
            except TapwatchError as error:
                self.error = str(error)
                self._failed.warn(self.error)
            except Exception as error:  # The pages must say so, and not go on as if all were well.
                before, self.error = self.error, f"{type(error).__name__}: {error}"
                if self.error != before:
                    log.exception("refresh failed", part=self._thread.name)

    def _run(self) -> None:
        while not self._stopping.wait(self._seconds):
            self.refresh()
