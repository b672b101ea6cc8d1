"""Settings from flags, then `TAPWATCH_*` variables, then a TOML file. Checked when made."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from cyclopts import Parameter
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from detector.errors import TapwatchError
from detector.interface import DEFAULT_BUDGET
from streams.lanes import Lane

_ADDRESS = re.compile(r"(\[[0-9a-fA-F:]+\]|[\w.-]+):(\d{1,5})")
_PRIVATE_URL = r"https://[^\s@]+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?/\S*"
_PAIRS = r"^[A-Za-z]+=[^,]+(, *[A-Za-z]+=[^,]+)*$"
_CREDENTIALS = {
    "OAUTHBEARER": [
        f"sasl.oauthbearer.{name}" for name in ("token.endpoint.url", "client.id", "client.secret")
    ],
    "AWS_MSK_IAM": ["aws.region"],
}
"""What each mechanism needs. The others need a name and a password."""
_LOWER = BeforeValidator(lambda text: str(text).lower())
_UPPER = BeforeValidator(lambda text: str(text).upper())
_Secret = Annotated[SecretStr | None, Parameter(parse=False)]
"""A secret is never a flag, because any user of the machine could read that."""


@dataclass(frozen=True)
class Topics:
    touches: str
    touches_changelog: str
    positions: str
    positions_changelog: str
    patterns: str
    alerts: str
    rejects: str
    shadow: str
    segments: str
    sessions: str
    cases: str
    deliveries: str


@Parameter(name="*")
class Connection(BaseSettings):
    """What every command needs to reach one deployment. Raises TapwatchError."""

    model_config = SettingsConfigDict(env_prefix="TAPWATCH_", env_ignore_empty=True, frozen=True)

    config: Path | None = None
    """A TOML file of settings."""
    broker: str = "127.0.0.1:9092"
    """HOST:PORT of a Kafka broker, or several with commas between."""
    prefix: str = Field(default="tapwatch", pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,199}$")
    """Starts the name of every topic, and of the consumer groups."""
    model: Path | None = None
    """A touch model file, in place of the shipped one."""
    database: str | None = Field(default=None, repr=False)
    """The history's SQLAlchemy URL; by default an SQLite file in ~/.local/state/tapwatch."""
    connect_seconds: float = Field(default=10, gt=0, le=3600)
    """How long to wait for the broker at start."""
    author: str | None = Field(default=None, max_length=200)
    """Who is recorded as making a change; by default the login name."""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _LOWER] = "info"
    """The least severe log line to write."""

    security_protocol: Annotated[
        Literal["plaintext", "ssl", "sasl_plaintext", "sasl_ssl"], _LOWER
    ] = "plaintext"
    """librdkafka's security.protocol."""
    sasl_mechanism: Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"], _UPPER
    ] = "SCRAM-SHA-512"
    """librdkafka's sasl.mechanism, or AWS_MSK_IAM for Amazon MSK."""
    sasl_username: str | None = None
    """librdkafka's sasl.username. The password is TAPWATCH_SASL_PASSWORD, or in the file."""
    sasl_password: _Secret = None
    sasl_oauthbearer_token_endpoint_url: str | None = None
    """Where OAUTHBEARER gets its tokens: an https URL, or http on this machine."""
    sasl_oauthbearer_client_id: str | None = None
    """Its secret is TAPWATCH_SASL_OAUTHBEARER_CLIENT_SECRET, or in the file."""
    sasl_oauthbearer_client_secret: _Secret = None
    sasl_oauthbearer_scope: str | None = None
    """The scope to ask for, if the token server needs one."""
    sasl_oauthbearer_extensions: str | None = Field(default=None, pattern=_PAIRS)
    """NAME=VALUE pairs for the broker, with commas between."""
    aws_region: str | None = Field(default=None, pattern=r"^[a-z0-9-]+$")
    """The region of the MSK cluster, for AWS_MSK_IAM."""
    ssl_ca_location: FilePath | None = None
    """The CA's certificate, in place of the system's."""
    ssl_certificate_location: FilePath | None = None
    """The client's certificate, for mutual TLS."""
    ssl_key_location: FilePath | None = None
    """The client's private key."""
    ssl_key_password: _Secret = None

    _lane: Lane = Lane.TOUCHES

    def __init__(self, **flags: Any) -> None:
        try:
            super().__init__(**flags)
        except ValidationError as error:
            raise TapwatchError(_describe(error)) from None

    @property
    def topics(self) -> Topics:
        return Topics(*(f"{self.prefix}.{each.name.replace('_', '.')}" for each in fields(Topics)))

    def for_lane(self, lane: Lane) -> Self:
        """The same settings, for a worker or a publisher of another lane than touches."""
        other = self.model_copy()
        other._lane = lane
        return other

    @property
    def lane(self) -> Lane:
        return self._lane

    @property
    def uses_tokens(self) -> bool:
        return self.security_protocol.startswith("sasl") and self.sasl_mechanism in _CREDENTIALS

    @property
    def input_topic(self) -> str:
        return f"{self.prefix}.{self.lane}"

    @property
    def changelog_topic(self) -> str:
        return f"{self.input_topic}.changelog"

    @property
    def group(self) -> str:
        return self.prefix if self.lane is Lane.TOUCHES else self.input_topic

    @model_validator(mode="before")
    @classmethod
    def _fill_from_file(cls, given: dict[str, Any]) -> dict[str, Any]:
        filed = _read_file(Path(given["config"])) if given.get("config") else {}
        return {name: value for name, value in filed.items() if name in cls.model_fields} | given

    @field_validator("broker")
    @classmethod
    def _check_broker(cls, broker: str) -> str:
        addresses = [address.strip() for address in broker.split(",")]
        for address in addresses:
            if not (match := _ADDRESS.fullmatch(address)) or not 0 < int(match[2]) < 65536:
                raise ValueError("must be HOST:PORT, or several with commas between")
        return ",".join(addresses)

    @field_validator("sasl_oauthbearer_token_endpoint_url")
    @classmethod
    def _check_endpoint(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(_PRIVATE_URL, url):
            raise ValueError("must be an https URL with no password in it, or http on loopback")
        return url

    @model_validator(mode="after")
    def _check_security(self) -> Self:
        if self.security_protocol.startswith("sasl"):
            needed = _CREDENTIALS.get(self.sasl_mechanism, ["sasl.username", "sasl.password"])
            if not all(getattr(self, name.replace(".", "_")) for name in needed):
                raise ValueError(f"{self.security_protocol} needs {' and '.join(needed)}")
        if bool(self.ssl_certificate_location) != bool(self.ssl_key_location):
            raise ValueError("ssl.certificate.location and ssl.key.location go together")
        return self


def default_state_dir() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "tapwatch"


@Parameter(name="*")
class Settings(Connection):
    """A worker's settings."""

    state_dir: Annotated[Path, Parameter(show_default=False)] = Field(
        default_factory=default_state_dir
    )
    """This worker's own folder for session state; by default ~/.local/state/tapwatch."""
    budget: float = Field(default=DEFAULT_BUDGET, gt=0, le=0.5)
    """The share of human sessions that may draw an alert."""
    session_seconds: float = Field(default=1800, ge=1, le=30 * 86400)
    """A session that is silent for this long has ended."""
    max_sessions: int = Field(default=100_000, ge=1)
    """The most sessions that a lane keeps in memory. The rest, and idle ones, wait on disk."""
    snapshot_seconds: float = Field(default=15, gt=0, le=3600)
    """How often changed sessions are saved, unless that would take over a tenth of the time."""
    group_timeout_seconds: float = Field(default=15, ge=1, le=300)
    """How long a dead worker keeps its partitions."""
    stall_seconds: float = Field(default=120, gt=0, le=86400)
    """/live fails after this long with lag and no progress."""
    http_host: str = "127.0.0.1"
    """Where /metrics, /ready and /live listen."""
    http_port: int = Field(default=9464, ge=0, le=65535)
    """Their port; 0 takes any free one."""


@Parameter(name="*")
class IndexerSettings(Connection):
    """An indexer's settings."""

    history_days: float | None = Field(default=None, gt=0, le=36_500)
    """How long the database keeps a session: 30 days at first, and then as it was last told."""
    alert_days: float | None = Field(default=None, gt=0, le=36_500)
    """The same for an alert: 90 days at first, like the alert topic, for appeals."""
    group_timeout_seconds: float = Field(default=15, ge=1, le=300)
    """How long a dead indexer keeps its partitions."""
    metrics_host: str = "127.0.0.1"
    """Where /metrics, /ready and /live listen."""
    metrics_port: int | None = Field(default=None, ge=0, le=65535)
    """Their port; by default they are not served."""


def _safe_address(address: str | None) -> str | None:
    if address is None:
        return None
    parts = urlsplit(address.strip())
    local = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "localhost", "::1")
    if not (parts.hostname and (parts.scheme == "https" or local)) or parts.query or parts.fragment:
        raise ValueError("must be an https address, or http on loopback")
    host = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
    return f"{parts.scheme}://{host}{parts.path.rstrip('/')}"


@Parameter(name="*")
class TeamSettings(Connection):
    """The console's sign-in, and the webhooks that it and the indexer send."""

    console_url: Annotated[str | None, AfterValidator(_safe_address)] = None
    """Where the team reaches the console, such as https://tapwatch.example.com."""
    oidc_issuer: Annotated[str | None, AfterValidator(_safe_address)] = None
    """The OpenID Connect provider. With it, people sign in, and there is no token."""
    oidc_client_id: str | None = None
    """The console's id there. Its secret is TAPWATCH_OIDC_CLIENT_SECRET, or in the file."""
    oidc_client_secret: _Secret = None
    oidc_scopes: str = "openid profile email"
    """What the console asks for. Some providers need `groups` too."""
    oidc_name_claim: str = "email"
    """The claim that is recorded as a change's author. Without it, `sub` is."""
    oidc_roles_claim: str = "groups"
    """The claim that lists a person's groups or roles."""
    oidc_reviewers: str = "tapwatch-reviewers"
    """The group that decides cases."""
    oidc_publishers: str = "tapwatch-publishers"
    """The group that changes patterns."""
    api_token: _Secret = Field(default=None, min_length=32)
    webhook_url: _Secret = None
    webhook_secret: _Secret = None
    webhook_actions: str = "all"
    """The changes that TAPWATCH_WEBHOOK_URL is sent, with commas between."""
    slack_url: _Secret = None
    slack_actions: str = "opened,reopened,confirmed,cleared"
    """The changes that TAPWATCH_SLACK_URL is sent."""

    @model_validator(mode="after")
    def _check_team(self) -> Self:
        if self.oidc_issuer and not (self.oidc_client_id and self.console_url):
            raise ValueError("oidc_issuer needs oidc_client_id and console_url")
        if self.console_url and urlsplit(self.console_url).path:
            raise ValueError("console_url must have no path")
        if bool(self.webhook_url) != bool(self.webhook_secret):
            raise ValueError("webhook_url and webhook_secret go together")
        return self


def _read_file(path: Path) -> dict[str, Any]:
    try:
        filed = dict(_flatten(tomllib.loads(path.read_text("utf-8-sig"))))
    except OSError as error:
        raise TapwatchError(f"{path}: cannot be read: {error.strerror}") from None
    except ValueError as error:
        cause = "not UTF-8 text" if isinstance(error, UnicodeError) else error
        raise TapwatchError(f"{path}: not TOML: {cause}") from None
    known = Settings.model_fields | IndexerSettings.model_fields | TeamSettings.model_fields
    for name in filed.keys() - known.keys():
        near = difflib.get_close_matches(name, known, n=1)
        hint = f"; did you mean {near[0]}?" if near else ""
        raise TapwatchError(f"{path}: no setting is named {name!r}{hint}")
    return filed


def _flatten(table: Mapping[str, Any], start: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads librdkafka's dotted names as nested tables."""
    for key, value in table.items():
        name = start + re.sub(r"[.-]", "_", key)
        if isinstance(value, dict):
            yield from _flatten(value, f"{name}_")
        else:
            yield name, value


def _describe(error: ValidationError) -> str:
    """Name the settings and their constraints, and never a value: it may be a secret."""
    return "; ".join(
        f"setting{''.join(f' {name}' for name in fault['loc'][:1]) or 's'}: "
        + fault["msg"].removeprefix("Value error, ")
        for fault in error.errors()
    )
