"""Structured logs on stderr: readable on a terminal, JSON anywhere else."""

import logging
import sys
import time
from collections import Counter

import structlog
from structlog.typing import EventDict

_QUIET_SECONDS, _REPEATS = 10, 3
_TAKEN = {*vars(logging.makeLogRecord({})), "message", "asctime"} - {"exc_info", "stack_info"}


def _rename_taken(_logger: object, _method: str, fields: EventDict) -> EventDict:
    """`logging` raises an error for a field with a name of its own, so `thread` is `thread_`."""
    return {f"{name}_" if name in _TAKEN else name: value for name, value in fields.items()}


log: structlog.stdlib.BoundLogger = structlog.wrap_logger(
    logging.getLogger("tapwatch"),
    processors=[
        structlog.stdlib.filter_by_level,
        _rename_taken,
        structlog.stdlib.render_to_log_kwargs,
    ],
    wrapper_class=structlog.stdlib.BoundLogger,
)
"""Silent until `configure_logging`, as a library's log should be."""
for _name in ("tapwatch", "librdkafka", "aiokafka", "faust", "mode"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


def configure_logging(level: str) -> None:
    """Libraries stay at warning whatever `level` is: their debug lines hold SASL exchanges."""
    renderers: list[structlog.typing.Processor] = (
        [structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)]
        if sys.stderr.isatty()
        else [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    )
    formatter = structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[
            structlog.stdlib.ExtraAdder(),
            structlog.stdlib.add_log_level,
            structlog.stdlib.add_logger_name,
            structlog.processors.TimeStamper(fmt="iso"),
        ],
        processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *renderers],
    )
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    handler.addFilter(_Repeats())
    logging.captureWarnings(True)
    own = logging.getLevelNamesMapping()[level.upper()]
    logging.basicConfig(handlers=[handler], level=max(own, logging.WARNING), force=True)
    logging.getLogger("tapwatch").setLevel(own)


class _Repeats(logging.Filter):
    """Passes a few lines from each place in a library every ten seconds.

    While a broker is away, each of a worker's clients would write several a second.
    """

    def __init__(self) -> None:
        super().__init__()
        self._counts: Counter[tuple[str, int]] = Counter()
        self._until = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        if (now := time.monotonic()) > self._until:
            self._counts, self._until = Counter(), now + _QUIET_SECONDS
        self._counts[place := (record.name, record.lineno)] += 1
        return record.name == "tapwatch" or self._counts[place] <= _REPEATS


class Throttle:
    """Warns at once of a new reason, then at most every ten seconds, with a count."""

    def __init__(self, event: str) -> None:
        self._event = event
        self._counts: Counter[str] = Counter()
        self._quiet_until: dict[str, float] = {}

    def warn(self, reason: str, **example: object) -> None:
        self._counts[reason] += 1
        if (now := time.monotonic()) >= self._quiet_until.get(reason, 0):
            log.warning(self._event, reason=reason, count=self._counts.pop(reason), **example)
            self._quiet_until[reason] = now + _QUIET_SECONDS
