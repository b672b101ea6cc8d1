"""A deployment with a worker, run through its commands."""

import pytest
from confluent_kafka import TopicPartition

from streams.cli import main
from streams.messages import decode_alert, encode_message
from streams.patterns.catalog import read_catalog


class Studio:
    def __init__(self, rig, worker, folder, capsys, indexer=None):
        self.rig, self.worker, self.indexer = rig, worker, indexer
        self._folder, self._capsys = folder, capsys

    def run(self, *words):
        """Return a command's output. An argument of several lines becomes a file."""
        words = list(words)
        for number, word in enumerate(words):
            if "\n" in word:
                (path := self._folder / f"{number}.csv").write_text(word)
                words[number] = str(path)
        main([*words, *self.rig.flags])
        return self._capsys.readouterr().out

    def refuse(self, *words):
        """Return the output and the error of a command that must fail, and must write nothing."""
        before = read_catalog(self.rig.settings).log
        with pytest.raises(SystemExit) as stopped:
            self.run(*words)
        assert read_catalog(self.rig.settings).log == before
        return f"{self._capsys.readouterr().out}{stopped.value}"

    def add(self, name, *xs, options=()):
        return self.run("patterns", "add", name, examples(*xs), *options)

    def until(self, **versions):
        """Wait for the worker to have exactly these, beside `heavy`. `trial_aim` is `trial/aim`."""
        wanted = {"heavy": 0} | {name.replace("_", "/"): each for name, each in versions.items()}
        self.worker.wait_until(lambda: self.worker.watcher.versions == wanted, str(wanted))

    def in_force(self):
        """Wait for the worker to have every change so far, by making one more that it reports."""
        path = "touches/pattern/marker"
        self.add("marker", 10**6, options=["--force"])
        version = read_catalog(self.rig.settings).pointers[path].version
        self.worker.wait_until(lambda: self.worker.watcher.versions.get("marker") == version, path)

    def play(self, session, *xs, **fields):
        self.rig.touch(session, *xs, **{"player": session} | fields)
        self.settle()

    def crowd(self, name, count, x, **fields):
        """Whole sessions `NAME-0` and on, each of a player of its own."""
        for session in (f"{name}-{number}" for number in range(count)):
            self.rig.touch(session, x, **{"player": session, "end": True} | fields)
        self.settle()

    def send(self, recordings, **fields):
        for each in recordings:
            named = {"player": each.player, "end": True} | fields
            self.rig.send(each.session, encode_message(each.points[:3000], **named))
        self.settle()

    def settle(self):
        self.rig.settle(self.worker)
        if self.indexer:
            self.indexer.drain()

    def lose_input(self):
        """As when its retention has passed."""
        ends = [
            TopicPartition(self.rig.topics.touches, *each) for each in enumerate(self.rig.ends())
        ]
        for deleted in self.rig.admin.delete_records(ends).values():
            deleted.result()

    def alerts(self, kind="alert"):
        found = (each for each in self.rig.alerts() if each.kind == kind)
        return sorted((each.session, each.pattern, each.pattern_version) for each in found)

    def accused(self):
        """The sessions with an alert that stands."""
        latest = {each.id: each for each in self.rig.alerts()}
        return {each.session for each in latest.values() if each.kind == "alert"}

    def shadowed(self):
        found = (decode_alert(each.value()) for each in self.rig.read(self.rig.topics.shadow))
        return sorted((e.session, e.pattern, e.shadow) for e in found if e.kind == "alert")

    def id_of(self, session):
        return next(each.id for each in self.rig.alerts() if each.session == session)


def examples(*xs):
    """An example for each x, by the player `p` and that x. The first is the threshold."""
    return "session,player,t,x,y,action\n" + "".join(f"s{x},p{x},1,{x},0,down\n" for x in xs)
