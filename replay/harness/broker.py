"""Apache Kafka on loopback, as a child process. It runs from a clone, after `make kafka-jars`."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Self

from confluent_kafka import KafkaException

from detector.errors import TapwatchError
from replay.harness.process import Process, free_ports
from streams.kafka.clients import new_admin
from streams.settings import Connection

_ROOT = Path(__file__).parents[2]
TOOL = _ROOT / "deploy/kafka/tool"
_START_SECONDS = 180


def why_no_kafka() -> str | None:
    if not (_ROOT / "build/kafka/libs/.fetched").exists():
        return "Apache Kafka has not been fetched; run `make kafka-jars` (needs Java 17+ and Maven)"
    return None if shutil.which("java") else "Apache Kafka needs Java 17+"


class LocalKafka:
    """Runs for the length of a `with` block. Lines in `extra` override its settings."""

    def __init__(self, folder: Path) -> None:
        self.port, self.controller_port, self.spare_port = free_ports(3)
        self.address, self.extra = f"127.0.0.1:{self.port}", ""
        self._folder = folder

    def __enter__(self) -> Self:
        if cause := why_no_kafka():
            raise TapwatchError(cause)
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / "extra.properties").write_text(self.extra)
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()

    def restart(self) -> None:
        """Kill the broker, and start it again on the same data and port."""
        self._process.kill()
        self._start()

    def _start(self) -> None:
        command = (TOOL.with_name("serve"), self._folder, str(self.port), str(self.controller_port))
        self._process = Process(command, self._folder / "log")
        connection = Connection(broker=self.address, security_protocol="plaintext")
        admin = new_admin(connection, on_error=lambda _: None)

        def answers() -> bool:
            with suppress(KafkaException):
                return bool(admin.list_topics(timeout=1).brokers)
            return False

        try:
            self._process.wait_for(answers, 0.1, _START_SECONDS)
        except BaseException:
            self._process.kill()
            raise
