"""The parameters of `cefito_executor`."""

from __future__ import annotations

from pydantic import Field

from cefito_ros.runtime.parameters import NodeSettings


class ExecutorSettings(NodeSettings):
    dry_run: bool = Field(False, description="Plan and report, but run no skill, whatever the goal says.")
    confirm_steps: bool = Field(False, description="Wait for a call to confirm_step before each skill.")
    settle_time_s: float = Field(
        0.5, ge=0, le=600, description="Pause between a skill and the next look. Cover the camera's delay."
    )
    skill_timeout_s: float = Field(120.0, ge=0.1, le=86400, description="The longest that a skill may run.")
    plan_timeout_s: float = Field(
        10.0, ge=0.1, le=3600, description="Deadline for each plan, the wait for a new frame included."
    )
    server_timeout_s: float = Field(
        10.0, ge=0.1, le=3600, description="Wait this long for a server to appear, or to answer a cancel."
    )
    max_skills: int = Field(32, ge=1, le=65535, description="Skills for one goal, unless the goal says.")
    max_failures: int = Field(
        3, ge=1, le=1000, description="End after this many skills in a row failed or changed nothing."
    )
    max_revisits: int = Field(
        2, ge=0, le=1000, description="How often one plan may come back before it counts as a loop."
    )
    max_refusals: int = Field(
        3, ge=1, le=1000, description="End after the planner refused this many new frames in a row."
    )
