"""A whole deployment on Apache Kafka, whose database can be lost, backed up and restored."""

import json
import sqlite3
import time
from contextlib import ExitStack, closing

from streams.base.clock import now
from streams.cases.changes import Subject, decode_change
from streams.cases.endpoints import endpoints
from streams.cases.webhooks import Sender
from streams.cli import main
from streams.console.access import TokenAccess
from streams.console.server import create_app
from streams.console.state import ConsoleState
from streams.curation import erasure
from streams.curation.editor import Editor, Options
from streams.indexer.background import BackgroundIndexer
from streams.messages import decode_alert
from streams.settings import TeamSettings
from tests.streams.cases.receiver import NEW
from tests.streams.fakes import touches
from tests.streams.history.records import alert

FORCED = Options("a test", force=True)
_OWN_PAGE = {"Origin": "http://localhost"}


class Game:
    """Its worker adds up x. `heavy` flags a total over 100, and an end adds 10."""

    def __init__(self, rig, worker, publisher, receiver, folder, capsys):
        self.rig, self.worker, self.publisher, self.receiver = rig, worker, publisher, receiver
        self.webhook_is_up, self.put, self._capsys = True, rig.put, capsys
        self._file, self._backup = folder / "history.sqlite", folder / "backup.sqlite"
        self._services, self._ahead = ExitStack(), 0

    def start(self):
        settings, enter = self.rig.settings, self._services.enter_context
        self.indexer = enter(BackgroundIndexer(settings))
        self.indexer.drain()
        self.state, access = enter(ConsoleState.open(settings)), TokenAccess("reviewer")
        self._client, self._root = create_app(self.state, access).test_client(), access.root
        (endpoint,) = endpoints(TeamSettings(webhook_url=self.receiver.url, webhook_secret=NEW))
        sender = Sender(settings, self.state.database, endpoint, lambda: time.time() + self._ahead)
        self._sender = enter(closing(sender))

    def stop(self):
        self._services.close()

    def back_up(self):
        with (
            closing(sqlite3.connect(self._file)) as db,
            closing(sqlite3.connect(self._backup)) as to,
        ):
            db.backup(to)

    def restore(self):
        """Go back to the backup, or to no database at all if there is none."""
        self.lose_database(self._backup.read_bytes() if self._backup.exists() else None)

    def lose_database(self, contents=None):
        self.stop()
        for each in self._file.parent.glob(f"{self._file.name}*"):
            each.unlink()
        if contents:
            self._file.write_bytes(contents)
        self.start()

    def play(self, session, total, **fields):
        """Once the worker has every change so far, which it shows by taking up one more."""
        version = self.publisher.publish_pattern("marker", [touches(10**6)], force=True)
        watcher = self.worker.watcher
        self.worker.wait_until(lambda: watcher.versions.get("marker") == version, "the marker")
        self.rig.touch(session, total, **fields)
        self.rig.settle(self.worker)

    def hold(self, session, player, segment):
        held = alert(session, player=player, segment=segment, shadow="drift", time=now())
        self.put(held)

    def run(self, *words):
        """Return a command's output."""
        main([*words, *self.rig.flags])
        return self._capsys.readouterr().out

    def forget(self, player):
        erasure.forget([Editor(self.publisher)], player, FORCED)

    def decide(self, verb, name, kind="player"):
        case = self.case(name, kind)
        asked = {"action": verb, "cases": {case["case"]: case["revision"]}, "reason": "a note"}
        answer = self._client.post(f"{self._root}/api/cases", json=asked)
        assert answer.status_code == 200, answer.text

    def settle(self):
        """Wait for the indexer, and attempt every delivery that is waiting."""
        self.state.ledger.catch_up()
        self.indexer.drain()
        self.state.ledger.catch_up()
        self._ahead += 200_000
        self.receiver.answers[:] = [] if self.webhook_is_up else [(503, {})]
        before = len(self.receiver.received)
        while self._sender.send_next():
            pass
        if not self.webhook_is_up:
            del self.receiver.received[before:]

    def page(self, path):
        answer = self._client.get(f"{self._root}/{path}")
        assert answer.status_code == 200, answer.text
        return answer.text

    def post(self, path, **form):
        answer = self._client.post(f"{self._root}/{path}", data=form, headers=_OWN_PAGE)
        assert answer.status_code == 200, answer.text
        return answer.json

    def api(self, path):
        return json.loads(self.page(f"api/{path}"))

    def case(self, name, kind="player"):
        return self.api(f"cases/{Subject(kind, name).id}")

    def records(self):
        """Of the alert topic, and then of the shadow topic."""
        topics = self.rig.topics.alerts, self.rig.topics.shadow
        return [decode_alert(each.value()) for name in topics for each in self.rig.read(name)]

    def alert_of(self, session):
        return next(each for each in self.rig.alerts() if each.session == session)

    def accused(self):
        """The sessions that a consumer who follows the manual holds to be accused."""
        latest = {each.id: each for each in self.rig.alerts()}
        return {each.session for each in latest.values() if each.kind == "alert"}

    def changes(self):
        return [decode_change(each.value()) for each in self.rig.read(self.rig.topics.cases)]

    def delivered(self):
        return [
            decode_change(json.dumps(json.loads(body)["data"]))
            for *_, body in self.receiver.received
        ]
