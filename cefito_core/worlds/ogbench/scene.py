"""OGBench's `scene-v0` as a camera and twelve named skills."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cefito_core.errors import CefitoError
from cefito_core.worlds.ogbench.rules import ASTRAY, CUBE_SKILLS, IN_DRAWER, SKILLS, SPOTS, State
from cefito_core.worlds.ogbench.stage import FRAME_SIZE
from cefito_core.worlds.rendered.stage import importing_simulator

TASKS = (1, 2, 3, 4, 5)
_DRAWER_OPEN_M = -0.16
_WINDOW_OPEN_M = 0.2
_TOLERANCE_M = 0.04  # OGBench's own, for the cube and both slides
_CUBE_IN_SHUT_DRAWER = np.array([0.33, -0.356, 0.066])
_DROP_IN_DRAWER = np.array([0.33, -0.24, 0.066])


class Scene:
    """One simulator. Use it from the thread that made it, since that owns the GL context."""

    def __init__(self) -> None:
        with importing_simulator():
            import gymnasium
            import mujoco
            from ogbench.manipspace.envs.scene_env import SceneEnv

        class RepeatableEnv(SceneEnv):  # type: ignore[misc]
            # OGBench settles its goal picture with random moves from a fresh, unseeded space.
            action_space = gymnasium.spaces.Box(-1.0, 1.0, (5,))

        # Goal markers would leak the answer into the picture.
        self._env = RepeatableEnv(
            "scene", visualize_info=False, terminate_at_goal=False, width=FRAME_SIZE, height=FRAME_SIZE
        )
        self._env.reset(seed=0)
        self._env.render()
        weakref.finalize(self, self._env._renderer.close)  # before the GL library is unloaded
        flags = self._env._renderer.scene.flags
        flags[mujoco.mjtRndFlag.mjRND_SHADOW] = flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
        self._rng = np.random.default_rng(0)

    def start_task(self, task: int, seed: int) -> NDArray[np.uint8]:
        """Set up one of OGBench's five tasks and return its goal picture."""
        info = self._reset(seed, {"task_id": task, "render_goal": True})
        return np.asarray(info["goal_rendered"])

    def start_from(self, state: State, seed: int) -> None:
        """Put the scene in `state`, with the arm anywhere and the cube near its spot."""
        layout = _layout(state, np.random.default_rng(seed))
        self._reset(seed, {"task_info": {"task_name": "custom", "init": layout, "goal": layout}})

    def picture(self) -> NDArray[np.uint8]:
        """The camera's RGB frame."""
        return np.asarray(self._env.render())

    def succeeded(self) -> bool:
        """OGBench's own verdict on the task that `start_task` set."""
        return bool(self._env.step(np.zeros(5))[1])

    def state(self) -> State | None:
        """The true state, or None while the drawer or the window is half open."""
        readings = self._readings()
        low, high = (_read_state(*readings, half_open=(guess, guess)) for guess in (False, True))
        return low if low == high else None

    def state_for(self, goal: State) -> State:
        """The true state, in which a half-open drawer or window counts as still to be moved."""
        state = _read_state(*self._readings(), half_open=(False, False))
        cube_must_go_in = goal.cube == IN_DRAWER != state.cube
        half_open = (not (goal.drawer_open or cube_must_go_in), not goal.window_open)
        return _read_state(*self._readings(), half_open=half_open)

    def goal_state(self) -> State:
        """The true state behind the goal picture of the current task."""
        goal = self._env.cur_task_info["goal"]
        slides_m = goal["drawer_pos"], goal["window_pos"]
        return _read_state(goal["block_xyzs"][0], goal["button_states"], slides_m, half_open=(False, False))

    def shut_drawer(self) -> None:
        """Shut the drawer without the robot, as a passer-by would."""
        data = self._env.data
        cube, slide = data.joint("object_joint_0").qpos, data.joint("drawer_slide").qpos
        if _in_drawer(cube[:3]):
            cube[1] += slide[0]
        slide[0] = 0.0
        self._env.step(np.zeros(5))

    def run(self, skill: str) -> None:
        """Run OGBench's scripted oracle for `skill` to its end. It may fail, as real skills do."""
        for _ in self.moves(skill):
            pass

    def moves(self, skill: str) -> Iterator[None]:
        """`run`, one control step at a time, so that a caller can film it or stop it."""
        if skill not in SKILLS:
            raise CefitoError(f"The scene has no skill {skill!r}. It has: {', '.join(SKILLS)}.")
        oracle, target = self._oracle(skill)
        info = self._env.compute_ob_info()
        oracle.reset(None, info)
        while not oracle.done:
            info = self._env.step(oracle.select_action(None, info | target))[4]
            yield

    def _readings(self) -> tuple[NDArray[np.float64], NDArray[np.int64], tuple[float, float]]:
        info = self._env.compute_ob_info()
        slides_m = float(info["privileged/drawer_pos"][0]), float(info["privileged/window_pos"][0])
        return info["privileged/block_0_pos"], info["button_states"], slides_m

    def _reset(self, seed: int, options: dict[str, Any]) -> dict[str, Any]:
        np.random.seed(seed)  # the oracles draw the arm's resting pose from NumPy's global state
        self._rng = np.random.default_rng(seed)
        self._env.action_space.seed(seed)
        return dict(self._env.reset(seed=seed, options=options)[1])

    def _oracle(self, skill: str) -> tuple[Any, dict[str, Any]]:
        from ogbench.manipspace.oracles.markov.button_markov import ButtonMarkovOracle
        from ogbench.manipspace.oracles.markov.cube_markov import CubeMarkovOracle
        from ogbench.manipspace.oracles.markov.drawer_markov import DrawerMarkovOracle
        from ogbench.manipspace.oracles.markov.window_markov import WindowMarkovOracle

        env = self._env
        if skill in CUBE_SKILLS:
            place = CUBE_SKILLS[skill]
            position = _DROP_IN_DRAWER if place == IN_DRAWER else np.array([*SPOTS[place], 0.02])
            return CubeMarkovOracle(env=env), {
                "privileged/target_block": 0,
                "privileged/target_block_pos": position,
                "privileged/target_block_yaw": self._rng.uniform(0, 2 * np.pi, size=1),
            }
        verb, part = skill.split()
        if verb in ("lock", "unlock"):
            button = ("drawer", "window").index(part)
            return ButtonMarkovOracle(env=env), {
                "privileged/target_button": button,
                "privileged/target_button_state": int(verb == "unlock"),
                "privileged/target_button_top_pos": env.data.site(f"btntop_{button}").xpos.copy(),
            }
        slide = env.data.joint(f"{part}_slide")
        end_m = (_DRAWER_OPEN_M if part == "drawer" else _WINDOW_OPEN_M) if verb == "open" else 0.0
        handle = env.data.site(f"{part}_handle_center").xpos + slide.xaxis * (end_m - slide.qpos[0])
        oracle = DrawerMarkovOracle if part == "drawer" else WindowMarkovOracle
        return oracle(env=env), {f"privileged/target_{part}_handle_pos": handle}


def _in_drawer(cube: NDArray[np.float64]) -> bool:
    return bool(cube[1] < -0.17 and 0.04 < cube[2] < 0.1 and abs(cube[0] - 0.33) < 0.1)


def _read_state(
    cube: NDArray[np.float64],
    unlocked: NDArray[np.int64],
    slides_m: tuple[float, float],
    half_open: tuple[bool, bool],
) -> State:
    """`half_open` says whether the drawer and the window count as open when they are at neither end."""
    opened = [
        abs(at_m - open_m) <= _TOLERANCE_M or (guess and abs(at_m) > _TOLERANCE_M)
        for at_m, open_m, guess in zip(slides_m, (_DRAWER_OPEN_M, _WINDOW_OPEN_M), half_open, strict=True)
    ]
    near = (s for s, xy in SPOTS.items() if np.linalg.norm(cube - (*xy, 0.02)) <= _TOLERANCE_M + 0.005)
    place = IN_DRAWER if _in_drawer(cube) else next(near, ASTRAY)
    return State(not unlocked[0], not unlocked[1], opened[0], opened[1], place)


def _layout(state: State, rng: np.random.Generator) -> dict[str, Any]:
    if state.cube == IN_DRAWER:
        cube = _DROP_IN_DRAWER if state.drawer_open else _CUBE_IN_SHUT_DRAWER
    else:
        cube = np.array([*SPOTS[state.cube], 0.02]) + np.array([rng.uniform(-0.02, 0.02), 0, 0])
    return {
        "block_xyzs": cube[None],
        "button_states": np.array([not state.drawer_locked, not state.window_locked], dtype=int),
        "drawer_pos": _DRAWER_OPEN_M * state.drawer_open,
        "window_pos": _WINDOW_OPEN_M * state.window_open,
    }
