"""Serving the page to this computer's browser, and to nobody else."""

from __future__ import annotations

import logging
import os
from typing import Any

from flask import Flask, Response, abort, request
from waitress.server import create_server

from cefito_core.errors import CefitoError

LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def listen(app: Flask, port: int) -> Any:
    """A server that is bound to loopback, for the caller to `run`. Port 0 is any free one."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A page of pictures always queues.
    try:
        return create_server(app, host=LOOPBACK, port=port)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise CefitoError(
            f"Port {port} cannot be used: {cause}. Leave --port out to get a free one."
        ) from error


def keep_local(app: Flask) -> None:
    """Refuse what other sites make the browser send, also through a name of theirs that resolves to loopback.

    Any port is accepted in `Host`, so that a forwarded port works.
    """
    app.config["TRUSTED_HOSTS"] = [LOOPBACK, "localhost"]
    app.before_request(_refuse_other_origins)
    app.after_request(_restrict)


def _refuse_other_origins() -> None:
    own, headers = f"http://{request.host}", request.headers
    followed_link = request.method == "GET" and headers.get("Sec-Fetch-Dest") == "document"
    foreign = headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    if headers.get("Origin", own) != own or (foreign and not followed_link):
        abort(403, "This page takes no requests from other sites. Open the address that it printed.")


def _restrict(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response
