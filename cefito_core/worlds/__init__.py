"""Example worlds. Only the demo, the benchmarks and the tests import them."""

from __future__ import annotations

from importlib import import_module

from cefito_core.errors import CefitoError
from cefito_core.worlds.world import World

DRAWN = ("bins", "blocks", "lamps", "vials", "kitchen", "tokens")


def make_world(name: str) -> World:
    """A new world by its name."""
    if name not in DRAWN:
        raise CefitoError(f"There is no world {name!r}. There are: {', '.join(DRAWN)}.")
    world: World = getattr(import_module(f"cefito_core.worlds.drawn.{name}"), name.title())()
    return world
