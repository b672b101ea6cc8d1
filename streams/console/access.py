"""Who may use the console: whoever has its token on loopback, or a team through OpenID Connect."""

import secrets
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal, Protocol
from urllib.parse import urlsplit

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.flask_client import OAuth
from flask import Blueprint, Flask, abort, g, redirect, request, session, url_for
from joserfc.errors import JoseError
from werkzeug import Response

from streams.settings import TeamSettings

Role = Literal["reviewer", "publisher"]
SIGNED_IN_HOURS = 8
_DUTIES: dict[Role, str] = {"reviewer": "decide cases", "publisher": "change patterns"}


@dataclass(frozen=True)
class User:
    name: str
    roles: tuple[Role, ...] = ("reviewer", "publisher")
    can_sign_out: bool = False


class Access(Protocol):
    root: str
    """The path that every page's starts with."""

    def install(self, app: Flask) -> None: ...

    def address(self, port: int) -> str: ...

    def admit(self) -> User | Response:
        """The request's user, or where to send them. Aborts for anyone else."""


def user() -> User:
    current: User = g.user
    return current


def require(role: Role) -> None:
    if role not in user().roles:
        abort(403, f"Only a {role} may {_DUTIES[role]}, and {user().name} is not one.")


class TokenAccess:
    """The token starts every path. A cookie would also go to the machine's other ports."""

    def __init__(self, author: str) -> None:
        self.root, self._user = f"/{secrets.token_urlsafe(24)}", User(author)

    def install(self, app: Flask) -> None:
        app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]

    def address(self, port: int) -> str:
        return f"http://127.0.0.1:{port}{self.root}/"

    def admit(self) -> User:
        own = f"http://{request.host}"  # Raises for a host name that is not loopback's.
        if not _same(f"/{request.path.split('/')[1]}", self.root):
            abort(
                403, "Open the address that `tapwatch console` printed. It changes at each start."
            )
        _require_origin(own)
        return self._user


class OpenIdAccess:
    """The authorization code flow with PKCE. Roles come from a claim, at each sign-in."""

    root = ""

    def __init__(self, settings: TeamSettings) -> None:
        self._settings, self._origin = settings, settings.console_url or ""

    def install(self, app: Flask) -> None:
        settings, secure = self._settings, self._origin.startswith("https:")
        app.config.update(
            SECRET_KEY=secrets.token_bytes(32),
            TRUSTED_HOSTS=[urlsplit(self._origin).hostname],
            SESSION_COOKIE_NAME="__Host-tapwatch" if secure else "tapwatch",
            SESSION_COOKIE_SECURE=secure,
            SESSION_COOKIE_SAMESITE="Lax",
            PERMANENT_SESSION_LIFETIME=timedelta(hours=SIGNED_IN_HOURS),
        )
        issuer = (settings.oidc_issuer or "").rstrip("/")
        secret = settings.oidc_client_secret
        self._provider = OAuth(app).register(
            "provider",
            client_id=settings.oidc_client_id,
            client_secret=secret and secret.get_secret_value(),
            server_metadata_url=f"{issuer}/.well-known/openid-configuration",
            client_kwargs={
                "scope": settings.oidc_scopes,
                "code_challenge_method": "S256",
                "default_timeout": 15,
            },
        )
        routes = Blueprint("sign", __name__)
        routes.add_url_rule("/signed-in", "back", self._come_back)
        routes.add_url_rule("/signed-out", "out", self._sign_out, methods=["GET", "POST"])
        for failure in (AuthlibBaseError, JoseError, requests.RequestException):
            app.register_error_handler(failure, _explain)
        app.register_blueprint(routes)

    def address(self, port: int) -> str:
        return f"{self._origin}/"

    def admit(self) -> User | Response:
        request.host  # noqa: B018  It raises for a host name that is not the console's.
        _require_origin(self._origin)
        if request.blueprint == "sign":
            return User("", ())
        if request.blueprint == "api" and (given := request.authorization):
            token = self._settings.api_token
            if not (token and _same(given.token or "", token.get_secret_value())):
                abort(401, "The bearer token is not this console's api_token.")
            return User("api", ("reviewer",))
        if "name" in session:
            return User(session["name"], tuple(session["roles"]), can_sign_out=True)
        by_script = request.headers.get("Sec-Fetch-Mode", "navigate") != "navigate"
        if request.method != "GET" or request.blueprint == "api" or by_script:
            abort(401, "You are not signed in. Open the console in another tab, then try again.")
        session["wanted"] = request.full_path.removesuffix("?")[:1000]
        sent: Response = self._provider.authorize_redirect(self._origin + url_for("sign.back"))
        return sent

    def _come_back(self) -> Response:
        settings, token = self._settings, self._provider.authorize_access_token()
        if not (claims := token.get("userinfo")):
            abort(403, "The provider sent no ID token. The scopes must include openid.")
        if not _claim(claims, settings.oidc_roles_claim):  # Some providers keep their tokens small.
            more = self._provider.userinfo(token=token)
            claims = more | claims if more.get("sub") == claims["sub"] else claims
        held = _claim(claims, settings.oidc_roles_claim)
        wanted = {"reviewer": settings.oidc_reviewers, "publisher": settings.oidc_publishers}
        name = str(claims.get(settings.oidc_name_claim) or claims["sub"])[:200]
        path = session.get("wanted", "/")
        session.clear()
        if not (roles := [role for role, group in wanted.items() if group in held]):
            groups = " or ".join(wanted.values())
            abort(403, f"{name} has no role here: {settings.oidc_roles_claim} must hold {groups}.")
        session.update(name=name, roles=roles)
        return redirect(self._origin + path)

    def _sign_out(self) -> Response:
        if request.method == "POST":
            session.clear()
            return redirect(url_for("sign.out"), 303)
        page = '<!doctype html><title>Tapwatch</title><p>Signed out. <a href="/">Sign in</a>'
        return redirect("/") if "name" in session else Response(page, mimetype="text/html")


def _claim(claims: dict[str, Any], name: str) -> list[Any]:
    """A claim's values. A name with dots may also be a path, as in realm_access.roles."""
    found: Any = claims
    for key in [name] if name in claims else name.split("."):
        found = found.get(key) if isinstance(found, dict) else None
    return found if isinstance(found, list) else [found] if found else []


def _require_origin(own: str) -> None:
    """A program sends no origin. Only a script of the same origin could send JSON or a token."""
    program = request.origin is None and request.blueprint == "api" and request.is_json
    if request.method == "POST" and request.origin != own and not program:
        abort(403, "A change must come from the console's own pages.")


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _explain(error: Exception) -> Response:
    unreachable = isinstance(error, requests.RequestException)
    cause = "the provider does not answer" if unreachable else str(error)
    text = f"Signing in failed: {cause}. Open the console's address to try again.\n"
    return Response(text, 502 if unreachable else 403, mimetype="text/plain")
