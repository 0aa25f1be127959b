"""Pictures of an OGBench environment whose objects are posed directly, with no physics."""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cefito_core.errors import CefitoError, needs_extra
from cefito_core.worlds.world import Rgb

FRAME_SIZE = 224
_ARM_POSES = 256
_HIDDEN_GROUP = 5
_Layer = tuple[Rgb, NDArray[np.float32]]  # with its depth buffer


@contextmanager
def importing_simulator() -> Iterator[None]:
    """Choose a renderer that needs no screen, and name the fix if it or the simulator is missing."""
    if sys.platform == "linux":
        os.environ.setdefault("MUJOCO_GL", "osmesa")
    try:
        with needs_extra("sim"):
            yield
    except AttributeError as error:  # how PyOpenGL reports a missing library
        raise CefitoError(
            "The simulator cannot render. Install OSMesa (`apt install libosmesa6`) or set MUJOCO_GL=egl."
        ) from error


class Stage:
    """The arm's meshes take most of the time to render, so each of its poses is rendered once.

    arm_bounds: the lowest and the highest corner, in metres, of the box in which the gripper rests.
    """

    def __init__(self, env: Any, arm_bounds: tuple[tuple[float, ...], ...]) -> None:
        self.env, self._mujoco = env, import_module("mujoco")
        mujoco = self._mujoco
        env._arm_sampling_bounds = np.array(arm_bounds)
        env.reset(seed=0)
        model = env.model
        # Without multisampling each pixel has one depth, so that the layers join exactly.
        model.vis.quality.offsamples = model.vis.quality.shadowsize = 0
        model.vis.global_.offwidth = model.vis.global_.offheight = FRAME_SIZE
        self._gl = mujoco.GLContext(FRAME_SIZE, FRAME_SIZE)
        self._gl.make_current()
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        weakref.finalize(self, _free, self._gl, self._context)  # before the GL library is unloaded
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene, self._camera = mujoco.MjvScene(model, 1000), mujoco.MjvCamera()
        self._scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = False
        self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
        self._camera.type, self._camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, model.camera("front").id
        self._groups = model.geom_group.copy()
        names = [model.body(body).name for body in model.geom_bodyid]
        self._is_backdrop = np.array([name == "world" or name.startswith("ur5e") for name in names])
        self._backdrops: dict[int, _Layer] = {}

    def picture(self, rng: np.random.Generator) -> Rgb:
        """The objects as they stand in `env`, with the arm in one of its poses."""
        pose = int(rng.integers(_ARM_POSES))
        if pose not in self._backdrops:
            self.env.np_random = np.random.default_rng(rng.integers(2**63))
            self.env.initialize_arm()
            self._backdrops[pose] = self._render(self._is_backdrop)
        (backdrop, far), (objects, near) = self._backdrops[pose], self._render(~self._is_backdrop)
        return np.where((near < far)[..., None], objects, backdrop)

    def _render(self, shown: NDArray[np.bool_]) -> _Layer:
        mujoco, model, data = self._mujoco, self.env.model, self.env.data
        model.geom_group[:] = np.where(shown, self._groups, _HIDDEN_GROUP)
        mujoco.mj_kinematics(model, data)
        options, everything = mujoco.MjvOption(), mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(model, data, options, None, self._camera, everything, self._scene)
        rgb, depth = np.empty((FRAME_SIZE, FRAME_SIZE, 3), np.uint8), np.empty((FRAME_SIZE,) * 2, np.float32)
        frame = mujoco.MjrRect(0, 0, FRAME_SIZE, FRAME_SIZE)
        self._gl.make_current()
        mujoco.mjr_render(frame, self._scene, self._context)
        mujoco.mjr_readPixels(rgb, depth, frame, self._context)
        return rgb[::-1], depth[::-1]


def _free(gl: Any, context: Any) -> None:
    gl.make_current()
    context.free()
    gl.free()
