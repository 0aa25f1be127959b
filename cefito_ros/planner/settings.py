"""The planner node's parameters."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from cefito_ros.runtime.cameras import CameraSettings

_AT_CONFIGURE = " Read at configure."
_TOPIC_ONLY = " For the plan topic; requests bring their own."


class PlannerSettings(CameraSettings):
    autostart: bool = Field(True, description="Configure and activate without a lifecycle manager.")
    bundle: str = Field("", description="The folder that `cefito train` wrote. A change acts within seconds.")
    device: Literal["auto", "cuda", "cpu"] = Field(
        "auto", description="Where the networks run; cuda fails without a working GPU." + _AT_CONFIGURE
    )
    threads: int = Field(0, ge=0, le=256, description="CPU threads; 0 leaves the choice." + _AT_CONFIGURE)
    fp16: bool = Field(False, description="Use half precision on the GPU." + _AT_CONFIGURE)
    tensorrt: bool = Field(False, description="Use TensorRT on the GPU." + _AT_CONFIGURE)
    replan_rate_hz: float = Field(
        5.0, ge=0.01, le=1000, description="The most plans a second on the plan topic; each uses a new frame."
    )
    frame_timeout_s: float = Field(
        2.0, ge=0.05, le=3600, description="A frame received longer ago is stale, and the plan is withdrawn."
    )
    min_confidence: float = Field(
        -1.0, ge=-1, le=1, description="Plans under it are refused as uncertain; negative: the bundle's own."
    )
    task: str = Field("", description="Plan only this task; empty: the planner chooses." + _TOPIC_ONLY)
    steps: int = Field(0, ge=0, le=255, description="The exact length; 0: the planner chooses." + _TOPIC_ONLY)
    forbidden_actions: list[str] = Field([], description="Skills that no plan may use.")
    deadline_s: float = Field(
        0.0,
        ge=0,
        le=3600,
        description="Publish the best plan so far after this long; 0: never." + _TOPIC_ONLY,
    )

    @property
    def threshold(self) -> float | None:
        return self.min_confidence if self.min_confidence >= 0 else None

    @property
    def max_gap_s(self) -> float:
        """The longest time between two frames of a topic in which nothing is taken to happen unseen."""
        return self.frame_timeout_s + 1 / self.replan_rate_hz

    @property
    def forbidden(self) -> list[str]:
        """A parameter file cannot hold an empty list, so `[""]` stands for it."""
        return [name for name in self.forbidden_actions if name]
