"""Bearer tokens for SASL/OAUTHBEARER, from an OAuth 2 server or from Amazon's signer for MSK."""

import base64
import threading
import time
from functools import cache
from http.client import HTTPException
from typing import NamedTuple
from urllib.parse import quote_plus, urlencode
from urllib.request import Request, urlopen

import msgspec

from detector.errors import TapwatchError
from streams.settings import Connection

_TIMEOUT_SECONDS = 10
_RENEW_AT = 0.5
"""A token is handed out for this share of its life, so that a client never gets a stale one."""


class Token(NamedTuple):
    value: str
    expires: float
    """In seconds since 1970."""


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 300


class Tokens:
    """Both Kafka libraries ask it. A worker's many clients share one token."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._lock = connection, threading.Lock()
        self._token, self._renew_at = Token("", 0), 0.0

    def extensions(self) -> dict[str, str]:
        given = self._connection.sasl_oauthbearer_extensions
        pairs = (pair.strip().partition("=") for pair in (given.split(",") if given else ()))
        return {name: value for name, _, value in pairs}

    def current(self) -> Token:
        """Raises TapwatchError if no token can be had, and the last one has expired."""
        with self._lock:
            if (now := time.time()) >= self._renew_at:
                try:
                    self._token = _request(self._connection)
                    self._renew_at = now + _RENEW_AT * (self._token.expires - now)
                except TapwatchError:
                    if time.time() >= self._token.expires:
                        raise
            return self._token

    def for_librdkafka(self, _config: str) -> tuple[str, float, str, dict[str, str]]:
        return *self.current(), self._connection.sasl_oauthbearer_client_id or "", self.extensions()


@cache
def tokens_for(connection: Connection) -> Tokens:
    return Tokens(connection)


def _request(connection: Connection) -> Token:
    if connection.sasl_mechanism == "AWS_MSK_IAM":
        return _sign(connection.aws_region or "")
    return _grant(connection)


def _grant(connection: Connection) -> Token:
    """Ask for a token with the client credentials grant of RFC 6749, section 4.4."""
    url, secret = (
        connection.sasl_oauthbearer_token_endpoint_url,
        connection.sasl_oauthbearer_client_secret,
    )
    form = {"grant_type": "client_credentials"}
    if scope := connection.sasl_oauthbearer_scope:
        form["scope"] = scope
    client = (connection.sasl_oauthbearer_client_id, secret and secret.get_secret_value())
    basic = base64.b64encode(":".join(quote_plus(each or "") for each in client).encode())
    request = Request(url or "", urlencode(form).encode(), {"Accept": "application/json"})
    request.add_unredirected_header("Authorization", f"Basic {basic.decode()}")
    asked = time.time()
    try:
        with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            grant = msgspec.json.decode(response.read(), type=_Grant, strict=False)
    except (OSError, HTTPException, ValueError) as error:
        raise TapwatchError(f"cannot get a token from {url}: {error}") from None
    return Token(grant.access_token, asked + grant.expires_in)


def _sign(region: str) -> Token:
    """Sign with whatever credentials Amazon's library finds."""
    try:
        from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token
    except ImportError:
        raise TapwatchError("AWS_MSK_IAM needs the extra `msk`: install tapwatch[msk]") from None
    try:
        value, expires_ms = generate_auth_token(region)
    except Exception as error:  # Where it finds no credentials, it raises AttributeError.
        cause = "none were found" if isinstance(error, AttributeError) else error
        raise TapwatchError(f"cannot sign for MSK with AWS credentials: {cause}") from None
    return Token(value, expires_ms / 1000)
