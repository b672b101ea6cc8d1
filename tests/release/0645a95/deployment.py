"""A deployment that is made to write every kind of record. It runs only on commit 0645a95."""

# isort: skip_file

import secrets
import tarfile
from contextlib import ExitStack
from dataclasses import replace

from simulated import cut, recording, several

from detector.points import HUMAN
from replay.chaos.audit import read_all
from streams.background import BackgroundWorker
from streams.kafka.clients import new_producer
from streams.kafka.reading import bounds
from streams.kafka.topics import prepare_topics
from streams.lanes import Lane
from streams.messages import encode_message
from streams.observer import Observer
from streams.patterns import records
from streams.patterns.publisher import Publisher
from streams.review import players
from streams.review.archive import Archive
from streams.review.retractions import mark_wrong
from streams.settings import Settings
from streams.state.folder import store_path

TOUCHES, POSITIONS = Lane
SHARES = {"open-early": (0.07, 0.07), "open-marked": (0.07, 0.62)}
"""How much of an open session had been sent at the last snapshot, and at the crash."""
USUAL_SHARES = (0.55, 0.62)


class Watcher(Observer):
    def __init__(self):
        self.offset = -1

    def progress(self, progress):
        self.offset = progress.offsets.get(0, -1)


def publish(publisher, name, label, length, shadow=False, seed=""):
    lane = publisher.connection.lane
    examples = several(lane, f"example-{name}{seed}", label, 4, length)
    draft = publisher.draft(name, [e.points for e in examples], [e.player for e in examples])
    publisher.publish(draft, "simulated examples", shadow)


def publish_all(settings, scorers, trained):
    records.CHUNK_BYTES = 100_000  # So that a small reference has several chunks.
    with Publisher(settings, trained) as publisher:
        publisher.publish_reference(several(TOUCHES, "reference", HUMAN, 40, 90))
    with Publisher(settings, scorers[TOUCHES]) as publisher:
        publisher.publish_reference(several(TOUCHES, "reference", HUMAN, 5, 60), "a first try")
        publisher.publish_reference(several(TOUCHES, "reference", HUMAN, 130, 90), "more players")
        publish(publisher, "path-bot", "path-bot", 45, seed="-first")
        publish(publisher, "path-bot", "path-bot", 60)
        publish(publisher, "recoil-script", "recoil-script", 60)
        publish(publisher, "recoil-script", "recoil-script", 45, shadow=True, seed="-trial")
        publish(publisher, "swiper", "swipe-macro", 45)
        publish(publisher, "retired", "tap-macro", 45)
        for name in ("retired", "tap-macro"):
            publisher.remove_pattern(name, "no longer seen")
        for player in ("player-exempt", "player-once-exempt"):
            players.exempt(publisher, player, players.MOST_DAYS, "an accessibility device")
        players.end_exemption(publisher, "player-once-exempt", "it was sold")
        players.forget_examples(publisher, "player-example-path-bot-3", "on request")
    with Publisher(settings.for_lane(POSITIONS), scorers[POSITIONS]) as publisher:
        publisher.publish_reference(several(POSITIONS, "reference", HUMAN, 40, 150))
        for bot in ("waypoint_bot", "patrol_bot"):
            publish(publisher, bot, bot, 100)


def messages(session, start, stop, end=False, segment="phone"):
    """Keys and values that carry these points of a session, 250 at a time."""
    fields = {"player": session.player, "segment": segment}
    for at in range(start, stop, 250):
        points, last = session.points[at : min(at + 250, stop)], at + 250 >= stop
        yield session.session.encode(), encode_message(points, end=end and last, **fields)


class Deployment:
    def __init__(self, broker, folder, scorers, play):
        self.settings = Settings(
            broker=broker,
            prefix="release-" + secrets.token_hex(4),
            author="operator",
            state_dir=folder,
            http_port=0,
            snapshot_seconds=3600,
            session_seconds=86_400,
        )
        prepare_topics(self.settings, 1)
        self.scorers, self.play, self.producer = scorers, play, new_producer(self.settings)

    def run(self, trained, store):
        """Return every topic as it was at a crash, and the input that was still to come."""
        publish_all(self.settings, self.scorers, trained)
        with ExitStack() as stack:
            self.start(stack)
            self.before_snapshot()
        with Publisher(self.settings, self.scorers[TOUCHES]) as publisher:
            players.forget_state(publisher, "player-forgotten", "on request")
            for finding in Archive().read(self.settings, self.settings.topics.alerts):
                if finding.alert.session == "wronged" and "swipe" in finding.alert.pattern:
                    mark_wrong(publisher, finding, "the appeal was upheld")
        with ExitStack() as stack:
            self.start(stack)
            for lane in Lane:  # A worker forgets with its next fetch, and then takes a snapshot.
                self.send(lane, [(b"open-human", b'{"points": []}')])
        with ExitStack() as stack:
            self.start(stack)
            for lane in Lane:
                self.send(lane, (m for e, a, b in self.cuts(lane) for m in messages(e, a, b)))
            topics = self.read_topics()
            self.archive_stores(store)
        rest = {
            str(lane): [
                message
                for each, _, sent in self.cuts(lane)
                for message in messages(each, sent, len(each.points), end=True)
            ]
            for lane in Lane
        }
        return {"topics": topics, "rest": rest}

    def before_snapshot(self):
        for lane in Lane:
            self.send(lane, (m for e, saved, _ in self.cuts(lane) for m in messages(e, 0, saved)))
        exempt = recording(TOUCHES, "excused", "auto-clicker", 25)
        for each, end, segment in [
            (recording(TOUCHES, "wronged", "swipe-macro", 45), True, "phone"),
            (recording(TOUCHES, "tried", "recoil-script", 45), True, "phone"),
            (replace(exempt, player="player-exempt"), True, "phone"),
            (recording(TOUCHES, "forgotten", HUMAN, 30), False, "phone"),
            *((each, True, "drifted") for each in several(TOUCHES, "burst", "auto-clicker", 7, 25)),
        ]:
            self.send(TOUCHES, messages(each, 0, len(each.points), end, segment))
        self.send(TOUCHES, [(b"rejected", b"not JSON")])

    def cuts(self, lane):
        """Each session, with the points sent by the last snapshot and by the crash."""
        for each in self.play[lane]:
            shares, is_open = SHARES.get(each.session, USUAL_SHARES), "open" in each.session
            yield each, *(cut(each.points, share) if is_open else 0 for share in shares)

    def start(self, stack):
        self.workers = {}
        for lane in Lane:
            settings = self.settings.for_lane(lane)
            settings.state_dir.joinpath(lane).mkdir(exist_ok=True)
            settings = settings.model_copy(update={"state_dir": settings.state_dir / lane})
            worker = BackgroundWorker(settings, self.scorers[lane], watcher := Watcher())
            self.workers[lane] = (stack.enter_context(worker), watcher, settings)

    def send(self, lane, keyed):
        worker, watcher, settings = self.workers[lane]
        for key, value in keyed:
            self.producer.produce(settings.input_topic, value, key)
        self.producer.flush(60)
        end = bounds(settings, settings.input_topic, 0)[1]
        worker.wait_until(lambda: watcher.offset >= end, "the input to be read")

    def read_topics(self):
        return {
            topic.removeprefix(self.settings.prefix + "."): [
                (each.key(), each.value(), each.timestamp()[1], each.headers() or [])
                for each in read_all(self.settings, topic)
            ]
            for topic in vars(self.settings.topics).values()
        }

    def archive_stores(self, path):
        def anonymous(member):
            member.uid = member.gid = 0
            member.uname = member.gname = ""
            return None if "/LOG" in member.name else member

        with tarfile.open(path, "w:xz") as archive:
            for lane, (_, _, settings) in self.workers.items():
                archive.add(store_path(settings, 0), lane, filter=anonymous)
