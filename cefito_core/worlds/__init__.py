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
RENDERED = {
    "cubes": "ogbench.worlds:Cubes",
    "puzzle": "ogbench.worlds:Puzzle",
    "scene": "ogbench.worlds:PosedScene",
    "packing": "rendered.packing:Packing",
    "franka": "rendered.franka:Franka",
}


def make_world(name: str) -> World:
    """A new world by its name."""
    if name not in (*DRAWN, *RENDERED):
        raise CefitoError(f"There is no world {name!r}. There are: {', '.join([*DRAWN, *RENDERED])}.")
    module, kind = RENDERED.get(name, f"drawn.{name}:{name.title()}").split(":")
    world: World = getattr(import_module(f"{__name__}.{module}"), kind)()
    return world
