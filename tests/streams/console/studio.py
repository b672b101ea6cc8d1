"""A deployment with a console and no indexer, and what its tests send it."""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import numpy as np

from detector.points import POINT, Action
from streams.base.clock import now
from streams.cases.changes import Subject, decode_change
from streams.console.server import serving
from streams.history.location import open_database
from streams.indexer.loop import catch_up
from tests.streams.history.records import alert
from tests.streams.rig import Rig, eventually

HOSTILE = "<img src=x onerror=alert(1)>\"'{{7*7}}/../?&#\u202e"


def zigzag(seed):
    """One zigzag, again and again, like clockwork. No simulated cheat is like it."""
    rng, steps, strokes = np.random.default_rng(seed), np.arange(5), np.arange(60)
    points = np.zeros((len(strokes), len(steps)), POINT)
    points["t"] = strokes[:, None] * rng.integers(2400, 2500) + steps * 400
    points["x"] = rng.integers(300, 340) + steps * 150
    points["y"] = rng.integers(400, 440) + steps % 2 * 200
    points["action"] = [Action.DOWN, *[Action.MOVE] * 3, Action.UP]
    return points.ravel()


def ask(address, path, form=None, body=None, **headers):
    """The status and the text. `body` is sent as JSON."""
    connection = HTTPConnection(urlsplit(address).netloc, timeout=120)
    kind = "x-www-form-urlencoded" if body is None else "json"
    sent = form and urlencode(form) if body is None else json.dumps(body)
    try:
        headers = {"Content-Type": f"application/{kind}"} | headers
        connection.request("POST" if sent else "GET", path, sent, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


@dataclass
class Studio:
    rig: Rig
    address: str

    def get(self, path, **options):
        return ask(self.address, urlsplit(self.address).path + path, **options)

    def api(self, path, body=None):
        status, text = self.get(f"api/{path}", body=body)
        return status, json.loads(text)

    def put(self, *records):
        self.rig.put(*records)

    def accuse(self, *players, **fields):
        """Give each an alert, and return the last one's case once it has it."""
        self.put(*(alert(f"{each}-1", player=each, time=now(), **fields) for each in players))
        return self.await_case(players[-1])

    def await_case(self, name, kind="player", alerts=1):
        """Once the console has opened it, and has all else that is on the topics too.

        Alerts and summaries come by separate partitions, so a case says nothing of the rest.
        """

        def found():
            status, case = self.api(f"cases/{Subject(kind, name).id}")
            return status == 200 and case["evidence"]["alerts"] >= alerts and case

        eventually(found)
        with open_database(self.rig.settings) as database:
            catch_up(self.rig.settings, database)
        return eventually(found)

    def page_of(self, name, kind="player"):
        return f"{self.address}cases/{Subject(kind, name).id}"

    def changes(self, player):
        found = (decode_change(each.value()) for each in self.rig.read(self.rig.topics.cases))
        return [each for each in found if each.player == player]


@contextmanager
def studio_on(broker, folder):
    rig, url = Rig(broker, folder / "state"), f"sqlite:///{folder}/history.sqlite"
    rig.settings = rig.settings.model_copy(update={"database": url, "author": "first-reviewer"})
    with serving(rig.settings) as address:
        yield Studio(rig, address)
