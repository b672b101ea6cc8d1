"""Serving the console on loopback, to whoever has its token."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from flask import Flask, Response, abort, g, request
from waitress import create_server
from werkzeug.exceptions import HTTPException

from detector.errors import TapwatchError
from streams.console import actions, views
from streams.console.pages import render
from streams.console.state import ConsoleState
from streams.settings import Connection

MAX_REQUEST_BYTES = 64 * 1024
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self';"
    " img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none';"
    " frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(state: ConsoleState, token: str) -> Flask:
    """The token starts every path. A cookie would also go to the machine's other ports."""
    app = Flask(__name__, static_url_path="/static")
    app.config.update(
        MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES, TRUSTED_HOSTS=["127.0.0.1", "localhost"]
    )
    for blueprint in (views.pages, actions.actions):
        app.register_blueprint(blueprint, url_prefix="/<token>")

    @app.url_value_preprocessor
    def take_token(_: str | None, values: dict[str, Any] | None) -> None:
        (values or {}).pop("token", None)

    @app.url_defaults
    def add_token(endpoint: str, values: dict[str, Any]) -> None:
        if endpoint != "static":
            values["token"] = token

    @app.before_request
    def guard() -> None:
        own = f"http://{request.host}"  # Raises for a host name that is not loopback's.
        if request.endpoint == "static":
            return
        if not secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(
                403, "Open the address that `tapwatch console` printed. It changes at each start."
            )
        if request.method == "POST" and request.origin != own:
            abort(403, "A change must come from the console's own pages.")
        state.lock.acquire()
        g.state = state
        state.refresh()

    @app.teardown_request
    def release(_: BaseException | None) -> None:
        if g.pop("state", None):
            state.lock.release()

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(TapwatchError)
    @app.errorhandler(HTTPException)
    def explain(error: TapwatchError | HTTPException) -> tuple[str | Response, int]:
        title, text, code = "Not done", str(error), 400
        if isinstance(error, HTTPException):
            title, text, code = error.name, error.description or "", error.code or code
        if "state" not in g:  # Any page would give the token away.
            return Response(f"{text}\n", mimetype="text/plain"), code
        return render("error.html", title=title, text=text), code

    return app


@contextmanager
def serving(connection: Connection, port: int = 0) -> Iterator[str]:
    """Serve on other threads until the block ends, and yield the address. Raises TapwatchError."""
    token, sockets = secrets.token_urlsafe(24), dict[int, Any]()
    with ExitStack() as stack:
        app = create_app(stack.enter_context(ConsoleState.open(connection)), token)
        try:
            server: Any = create_server(
                app, sockets, host="127.0.0.1", port=port, max_request_body_size=MAX_REQUEST_BYTES
            )
        except OSError as error:
            raise TapwatchError(f"cannot listen on port {port}: {error.strerror}") from None
        thread = threading.Thread(target=server.run, name="tapwatch-console", daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.effective_port}/{token}/"
        finally:
            server.task_dispatcher.shutdown(timeout=30)
            server.trigger.pull_trigger(lambda: server.asyncore.close_all(sockets))
            thread.join(30)
