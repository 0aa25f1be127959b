"""`cefito review`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from cefito_core.cli import scenes
from cefito_core.console import console
from cefito_core.errors import needs_extra


def review(
    bundle: scenes.Bundle,
    data: Annotated[
        Path | None, typer.Option(help="The dataset that it was trained on; corrections are written there.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 0,
) -> None:
    """See what a bundle learned, correct it and try it, on a web page that only this computer can open."""
    with needs_extra("review"):
        from cefito_core.review.app import create_app
        from cefito_core.review.server import LOOPBACK, listen

    server = listen(create_app(bundle.expanduser().absolute(), data and data.expanduser().absolute()), port)
    print(f"http://{LOOPBACK}:{server.effective_port}/", flush=True)
    console.print("Open this address in a browser. Ctrl+C ends the review.")
    server.run()
