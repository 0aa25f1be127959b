"""The packing cell in motion. The arm is posed by inverse kinematics; there is no physics."""

from __future__ import annotations

import functools

import numpy as np
from numpy.typing import NDArray

from cefito_core.worlds.films.rig import Move, Posed, Spot
from cefito_core.worlds.graph import State
from cefito_core.worlds.rendered.packing import Packing
from cefito_core.worlds.world import HELD, Layout, Rgb

_GRIP = "gripper0_right_grip_site"
_WAITING = (-0.55, -0.1, -2.25), (0.6, 0.1, -2.1)  # turn, shoulder and elbow, as in the demonstrations
_MOVING_POSE = -1  # a number that no stored picture of the arm has
_NEWTON_STEPS, _NUDGE = 8, 1e-4


class PackingRig(Packing):
    """Implements `Rig`. The gripper rises before it travels, and comes down from above."""

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__()
        self._rng, self._wrist = rng, rng.uniform(0.3, 1.3)

    def home(self) -> Spot:
        return self._pose(self._rng.uniform(*_WAITING))

    def between(self, start: Spot, end: Spot, share: float) -> Spot:
        across, up = (
            (share**2, 1 - (1 - share) ** 2) if end[2] > start[2] else (1 - (1 - share) ** 2, share**2)
        )
        return np.asarray(start + np.array([across, across, up]) * (end - start), np.float64)

    def move(self, before: Posed, after: Posed) -> Move:
        (item,) = (
            thing for thing in self.things if len({self.value(s, thing) for s, _ in (before, after)}) > 1
        )
        holding = HELD in before[0]
        lying, held = (self._items(*posed) for posed in ((after, before) if holding else (before, after)))
        hang = self._stage.site(_GRIP) - held[item][:3]

        @functools.lru_cache(maxsize=1)
        def picture(spot: tuple[float, ...], carried: bool) -> Rgb:
            poses = lying | {item: np.append(spot - hang, lying[item][3:])} if carried else lying
            return self._picture(np.array(spot), poses)

        def show(spot: Spot, progress: float) -> Rgb:
            return picture(tuple(spot.round(6)), progress < 1 if holding else progress > 0)

        place = lying[item][:3] + hang
        return Move(None, place, show) if holding else Move(place, None, show)

    def _items(self, state: State, layout: Layout) -> dict[str, NDArray[np.float64]]:
        """Each item's position and turn, as the world itself poses them."""
        self.draw(state, np.random.default_rng(0), layout)
        return {item: self._joint(item).copy() for item in self.things}

    def _joint(self, item: str) -> NDArray[np.float64]:
        return np.asarray(self._stage.data.joint(f"{item.title()}_joint0").qpos)

    def _pose(self, joints: NDArray[np.float64]) -> Spot:
        turn, shoulder, elbow = joints
        self._stage.data.qpos[:9] = turn, shoulder, 0, elbow, 0, shoulder - elbow, self._wrist, 0.03, -0.03
        return self._stage.site(_GRIP)

    def _picture(self, spot: Spot, poses: dict[str, NDArray[np.float64]]) -> Rgb:
        joints = np.mean(_WAITING, axis=0)
        for _ in range(_NEWTON_STEPS):
            now = self._pose(joints)
            slopes = np.transpose([self._pose(joints + nudge) - now for nudge in _NUDGE * np.eye(3)]) / _NUDGE
            joints += np.linalg.lstsq(slopes, spot - now, rcond=None)[0].clip(-0.4, 0.4)
        self._pose(joints)
        for item, pose in poses.items():
            self._joint(item)[:] = pose
        self._stage.backdrops.pop(_MOVING_POSE, None)
        return self._stage.picture(_MOVING_POSE)
