"""Example worlds. Only the demo, the benchmarks and the tests import them."""

from __future__ import annotations

from importlib import import_module

from cefito_core.errors import CefitoError
from cefito_core.worlds.world import World

DRAWN = (
    "bins",
    "blocks",
    "lamps",
    "vials",
    "kitchen",
    "tokens",
    "trays",
    "gripper",
    "lathe",
    "panel",
    "drawers",
    "sorting",
)
RENDERED = {"cubes": "Cubes", "puzzle": "Puzzle", "scene": "PosedScene"}


def make_world(name: str) -> World:
    """A new world by its name."""
    if name not in (*DRAWN, *RENDERED):
        raise CefitoError(f"There is no world {name!r}. There are: {', '.join([*DRAWN, *RENDERED])}.")
    module = import_module(f"{__name__}.{f'drawn.{name}' if name in DRAWN else 'ogbench.worlds'}")
    world: World = getattr(module, RENDERED.get(name, name.title()))()
    return world
