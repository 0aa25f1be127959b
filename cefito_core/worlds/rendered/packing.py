"""robosuite's PickPlace: four items, a source bin, and four compartments that hold one each. 501 states."""

from __future__ import annotations

import math
from functools import cached_property
from importlib import import_module
from typing import ClassVar

import numpy as np

from cefito_core.worlds.graph import State
from cefito_core.worlds.gripping import Gripping
from cefito_core.worlds.rendered.stage import Stage, importing_simulator
from cefito_core.worlds.world import DROPPED, HELD, MISSING, Layout, Point, Rgb, pick

_INSTALL = "pip install --no-deps robosuite==1.5.1 mujoco==3.3.0, in an environment of its own"
_RESTING_Z_M = {"milk": 0.885, "bread": 0.845, "cereal": 0.9, "can": 0.86}
_SOURCE = "source"
# The centre of each place, and how far from it an item may stand, in metres.
_PLACES = {
    _SOURCE: ((0.1, -0.25), (0.12, 0.18)),
    "back_left": ((-0.01, 0.1575), (0.025, 0.04)),
    "front_left": ((0.175, 0.1575), (0.025, 0.04)),
    "back_right": ((-0.01, 0.4025), (0.025, 0.04)),
    "front_right": ((0.175, 0.4025), (0.025, 0.04)),
}
_RIM = (0.3, -0.25), (0.0, 0.2)  # of the source bin, on which a dropped item stands
_RIM_HEIGHT_M, _GAP_M, _TRIES, _ARM_POSES = 0.08, 0.13, 200, 96


class Packing(Gripping):
    """The arm waits anywhere along the far edge of the bins, also with an item in its gripper."""

    rendered = True
    single = tuple(place for place in _PLACES if place != _SOURCE)
    jobs: ClassVar = {
        "pack breakfast": {"milk": "back_left", "bread": "front_left", "cereal": "back_right"},
        "pack lunch": {"bread": "front_left", "can": "front_right", "cereal": _SOURCE},
        "pack the drinks": {"milk": "front_left", "can": "front_right", "bread": _SOURCE},
        "pack everything": {
            "milk": "back_left",
            "bread": "front_left",
            "cereal": "back_right",
            "can": "front_right",
        },
        "unpack": dict.fromkeys(_RESTING_Z_M, _SOURCE),
    }
    tidy = (
        "source source source source",
        "back_left front_left back_right front_right",
        "back_left front_left back_right source",
    )

    def __init__(self) -> None:
        targets = {f"place it in the {place.replace('_', ' ')} compartment": place for place in self.single}
        picks = {f"pick up the {item}": item for item in _RESTING_Z_M}
        super().__init__(picks, {"place it in the source bin": _SOURCE} | targets)

    def random_state(self, rng: np.random.Generator) -> State:
        places: list[str] = []
        for _ in self.things:
            places.append(pick(rng, [_SOURCE] * 3 + [place for place in self.single if place not in places]))
        return self.perhaps_holding(tuple(rng.permutation(places).tolist()), rng)

    def lay_out(self, state: State, rng: np.random.Generator, earlier: Layout | None = None) -> Layout:
        layout = {item: put for item, put in (earlier or {}).items() if put[0] == self.value(state, item)}
        for item, place in zip(self.things, state, strict=True):
            if item not in layout and place not in (HELD, MISSING):
                centre, reach = _RIM if place == DROPPED else _PLACES[place]
                tried = [(x, y) for x, y in centre + rng.uniform(-1, 1, (_TRIES, 2)) * reach]
                layout[item] = place, max(tried, key=lambda point: _clearance(point, layout))
        return layout

    def draw(self, state: State, rng: np.random.Generator, layout: Layout | None = None) -> Rgb:
        layout, stage, pose = self.lay_out(state, rng, layout), self._stage, int(rng.integers(_ARM_POSES))
        turn, shoulder, elbow, wrist = np.random.default_rng(pose).uniform(
            (-0.55, -0.1, -2.25, 0.3), (0.6, 0.1, -2.1, 1.3)
        )
        stage.data.qpos[:9] = turn, shoulder, 0, elbow, 0, shoulder - elbow, wrist, 0.03, -0.03
        grip = stage.site("gripper0_right_grip_site")
        for item, place in zip(self.things, state, strict=True):
            z = _RESTING_Z_M[item] + _RIM_HEIGHT_M * (place == DROPPED)
            if place == HELD:
                position, yaw = grip - (0, 0, 0.012 + 0.6 * (z - 0.83)), turn - wrist + math.pi / 4
            else:
                x, y = layout[item][1] if item in layout else (0.0, -9.0)
                position, yaw = np.array([x, y, z]), 1e4 * x  # any turn, and the same while it lies there
            quaternion = math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)
            stage.data.joint(f"{item.title()}_joint0").qpos[:] = *position, *quaternion
        return stage.picture(pose)

    @cached_property
    def _stage(self) -> Stage:
        with importing_simulator(_INSTALL):
            robosuite = import_module("robosuite")
        self._env = robosuite.make("PickPlace", "Panda", has_offscreen_renderer=False, use_camera_obs=False)
        self._env.reset()
        model, data = self._env.sim.model._model, self._env.sim.data._data
        bodies = [model.body(body).name for body in model.geom_bodyid]
        # Collision shapes, and the ghosts that mark each item's own compartment.
        model.geom_group[(model.geom_group == 0) | np.char.startswith(bodies, "Visual")] = Stage.HIDDEN
        model.site_group[:] = Stage.HIDDEN
        stage = Stage(model, data, (320, 240), lambda body: not body.endswith("_main"))
        stage.look_at((0.03, 0.015, 0.96), distance_m=1.1, azimuth=180, elevation=-45)
        return stage


def _clearance(point: Point, layout: Layout) -> float:
    return min([_GAP_M, *(math.dist(point, other) for _, other in layout.values())])
