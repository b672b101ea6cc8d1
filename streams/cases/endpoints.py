"""Where webhooks go, and what they say: Standard Webhooks, and Slack's incoming webhooks."""

import base64
import hashlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any, get_args

import msgspec
from pydantic import HttpUrl, SecretStr
from standardwebhooks import Webhook

from detector.errors import TapwatchError
from streams.base.text import printable
from streams.cases.changes import Action, CaseChange
from streams.settings import TeamSettings

_SLACK_CHARACTERS = 500
"""Escaping can make a text five times as long, and a Slack block holds 3,000."""


@dataclass(frozen=True)
class Endpoint:
    """Its address may hold a secret, so only `name` is ever shown or logged."""

    name: str
    url: str = field(repr=False)
    actions: Collection[str]
    payload: Callable[[CaseChange], Any]
    secrets: Sequence[str] = field(default=(), repr=False)

    def request(self, change: CaseChange, now: datetime) -> tuple[bytes, dict[str, str]]:
        """The body and the id are the same at each attempt; the timestamp is the attempt's."""
        body = msgspec.json.encode(self.payload(change))
        message = f"msg_{hashlib.sha256(change.id.encode()).hexdigest()[:32]}"
        headers = {
            "content-type": "application/json",
            "webhook-id": message,
            "webhook-timestamp": str(int(now.timestamp())),
        }
        if self.secrets:
            signatures = (Webhook(each).sign(message, now, body) for each in self.secrets)
            headers["webhook-signature"] = " ".join(signatures)
        return body, headers


def endpoints(settings: TeamSettings) -> list[Endpoint]:
    """Raises TapwatchError, which never repeats an address or a secret."""
    found = []
    if settings.webhook_url and settings.webhook_secret:
        route = _route("webhook", settings.webhook_url, settings.webhook_actions)
        found.append(Endpoint(*route, _standard, _secrets(settings.webhook_secret)))
    if settings.slack_url:
        route = _route("slack", settings.slack_url, settings.slack_actions)
        found.append(Endpoint(*route, partial(_slack, settings.console_url)))
    return found


def _route(name: str, secret: SecretStr, listed: str) -> tuple[str, str, Collection[str]]:
    url, known = secret.get_secret_value().strip(), get_args(Action)
    try:
        HttpUrl(url)
    except ValueError:
        raise TapwatchError(f"setting {name}_url: must be an http or https address") from None
    actions = listed.lower().replace(",", " ").split()
    if not actions or not {*actions} <= {"all", *known}:
        raise TapwatchError(f"setting {name}_actions: must be all, or some of {', '.join(known)}")
    return name, url, known if "all" in actions else actions


def _secrets(setting: SecretStr) -> list[str]:
    """Two of them, with a space between, sign each message while one replaces the other."""
    secrets = setting.get_secret_value().split()
    try:
        keys = [base64.b64decode(each.removeprefix("whsec_"), validate=True) for each in secrets]
    except ValueError:
        keys = []
    if not keys or not all(24 <= len(key) <= 64 for key in keys):
        raise TapwatchError(
            "setting webhook_secret: must be whsec_ and 24 to 64 random bytes in base64, as from"
            " `openssl rand -base64 32`"
        )
    return secrets


def _standard(change: CaseChange) -> dict[str, Any]:
    when = datetime.fromtimestamp(change.time / 1000, UTC)
    return {"type": f"case.{change.action}", "timestamp": when, "data": change}


def _slack(console: str | None, change: CaseChange) -> dict[str, Any]:
    """What people typed is only ever `plain_text`, in which Slack finds no mention or link."""
    evidence = change.evidence
    headline = f"A case was {change.action} ({evidence.tier} tier)"
    lines = [
        f"{change.kind.capitalize()}: {change.subject.name}",
        f"{evidence.flagged:,} of {evidence.sessions:,} sessions flagged",
        ", ".join(evidence.patterns),
        f"{change.author or 'Tapwatch'}: {change.reason}" if change.reason else "",
    ]
    link = f"<{console}/cases/{change.subject.id}|{headline}>" if console else headline
    texts = [{"type": "mrkdwn", "text": f"*{link}*"}, *map(_plain, filter(None, lines))]
    return {"text": headline, "blocks": [{"type": "section", "text": each} for each in texts]}


def _plain(text: str) -> dict[str, Any]:
    text = printable(text)[:_SLACK_CHARACTERS]
    escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return {"type": "plain_text", "text": escaped, "emoji": False}
