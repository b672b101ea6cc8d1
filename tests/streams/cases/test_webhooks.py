"""Webhooks, sent only to a receiver that each test starts on loopback."""

import json
import time
from contextlib import closing, suppress
from dataclasses import replace

import pytest
from jsonschema import validate
from standardwebhooks import Webhook

from detector.errors import TapwatchError
from streams.base.clock import now
from streams.cases import webhooks
from streams.cases.deliveries import DeliveryQueue
from streams.cases.endpoints import endpoints
from streams.cases.webhooks import Sender, backlogs, retry_now, sending
from streams.commands.asyncapi import documents
from streams.settings import TeamSettings
from tests.streams.cases.receiver import NEW, OLD, Receiver, receiving
from tests.streams.cases.team import flagged
from tests.streams.rig import eventually


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server


class Clocked:
    """A sender whose time is moved by hand."""

    def __init__(self, team, receiver, **settings):
        settings = TeamSettings(webhook_url=receiver.url, webhook_secret=f"{OLD} {NEW}", **settings)
        self._ahead, self._team, self._receiver = 0, team, receiver
        self.sender = Sender(team.rig.settings, team.database, *endpoints(settings), self._clock)

    def _clock(self):
        return time.time() + self._ahead

    def after(self, seconds):
        """What is sent once this much more time has passed."""
        self._ahead, before = self._ahead + seconds, len(self._receiver.received)
        while self.sender.send_next():
            pass
        sent = (json.loads(body) for _, _, body in self._receiver.received[before:])
        return [(each["data"]["player"], each["type"]) for each in sent]

    def backlog(self):
        with self._team.database.read() as db:
            return backlogs(db)[0]


def test_a_failed_delivery_is_retried_with_its_id_and_holds_back_only_its_case(any_team, receiver):
    sender = Clocked(any_team, receiver, webhook_actions="Confirmed, cleared")
    any_team.index(*flagged("p"), *flagged("q"))
    for verb, player in (("confirm", "p"), ("clear", "p"), ("confirm", "q")):
        any_team.act(verb, player)
    receiver.answers += [(500, {}), (204, {}), (307, {"Location": f"{receiver.url}/moved"})]
    assert sender.after(0) == [("p", "case.confirmed"), ("q", "case.confirmed")]
    assert (sender.backlog().waiting, sender.backlog().last_error) == (2, "HTTP 500")
    assert sender.after(6) == [("p", "case.confirmed")]
    assert sender.after(70) == [("p", "case.confirmed"), ("p", "case.cleared")]
    assert (sender.backlog().waiting, sender.backlog().delivered) == (0, 3)

    assert {path for path, _, _ in receiver.received} == {"/a-secret-path"}
    ids = [headers["webhook-id"] for _, headers, _ in receiver.received]
    assert (ids[0] == ids[2] == ids[3], len(set(ids))) == (True, 3)
    assert len({receiver.received[n][1]["webhook-timestamp"] for n in (0, 2, 3)}) == 3
    for _, headers, body in receiver.received:
        for secret in (OLD, NEW):
            data = Webhook(secret).verify(body, headers)["data"]
        validate(data, documents()["cases.schema.json"])


def test_an_endpoint_is_left_alone_as_long_as_it_asks_and_when_it_is_gone(team, receiver):
    team.index(*flagged("before the webhook"))
    sender = Clocked(team, receiver)
    team.index(*flagged("p"), *flagged("q"))
    receiver.answers += [(429, {"Retry-After": "600"}), (410, {})]
    assert [len(sender.after(seconds)) for seconds in (0, 300, 400, 100_000)] == [1, 0, 1, 0]
    assert sender.backlog().disabled
    with team.database.write() as db:
        retry_now(db)
    assert sorted(sender.after(0)) == [("p", "case.opened"), ("q", "case.opened")]


def test_a_receiver_that_answers_line_by_line_is_cut_off_and_the_next_case_is_sent(
    team, receiver, monkeypatch
):
    def line_by_line(handler):
        """No line is late by itself, and in the end it would accept the delivery."""
        with suppress(ConnectionError):
            for line in ["HTTP/1.0 204 No Content", *(f"X-Line: {n}" for n in range(90)), ""]:
                handler.wfile.write(f"{line}\r\n".encode())
                time.sleep(0.2)

    sender = Clocked(team, receiver)
    team.index(*flagged("slow"))
    team.index(*flagged("next"))
    receiver.answers.append(line_by_line)
    with monkeypatch.context() as patch:
        patch.setattr(webhooks, "_DEADLINE_SECONDS", 2)
        assert sender.sender.send_next()
    assert (sender.backlog().waiting, sender.backlog().last_error) == (2, "TimeoutError")
    assert [player for player, _ in sender.after(6)] == ["next", "slow"]


def test_after_a_410_a_new_address_is_sent_the_backlog_at_once(any_team, receiver):
    old = Clocked(any_team, receiver)
    any_team.index(*flagged("p"))
    receiver.answers += [(500, {}), (410, {"Retry-After": "3600"})]
    assert [len(old.after(seconds)) for seconds in (0, 6, 100_000)] == [1, 1, 0]
    with receiving() as moved:
        new = Clocked(any_team, moved)
        assert new.after(0) == [("p", "case.opened")]
    assert (new.backlog().waiting, new.backlog().disabled) == (0, False)


def test_a_410_from_the_old_address_does_not_pause_a_sender_with_the_new_one(team, receiver):
    """Both run for a while as a deployment is replaced."""
    with receiving() as moved:
        old, new = Clocked(team, receiver), Clocked(team, moved)
        team.index(*flagged("p"))
        receiver.answers.append((410, {}))
        assert old.after(0) == new.after(6) == [("p", "case.opened")]
    assert not new.backlog().disabled


def test_a_delivery_that_is_under_way_is_left_to_its_sender_until_the_lease_ends(team, receiver):
    with receiving() as second:
        first, other, meanwhile = Clocked(team, receiver), Clocked(team, second), []

        def let_the_other_try(_):
            meanwhile.extend([other.after(0), other.after(61)])
            return 204, {}

        team.index(*flagged("p"))
        receiver.answers.append(let_the_other_try)
        first.after(0)
    assert meanwhile == [[], [("p", "case.opened")]]


def test_a_sender_logs_an_unexpected_error_and_goes_on(team, receiver, logged, monkeypatch):
    monkeypatch.setattr(webhooks, "_PAUSE_SECONDS", 0)
    (endpoint,) = endpoints(TeamSettings(webhook_url=receiver.url, webhook_secret=NEW))
    faulty = replace(endpoint, payload=lambda change: {"q": "sent"}[change.player])
    with sending(team.rig.settings, team.database, [faulty]):
        team.index(*flagged("p"))
        team.index(*flagged("q"))
        eventually(lambda: receiver.received)
    assert [body for _, _, body in receiver.received] == [b'"sent"']
    assert {each.exc_info[0] for each in logged("webhook sender failed")} == {KeyError}


def test_a_receiver_that_is_down_leaves_a_backlog_that_does_not_show_its_address(team, receiver):
    sender = Clocked(team, receiver)
    team.index(*flagged("p"))
    receiver.RequestHandlerClass = type("Mute", (Receiver,), {"end_headers": lambda _: None})
    for _ in range(12):
        sender.after(100_000)
    assert (sender.backlog().waiting, sender.backlog().last_error) == (1, "ServerDisconnectedError")
    with closing(DeliveryQueue(team.rig.settings, team.database, "webhook")) as queue:
        queue.remove(now())
    with team.database.read() as db:
        assert backlogs(db) == []


def test_in_slack_what_players_and_reviewers_typed_stays_text(team, receiver):
    name = "<!channel> <https://x.invalid|*win*> @here\n:smile:&"
    settings = TeamSettings(slack_url=receiver.url, console_url="https://console.invalid")
    with sending(team.rig.settings, team.database, endpoints(settings)):
        team.index(*flagged(name))
        team.act("claim", name)
        team.act("confirm", name, reason="<@U1> " + "&" * 1900)
        eventually(lambda: len(receiver.received) == 2)
    message = json.loads(receiver.received[1][2])
    headline, *others = (block["text"] for block in message["blocks"])
    assert message["text"] == "A case was confirmed (medium tier)"
    link = f"https://console.invalid/cases/{team.case(name).id}"
    assert headline["text"] == f"*<{link}|{message['text']}>*"
    assert "&lt;!channel&gt;" in others[0]["text"]
    for each in others:
        assert (each["type"], each["emoji"], "<" in each["text"]) == ("plain_text", False, False)
        assert len(each["text"]) <= 3000


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"webhook_secret": "hunter2"}, "webhook_secret: must be whsec_"),
        ({"webhook_secret": None}, "go together"),
        ({"webhook_url": "ban.invalid/hunter2"}, "webhook_url: must be an http"),
        ({"webhook_actions": "confirm"}, "webhook_actions: must be all, or some of opened"),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not(wrong, message):
    usual = {"webhook_url": "https://ban.invalid/", "webhook_secret": NEW}
    with pytest.raises(TapwatchError, match=message) as refusal:
        endpoints(TeamSettings(**usual | wrong))
    assert "hunter2" not in str(refusal.value)
