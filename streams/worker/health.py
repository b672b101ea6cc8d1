"""Readiness and liveness, and the HTTP listener that serves them beside the metrics."""

import math
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from detector.errors import TapwatchError
from streams.kafka.metadata import Watch
from streams.lanes import Lane

_COMMIT_GRACE_SECONDS = 3
"""A commit that waits says so every second. After this much silence, it is through."""


class Health:
    """One lane's probes. While the cluster is at fault, the lane is live but not ready."""

    def __init__(self, stall_seconds: float) -> None:
        self.waiting_for: str | None = "the broker"
        """What keeps the lane from being ready, the state of the cluster aside."""
        self.stalled_since: float | None = None
        """The monotonic time since which progress has been due, or None if there is no work."""
        self.watch: Watch | None = None
        self._stall_seconds, self._commit_waited_at = stall_seconds, -math.inf

    def commit_waits(self) -> None:
        """Note that a commit is waiting for the broker, as when too few replicas are in sync."""
        self._commit_waited_at = time.monotonic()

    def why_not_ready(self) -> str | None:
        committing = time.monotonic() - self._commit_waited_at < _COMMIT_GRACE_SECONDS
        trouble = self.watch.trouble if self.watch else None
        return trouble or ("the broker to commit" if committing else self.waiting_for)

    def reaches_broker(self) -> bool:
        return self.watch is not None and self.watch.reachable

    def stalled_seconds(self) -> float:
        """How long work has been due and none done, since the cluster was last at fault."""
        if (since := self.stalled_since) is None:
            return 0
        excused = self.watch.troubled_at if self.watch else since
        excused = max(excused, self._commit_waited_at + _COMMIT_GRACE_SECONDS)
        return max(0, time.monotonic() - max(since, excused))

    def live(self) -> bool:
        return self.stalled_seconds() < self._stall_seconds


class Probes:
    """A worker is ready, or live, when all its lanes are."""

    def __init__(self) -> None:
        self.lanes: dict[Lane, Health] = {}

    def waiting_for(self) -> str:
        causes = ((lane, health.why_not_ready()) for lane, health in self.lanes.items())
        return ", ".join(f"{cause} ({lane})" for lane, cause in causes if cause)

    def ready(self) -> bool:
        return not self.waiting_for()

    def live(self) -> bool:
        return all(health.live() for health in self.lanes.values())


@contextmanager
def serve(host: str, port: int, health: Probes, registry: CollectorRegistry) -> Iterator[int]:
    """Listen until the block ends, and yield the port."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, body = _answer(self.path.partition("?")[0], health, registry)
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE_LATEST)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """Probes would fill the log."""

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        server = Server((host, port), Handler)
    except OSError as error:
        raise TapwatchError(
            f"cannot listen on {host}:{port}: {error.strerror}; choose another --http-port"
        ) from error
    with server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def _answer(path: str, health: Probes, registry: CollectorRegistry) -> tuple[int, bytes]:
    if path == "/metrics":
        return 200, generate_latest(registry)
    if path == "/ready":
        waiting_for = health.waiting_for()
        return (503, f"waiting for {waiting_for}\n".encode()) if waiting_for else (200, b"ready\n")
    if path == "/live":
        return (200, b"live\n") if health.live() else (503, b"there is lag, and no progress\n")
    return 404, b"try /metrics, /ready or /live\n"
