"""`tapwatch console`."""

import signal
import threading
from typing import Annotated

from cyclopts import Parameter
from cyclopts.validators import Number

from streams.base.logs import configure_logging
from streams.settings import TeamSettings


def console(
    *,
    port: Annotated[int, Parameter(validator=Number(gte=0, lte=65535))] = 8470,
    host: str = "127.0.0.1",
    settings: TeamSettings | None = None,
) -> None:
    """Serve the review console, until SIGTERM or Ctrl-C.

    Parameters
    ----------
    port
        0 takes any free one.
    host
        The address to listen on. Any but loopback's needs --oidc-issuer.
    """
    from streams.console.server import serving

    settings = settings or TeamSettings()
    configure_logging(settings.log_level)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with serving(settings, port, host) as address:
        print(f"The console is at {address}")
        if settings.oidc_issuer:
            print(f"The provider must allow the redirect to {address}signed-in", flush=True)
        else:
            warning = "Whoever has that address can decide cases and publish patterns."
            print(f"{warning} It changes at each start.", flush=True)
        threading.Event().wait()
