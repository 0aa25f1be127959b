"""OGBench's cubes, puzzle and scene as a `World`. Only their pictures need the simulator."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from cefito_core.worlds.drawn.lamps import Toggles
from cefito_core.worlds.graph import State
from cefito_core.worlds.ogbench import rules
from cefito_core.worlds.ogbench.scene import Scene
from cefito_core.worlds.ogbench.stage import EnvStage
from cefito_core.worlds.rendered.stage import importing_simulator
from cefito_core.worlds.towers import Towers
from cefito_core.worlds.world import DROPPED, Layout, Rgb, World

_CUBES = ("red", "blue", "orange", "green", "purple")  # in OGBench's order
_SPOTS_Y_M = {"a": -0.21, "b": -0.07, "c": 0.07, "d": 0.21}
_SPOTS_X_M, _CUBE_M = 0.48, 0.04


class Cubes(Towers):
    """Five cubes in towers on four unmarked spots: 6,720 states, 40 skills."""

    rendered = True

    def __init__(self) -> None:
        super().__init__(_CUBES, _SPOTS_Y_M)

    def lay_out(self, state: State, rng: np.random.Generator, earlier: Layout | None = None) -> Layout:
        """A point is the cube's sideways slip in metres, and its yaw."""
        fresh = {
            cube: (base, (rng.uniform(-0.006, 0.006), rng.uniform(0, math.pi / 2)))
            for cube, base in zip(self.things, state, strict=True)
        }
        return fresh | {cube: put for cube, put in (earlier or {}).items() if put[0] == fresh[cube][0]}

    def draw(self, state: State, rng: np.random.Generator, layout: Layout | None = None) -> Rgb:
        places = {
            cube: (_SPOTS_X_M, _SPOTS_Y_M[spot], _CUBE_M * (level + 0.5))
            for cube, (spot, level) in self.positions(state).items()
        }
        layout = self.lay_out(state, rng, layout)
        for number, cube in enumerate(self.things):
            base, (slip, yaw) = layout[cube]
            x, y, z = places.get(cube, (0.66, 20 * slip, _CUBE_M / 2 if base == DROPPED else -1.0))
            pose = x, y + slip, z, math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)
            self._stage.env.data.joint(f"object_joint_{number}").qpos[:] = pose
        return self._stage.picture(rng)

    @cached_property
    def _stage(self) -> EnvStage:
        with importing_simulator():
            from ogbench.manipspace.envs.cube_env import CubeEnv
        env = CubeEnv("octuple", visualize_info=False, mode="data_collection")
        env._num_cubes = len(_CUBES)
        return EnvStage(env, ((0.25, -0.35, 0.27), (0.6, 0.35, 0.35)))


class Puzzle(Toggles):
    """Lights Out on 4x4 buttons: 65,536 states, of which a sixteenth can be reached from any one."""

    rendered = True

    def __init__(self) -> None:
        super().__init__(4, 4)

    def lay_out(self, state: State, rng: np.random.Generator, earlier: Layout | None = None) -> Layout:
        return {}

    def draw(self, state: State, rng: np.random.Generator, layout: Layout | None = None) -> Rgb:
        self._stage.env._cur_button_states[:] = [value == "on" for value in state]
        self._stage.env._apply_button_states()
        return self._stage.picture(rng)

    @cached_property
    def _stage(self) -> EnvStage:
        with importing_simulator():
            from ogbench.manipspace.envs.puzzle_env import PuzzleEnv
        env = PuzzleEnv("4x4", visualize_info=False, mode="data_collection")
        # Further forward, the gripper would hide buttons.
        return EnvStage(env, ((0.25, -0.3, 0.28), (0.42, 0.3, 0.35)))


class PosedScene(World):
    """The scene's 64 states, each set up afresh. `cefito record-scene` runs its skills for real."""

    rendered = True

    def __init__(self) -> None:
        results = {skill: ("cube", place) for skill, place in rules.CUBE_SKILLS.items()}
        for skill in rules.SKILLS[: -len(results)]:
            verb, part = skill.split()
            results[skill] = f"{part}_{'locked' if 'lock' in verb else 'open'}", str(verb in ("lock", "open"))
        super().__init__(rules.State._fields, results)
        self._true_states = {tuple(map(str, state)): state for state in rules.STATES}

    def random_state(self, rng: np.random.Generator) -> State:
        return list(self._true_states)[rng.integers(len(self._true_states))]

    def can_start(self, state: State, thing: str, value: str, skill: str) -> bool:
        return rules.apply(self._true_states[state], skill) is not None

    def lay_out(self, state: State, rng: np.random.Generator, earlier: Layout | None = None) -> Layout:
        return {}

    def draw(self, state: State, rng: np.random.Generator, layout: Layout | None = None) -> Rgb:
        self._scene.start_from(self._true_states[state], int(rng.integers(2**31)))
        return self._scene.picture()

    @cached_property
    def _scene(self) -> Scene:
        return Scene()
