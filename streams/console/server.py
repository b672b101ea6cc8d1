"""Serving the console: on loopback with a token, or to a team that signs in."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from flask import Flask, g, jsonify, request
from waitress import create_server
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from detector.errors import TapwatchError
from streams.cases.endpoints import endpoints
from streams.cases.webhooks import sending
from streams.console.access import Access, OpenIdAccess, TokenAccess
from streams.console.state import ConsoleState
from streams.console.views import alerts, api, cases, clusters, farms, overview, patterns, players
from streams.console.views.context import render
from streams.history.database import DatabaseError
from streams.patterns.publisher import StaleError, author_of
from streams.settings import Connection, TeamSettings

LOOPBACK = "127.0.0.1"
MAX_REQUEST_BYTES = 128 * 1024
_THREADS = 16
_STATUSES = {StaleError: 409, DatabaseError: 503}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self';"
    " img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none';"
    " frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Console(Flask):
    def log_exception(self, exc_info: Any) -> None:
        """Name the view, where Flask would log the path, which can hold the token."""
        self.logger.error("%s failed", request.endpoint, exc_info=exc_info)


def create_app(state: ConsoleState, access: Access) -> Flask:
    app = _Console(__name__, static_url_path="/static")
    app.config.update(MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES)
    access.install(app)
    for module in (cases, overview, alerts, clusters, farms, players, patterns, api):
        app.register_blueprint(module.routes, url_prefix=access.root)

    @app.before_request
    def admit() -> Response | None:
        if request.endpoint == "static":
            return None
        if isinstance(admitted := access.admit(), Response):
            return admitted
        g.user = admitted
        if admitted.roles:
            g.state = state
        return None

    @app.teardown_request
    def release(_: BaseException | None) -> None:
        if stack := g.pop("resources", None):
            stack.close()

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    for kind in (TapwatchError, HTTPException):
        app.register_error_handler(kind, _explain)
    return app


def _explain(error: Exception) -> tuple[str | Response, int]:
    code = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 400)
    title, text = "Not done", str(error)
    if isinstance(error, HTTPException):
        title, text, code = error.name, error.description or "", error.code or code
    elif request.method == "POST" and request.blueprint != "api":
        text = f"{title}: {text.rstrip('.')}."
    if request.method == "POST" or request.blueprint == "api":
        return jsonify(error=text), code
    if "state" not in g:  # Any page would give the token away.
        return Response(f"{text}\n", mimetype="text/plain"), code
    return render("error.html", title=title, text=text), code


@contextmanager
def serving(connection: Connection, port: int = 0, host: str = LOOPBACK) -> Iterator[str]:
    """Serve on other threads until the block ends, and yield the address. Raises TapwatchError.

    Only `TeamSettings` turn on sign-in and webhooks, so a replay never reaches a live ban system.
    """
    team = connection if isinstance(connection, TeamSettings) else None
    access: Access = TokenAccess(author_of(connection))
    if team and team.oidc_issuer:
        access = OpenIdAccess(team)
    elif host not in (LOOPBACK, "localhost"):
        raise TapwatchError(
            f"beyond {LOOPBACK} the console needs sign-in: set oidc_issuer, oidc_client_id and"
            " console_url"
        )
    if team:  # Its secrets go no further.
        connection = Connection(**team.model_dump(include=set(Connection.model_fields)))
    # Waitress warns whenever a request waits for a thread, also for one that is still starting.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    webhooks, sockets = endpoints(team) if team else [], dict[int, Any]()
    with ExitStack() as stack:
        state = stack.enter_context(ConsoleState.open(connection))
        stack.enter_context(sending(connection, state.database, webhooks))
        try:
            server: Any = create_server(
                create_app(state, access),
                sockets,
                host=LOOPBACK if host == "localhost" else host,
                port=port,
                threads=_THREADS,
                max_request_body_size=MAX_REQUEST_BYTES,
                asyncore_use_poll=True,  # `select` fails once a process has 1,024 files open.
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise TapwatchError(f"cannot listen on port {port} of {host}: {cause}") from None
        thread = threading.Thread(target=server.run, name="tapwatch-console", daemon=True)
        thread.start()
        try:
            yield access.address(server.effective_port)
        finally:
            server.task_dispatcher.shutdown(timeout=30)
            server.trigger.pull_trigger(lambda: server.asyncore.close_all(sockets))
            thread.join(30)
