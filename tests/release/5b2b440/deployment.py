"""A deployment that is made to write every kind of record. It runs only on commit 5b2b440."""

# isort: skip_file

import json
import lzma
import os
import sqlite3
import tarfile
import threading
import zlib
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from http.server import HTTPServer
from urllib.parse import urlsplit

import numpy as np

from detector.points import HUMAN, Recording
from replay.data import arena, simulator
from replay.data.farm import farm
from replay.data.playbacks import in_turn
from streams.cases.endpoints import endpoints
from streams.cases.webhooks import Sender
from streams.cli import main
from streams.console.server import serving
from streams.history.opening import open_database
from streams.lanes import Lane
from streams.messages import encode_message
from streams.patterns import records, versions
from streams.patterns.publisher import Publisher
from streams.settings import TeamSettings
from streams.state.folder import store_path
from tests.release import frozen, today
from tests.streams.cases.test_webhooks import NEW, Receiver
from tests.streams.console.studio import ask
from tests.streams.rig import Rig

TOUCHES, POSITIONS = Lane


def recording(name, label, length=45, lane=TOUCHES):
    """A session of `length` events or seconds. Its name is its seed."""
    rng = np.random.default_rng(zlib.crc32(f"{lane}/{name}".encode()))
    if lane is TOUCHES:
        points = simulator.play(label, length, rng).points()
    else:
        points = arena.play(label, length, rng, tick_ms=100)
        for axis in "xyz":  # Quake's resolution, which also keeps the files small.
            points[axis] = np.round(8 * points[axis]) / 8
    points["t"] += 1_619_000_000_000
    return Recording(name, f"player-{name}", label, points)


def several(name, label, count, length=45, lane=TOUCHES):
    return [recording(f"{name}-{number}", label, length, lane) for number in range(count)]


def message(session, end=True, segment="phone"):
    fields = {"player": session.player, "device": session.device, "segment": segment}
    return session.session.encode(), encode_message(session.points, end=end, **fields)


def open_sessions(lane):
    """The input of release 0645a95's open sessions, before its last snapshot and after it."""
    saved = today.decode_state(b"position", frozen.compacted(f"{lane}.changelog")[b"position"])
    sent = frozen.topic(str(lane))
    parts = sent[: saved.snapshot], sent[saved.snapshot :]
    return [[each[:2] for each in part if each[0].startswith(b"open-")] for part in parts]


def run(line, *words):
    main([*line.split(), *words])


class Deployment:
    def __init__(self, broker, folder, scorers):
        self.rig, self.folder, self.scorers = Rig(broker, folder, 1, "release"), folder, scorers
        shared = {"database": f"sqlite:///{folder}/history.sqlite", "author": "operator"}
        for name, value in (
            shared | {"broker": broker, "prefix": self.rig.settings.prefix}
        ).items():
            os.environ[f"TAPWATCH_{name.upper()}"] = value
        own = {"snapshot_seconds": 3600, "session_seconds": 86_400}
        self.settings = self.rig.settings = self.rig.settings.model_copy(update=shared | own)
        author = recording("author", HUMAN, 90)
        copies = farm(author, several("copy", HUMAN, 5), np.random.default_rng(0))
        self.farm = [author, *copies]

    def run(self, into):
        """Return every topic as it was at a crash, and what the API and a webhook were given."""
        self.publish_all()
        run("indexer --once --history-days 36500 --alert-days 36500")
        with self.webhook() as (receiver, deliver):
            with self.workers():
                self.past_play()
            self.review()
            with self.workers():  # They forget with their next fetch, and then take a snapshot.
                for lane in Lane:
                    self.send(lane, open_sessions(lane)[0])
            with self.workers():
                for lane in Lane:
                    self.send(lane, open_sessions(lane)[1])
                run("indexer --once")
                deliver()
                delivered = len(receiver.received)
                run("cases decide player-overturned cleared --reason", "the appeal was upheld")
                run("cases decide player-late confirmed --reason", "it clicks like a clock")
                run("cases note player-late --reason", "it has been told")
                run("indexer --once")
                receiver.answers += [(500, {})] * 10
                deliver()
                shown = self.ask_api()
                self.archive_database(into / "history.sqlite.xz")
                topics = self.read_topics()
                self.archive_stores(into / "stores.tar.xz")
            receiver.answers.clear()
            del receiver.received[delivered:]
            run("cases webhooks --retry")
            deliver()
        sent = [(headers["webhook-id"], json.loads(body)) for _, headers, body in receiver.received]
        later = [(b"copy-3", b'{"points": [], "end": true}'), message(self.farm[5])]
        return {"topics": topics, "later": later, "api": shown, "undelivered": sent[delivered:]}

    def publish(self, name, label, count=4, length=60, lane=TOUCHES, shadow=False, seed=""):
        examples = several(f"example-{name}{seed}", label, count, length, lane)
        with Publisher(self.settings.for_lane(lane), self.scorers[lane]) as publisher:
            draft = publisher.draft(
                name, [e.points for e in examples], [e.player for e in examples]
            )
            publisher.commit(lambda edit: versions.publish(edit, draft, shadow), "simulated")

    def publish_all(self):
        records.CHUNK_BYTES = 100_000  # So that a small reference has several chunks.
        for lane, count, length in ((TOUCHES, 130, 90), (POSITIONS, 40, 150)):
            with Publisher(self.settings.for_lane(lane), self.scorers[lane]) as publisher:
                publisher.publish_reference(several("reference", HUMAN, count, length, lane))
        self.publish("path-bot", "path-bot", 8, 100)
        for bot in arena.BOTS:
            self.publish(bot, bot, 4, 100, POSITIONS)

    def past_play(self):
        clickers = ("confirmed", "overturned", "late", "cleared", "claimed", "forgotten", "excused")
        for player in ("player-exempt", "player-excused", "player-once-exempt"):
            run(f"exempt {player} --days 3660 --reason", "an accessibility device")
        run("exempt player-once-exempt --end --reason", "it was sold")
        self.publish("hasty", "recoil-script")
        self.publish("path-bot", "path-bot", shadow=True, seed="-trial")
        self.restart()
        for number, each in enumerate(several("example-hasty", "recoil-script", 4, 60)):
            name = f"hasty-{number}"
            self.send(TOUCHES, [message(replace(each, session=name, player=f"player-{name}"))])
        run("indexer --once")
        run("patterns remove hasty --force --reason", "it was not checked")
        run("patterns retract hasty 1 --force --reason", "it was not checked")
        self.restart()
        looped = recording("looped", HUMAN, 40)
        ended = [
            *(recording(name, "auto-clicker") for name in clickers),
            *several("honest", HUMAN, 3),
            *several("recoil", "recoil-script", 6, 100),
            recording("short", HUMAN, 8),
            recording("reopened", "tap-macro"),
            recording("wronged", "swipe-macro"),
            replace(recording("nameless", "auto-clicker"), player=None),
            replace(looped, points=in_turn([looped.points] * 3, [900] * 2)),
        ]
        self.send(TOUCHES, map(message, ended))
        for each in self.farm[:4]:
            self.send(TOUCHES, [message(each)])
        # A long upload brings a summary of the open session, whose alert the indexer then holds.
        copy = self.farm[4]
        longer = in_turn([copy.points, recording("filler", HUMAN, 720).points], [900])
        for part in np.array_split(longer, 8):
            self.send(TOUCHES, [message(replace(copy, points=part), end=False)])
        for segment in ("drifted", "farmed"):
            sessions = several(segment, "path-bot", 9, 45)
            self.send(TOUCHES, (message(each, segment=segment) for each in sessions))
        self.send(TOUCHES, [(b"rejected", b"not JSON")])
        avatars = [("walker", HUMAN), ("runner", "waypoint_bot")]
        self.send(POSITIONS, (message(recording(*each, 80, POSITIONS)) for each in avatars))

    def review(self):
        run("indexer --once")
        past = (f"--session=recoil-{number}" for number in range(6))
        run("patterns add recoil-script --force", *past)
        self.publish("recoil-script", "recoil-script")
        run("patterns rollback recoil-script --force --reason", "the first was better")
        wronged = next(each for each in self.rig.alerts() if each.session == "wronged")
        run(f"wrong {wronged.id} --force --reason", "the appeal was upheld")
        for name in ("player-confirmed", "player-overturned", "player-reopened", "farmed"):
            run(f"cases decide {name} confirmed --reason", "it is a program")
        run("cases decide player-copy-0 confirmed --farm --reason", "one recording")
        run("cases decide player-cleared cleared --reason", "a switch that repeats")
        run("cases reopen player-reopened --reason", "it has appealed")
        run("cases claim player-claimed")
        run("cases note player-claimed --reason", "waiting for more sessions")
        run("forget player-forgotten --force --reason", "on request")

    @contextmanager
    def webhook(self):
        with HTTPServer(("127.0.0.1", 0), Receiver) as server, open_database(self.settings) as db:
            server.received, server.answers = [], []
            threading.Thread(target=server.serve_forever, daemon=True).start()
            url = f"http://127.0.0.1:{server.server_port}/"
            sender = Sender(db, *endpoints(TeamSettings(webhook_url=url, webhook_secret=NEW)))
            yield server, lambda: list(iter(sender.send_next, False))
            server.shutdown()

    @contextmanager
    def workers(self):
        with ExitStack() as self.stack:
            self.restart()
            yield

    def restart(self):
        self.stack.close()
        self.running = {}
        for lane in Lane:
            self.rig.settings = self.settings.for_lane(lane)
            worker = self.rig.worker(self.scorers[lane], state_dir=self.folder / lane)
            self.running[lane] = self.stack.enter_context(worker)

    def send(self, lane, keyed):
        self.rig.settings = self.settings.for_lane(lane)
        for key, value in keyed:
            self.rig.send(key, value)
        self.rig.settle(self.running[lane])

    def ask_api(self):
        with serving(self.settings) as address:

            def get(path):
                return json.loads(ask(address, f"{urlsplit(address).path}api/{path}")[1])

            lists = (
                "cases?state=any&limit=500",
                "alerts?status=any&limit=500",
                "farms",
                "precision",
                "webhooks",
            )
            shown = {path: get(path)["items"] for path in lists}
            shown["cases"] = [get(f"cases/{each['case']}") for each in shown.pop(lists[0])]
            return {path.partition("?")[0]: items for path, items in shown.items()}

    def read_topics(self):
        return {
            topic.removeprefix(self.settings.prefix + "."): [
                (each.key(), each.value(), each.timestamp()[1], each.headers() or [])
                for each in self.rig.read(topic)
            ]
            for topic in vars(self.settings.topics).values()
        }

    def archive_database(self, path):
        with closing(sqlite3.connect(self.folder / "history.sqlite")) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        path.write_bytes(lzma.compress((self.folder / "history.sqlite").read_bytes()))

    def archive_stores(self, path):
        def anonymous(member):
            member.uid = member.gid = 0
            member.uname = member.gname = ""
            return None if "/LOG" in member.name else member

        with tarfile.open(path, "w:xz") as archive:
            for lane in Lane:
                settings = self.settings.model_copy(update={"state_dir": self.folder / lane})
                archive.add(store_path(settings.for_lane(lane), 0), lane, filter=anonymous)
