"""Pictures of a MuJoCo model whose objects are posed directly, with no physics."""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cefito_core.errors import CefitoError
from cefito_core.worlds.world import Rgb

_Layer = tuple[Rgb, NDArray[np.float32]]  # with its depth buffer


@contextmanager
def importing_simulator(install: str = "pip install '.[sim]', in the CEFITO checkout") -> Iterator[None]:
    """Choose a renderer that needs no screen, and name the fix if it or the simulator is missing."""
    if sys.platform == "linux":
        os.environ.setdefault("MUJOCO_GL", "osmesa")
    if (
        os.environ.get("MUJOCO_GL") == "osmesa"
    ):  # its LLVM and Triton's crash in one process; torch does without
        sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
    try:
        yield
    except ModuleNotFoundError as error:
        raise CefitoError(f"This needs the Python package {error.name!r}. Run: {install}") from error
    except AttributeError as error:  # how PyOpenGL reports a missing library
        raise CefitoError(
            "The simulator cannot render. Install OSMesa (`apt install libosmesa6`) or set MUJOCO_GL=egl."
        ) from error


class Stage:
    """The arm's meshes take most of the time to render, so each of its poses is rendered once.

    size: width and height in pixels. is_backdrop: whether the body of a name is the arm's, or never moves.
    """

    HIDDEN = 5  # the group of shapes that are not shown

    def __init__(
        self, model: Any, data: Any, size: tuple[int, int], is_backdrop: Callable[[str], bool]
    ) -> None:
        self.model, self.data, self._size = model, data, size
        self._mujoco = mujoco = import_module("mujoco")
        # Without multisampling each pixel has one depth, so that the layers join exactly.
        model.vis.quality.offsamples = model.vis.quality.shadowsize = 0
        model.vis.global_.offwidth, model.vis.global_.offheight = size
        self._gl = mujoco.GLContext(*size)
        self._gl.make_current()
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        weakref.finalize(self, _free, self._gl, self._context)  # before the GL library is unloaded
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene, self._camera = mujoco.MjvScene(model, 1000), mujoco.MjvCamera()
        self._scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = False
        self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
        self._groups = model.geom_group.copy()
        self._is_backdrop = np.array([is_backdrop(model.body(body).name) for body in model.geom_bodyid])
        self.backdrops: dict[int, _Layer] = {}

    def look_through(self, camera: str) -> None:
        self._camera.type = self._mujoco.mjtCamera.mjCAMERA_FIXED
        self._camera.fixedcamid = self.model.camera(camera).id

    def look_at(self, point: tuple[float, ...], distance_m: float, azimuth: float, elevation: float) -> None:
        """The angles are in degrees."""
        camera = self._camera
        camera.lookat[:], camera.distance, camera.azimuth, camera.elevation = (
            point,
            distance_m,
            azimuth,
            elevation,
        )

    def site(self, name: str) -> NDArray[np.float64]:
        """Where a site is, with the joints as they stand."""
        self._mujoco.mj_kinematics(self.model, self.data)
        return np.array(self.data.site(name).xpos)

    def picture(self, pose: int) -> Rgb:
        """The objects as they stand in `data`. The arm is as it stood when this `pose` first came."""
        if pose not in self.backdrops:
            self.backdrops[pose] = self._render(self._is_backdrop)
        (backdrop, far), (objects, near) = self.backdrops[pose], self._render(~self._is_backdrop)
        return np.where((near < far)[..., None], objects, backdrop)

    def _render(self, shown: NDArray[np.bool_]) -> _Layer:
        mujoco, model, data, shape = self._mujoco, self.model, self.data, self._size[::-1]
        model.geom_group[:] = np.where(shown, self._groups, self.HIDDEN)
        mujoco.mj_kinematics(model, data)
        options, everything = mujoco.MjvOption(), mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(model, data, options, None, self._camera, everything, self._scene)
        rgb, depth = np.empty((*shape, 3), np.uint8), np.empty(shape, np.float32)
        frame = mujoco.MjrRect(0, 0, *self._size)
        self._gl.make_current()
        mujoco.mjr_render(frame, self._scene, self._context)
        mujoco.mjr_readPixels(rgb, depth, frame, self._context)
        return rgb[::-1], depth[::-1]


def _free(gl: Any, context: Any) -> None:
    gl.make_current()
    context.free()
    gl.free()
