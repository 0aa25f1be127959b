"""Franka Kitchen of gymnasium-robotics: eight things with two positions each. 256 states, 16 skills."""

from __future__ import annotations

from functools import cached_property
from importlib import import_module
from typing import ClassVar

import numpy as np

from cefito_core.worlds.graph import State
from cefito_core.worlds.rendered.stage import Stage, importing_simulator
from cefito_core.worlds.world import Layout, Rgb, World, pick

_INSTALL = "pip install gymnasium-robotics"
# Each joint's position when its thing is on or open, as in the environment's own goals. Otherwise it is 0.
_SWITCHES = {
    "bottom burner": {"knob_Joint_2": -0.88, "bottom_left_burner": -0.01},
    "top burner": {"knob_Joint_4": -0.92, "top_left_burner": -0.01},
    "light": {"light_switch": -0.69, "light_joint": -0.05},
}
_DOORS = {
    "slide cabinet": {"slide_cabinet": 0.37},
    "left hinge cabinet": {"left_hinge_cabinet": -1.45},
    "right hinge cabinet": {"right_hinge_cabinet": 1.45},
    "microwave": {"microwave": -0.75},
}
_KETTLE_M = {"front": (-0.27, 0.35), "back": (-0.23, 0.75)}
_ARM = (-2.0, -1.65, 1.84, -2.48, 0.26, 0.71, 1.6)
_ARM_POSES = 96


class Franka(World):
    """No skill has a precondition. A skill ends a little off its mark, and the arm waits over the stove."""

    rendered = True
    jobs: ClassVar = {
        "boil water": {"kettle": "back", "top burner": "on", "bottom burner": "off", "light": "on"},
        "heat a meal": {"microwave": "open", "slide cabinet": "open", "light": "on", "kettle": "front"},
        "air the cupboards": dict.fromkeys(_DOORS, "open"),
        "start cooking": dict.fromkeys(_SWITCHES, "on")
        | {"right hinge cabinet": "open", "microwave": "closed"},
        "close the kitchen": dict.fromkeys(_SWITCHES, "off")
        | dict.fromkeys(_DOORS, "closed")
        | {"kettle": "front"},
    }

    def __init__(self) -> None:
        results = {f"move the kettle to the {at} of the stove": ("kettle", at) for at in _KETTLE_M}
        results |= {f"turn {how} the {thing}": (thing, how) for thing in _SWITCHES for how in ("on", "off")}
        for door in _DOORS:
            results |= {f"open the {door}": (door, "open"), f"close the {door}": (door, "closed")}
        super().__init__(["kettle", *_SWITCHES, *_DOORS], results)

    def random_state(self, rng: np.random.Generator) -> State:
        return tuple(pick(rng, (v for t, v in self.results.values() if t == thing)) for thing in self.things)

    def can_start(self, state: State, thing: str, value: str, skill: str) -> bool:
        return True

    def lay_out(self, state: State, rng: np.random.Generator, earlier: Layout | None = None) -> Layout:
        """A point is how far off its mark the thing is, from -1 to 1."""
        values = zip(self.things, state, strict=True)
        fresh = {thing: (value, (rng.uniform(-1, 1), rng.uniform(-1, 1))) for thing, value in values}
        return fresh | {thing: put for thing, put in (earlier or {}).items() if put[0] == fresh[thing][0]}

    def draw(self, state: State, rng: np.random.Generator, layout: Layout | None = None) -> Rgb:
        layout, data, pose = self.lay_out(state, rng, layout), self._stage.data, int(rng.integers(_ARM_POSES))
        data.qpos[: len(_ARM)] = _ARM + np.random.default_rng(pose).uniform(-0.2, 0.2, len(_ARM))
        for thing, joints in (_SWITCHES | _DOORS).items():
            value, (off, _) = layout[thing]
            for joint, position in joints.items():
                share = 1 + 0.08 * off if value in ("on", "open") else 0.02 * abs(off)
                data.joint(joint).qpos[:] = share * position
        at, slip = layout["kettle"]
        data.joint("kettle").qpos[:] = *(_KETTLE_M[at] + 0.02 * np.array(slip)), 1.62, 1, 0, 0, 0.1 * slip[0]
        # The environment darkens the hood's lamp with a shadow, and shadows are not rendered here.
        lit = layout["light"][0] == "on"
        self._stage.model.light("ovenlight").active[:] = lit
        return self._stage.picture(2 * pose + lit)

    @cached_property
    def _stage(self) -> Stage:
        with importing_simulator(_INSTALL):
            self._env = import_module("gymnasium_robotics.envs.franka_kitchen").KitchenEnv()
        self._env.reset(seed=0)
        model = self._env.robot_env.model
        moving = ("knob", "Burner", "lightswitchroot", "lightblock", "slidelink", "hingeleft", "hingeright")
        moving_bodies = (*moving, "microdoor", "kettle")
        model.site_group[:] = Stage.HIDDEN
        stage = Stage(
            model, self._env.robot_env.data, (320, 288), lambda body: not body.startswith(moving_bodies)
        )
        stage.look_at((-0.25, 0.5, 2.1), distance_m=1.8, azimuth=79, elevation=-12)
        return stage
