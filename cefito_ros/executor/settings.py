"""The parameters of `cefito_executor`: the policy's, and those that only a node has."""

from __future__ import annotations

from pydantic import Field

from cefito_core.execution.settings import PolicySettings
from cefito_ros.runtime.parameters import NodeSettings


class ExecutorSettings(NodeSettings, PolicySettings):
    plan_timeout_s: float = Field(
        10.0, ge=0.1, le=3600, description="Deadline for each plan, the wait for a new frame included."
    )
    skill_lease_s: float = Field(
        1.5, ge=0.1, le=3600, description="A SkillServer halts when it has not heard the executor this long."
    )
    dataset: str = Field("", description="Save the runs that begin from now on in this folder; empty: none.")
