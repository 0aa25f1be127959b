"""An OGBench environment on a stage, with its arm anywhere."""

from __future__ import annotations

from typing import Any

import numpy as np

from cefito_core.worlds.rendered.stage import Stage
from cefito_core.worlds.world import Rgb

FRAME_SIZE = 224
_ARM_POSES = 256


class EnvStage:
    """arm_bounds: the lowest and the highest corner, in metres, of the box in which the gripper rests."""

    def __init__(self, env: Any, arm_bounds: tuple[tuple[float, ...], ...]) -> None:
        self.env = env
        env._arm_sampling_bounds = np.array(arm_bounds)
        env.reset(seed=0)
        size = FRAME_SIZE, FRAME_SIZE
        self._stage = Stage(
            env.model, env.data, size, lambda body: body == "world" or body.startswith("ur5e")
        )
        self._stage.look_through("front")

    def picture(self, rng: np.random.Generator) -> Rgb:
        """The objects as they stand in `env`, with the arm in one of its poses."""
        pose = int(rng.integers(_ARM_POSES))
        if pose not in self._stage.backdrops:
            self.env.np_random = np.random.default_rng(rng.integers(2**63))
            self.env.initialize_arm()
        return self._stage.picture(pose)
