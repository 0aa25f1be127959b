"""What an operator may set, also during a run. The executor node offers these as its parameters."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict, Field


class PolicySettings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    dry_run: bool = Field(
        default=False, description="Plan and report, but run no skill, whatever the goal says."
    )
    confirm_steps: bool = Field(
        default=False, description="Wait for a call to confirm_step before each skill."
    )
    confirm_irreversible: bool = Field(
        default=False, description="Wait for a call to confirm_step before each skill that cannot be undone."
    )
    allow_exploring: bool = Field(default=False, description="Serve goals that ask to explore.")
    stop_for_hands: bool = Field(
        default=True,
        description="Cancel a skill when something foreign enters the scene. Acts with recipe facts only.",
    )
    watch_skills: bool = Field(
        default=False,
        description="End each skill once the camera shows its result. Needs a bundle of recipe facts.",
    )
    steady_time_s: float = Field(
        default=1.0,
        ge=0,
        le=600,
        description="With watch_skills: how long a result must hold, with nothing moving near it.",
    )
    settle_time_s: float = Field(
        default=0.5,
        ge=0,
        le=600,
        description="Pause between a skill and the next look. Cover the delay of a camera without stamps.",
    )
    max_frame_age_s: float = Field(
        default=1.0,
        ge=0.05,
        le=3600,
        description="Act on a plan only if the camera showed its scene this recently.",
    )
    skill_timeout_s: float = Field(
        default=120.0, ge=0.1, le=86400, description="The longest that a skill may run."
    )
    server_timeout_s: float = Field(
        default=10.0,
        ge=0.1,
        le=3600,
        description="Wait this long for a server to appear, or to answer a cancel.",
    )
    clear_view_timeout_s: float = Field(
        default=60.0,
        ge=0,
        le=86400,
        description="Wait this long for a hand to leave. Needs a bundle of recipe facts.",
    )
    max_skills: int = Field(
        default=32, ge=1, le=65535, description="Skills for one goal, unless the goal says."
    )
    max_failures: int = Field(
        default=3,
        ge=1,
        le=1000,
        description="After this many skills in a row failed, plan around the last (recipe facts) or end.",
    )
    max_revisits: int = Field(
        default=2, ge=0, le=1000, description="How often one plan may come back before it counts as a loop."
    )
    max_refusals: int = Field(
        default=3, ge=1, le=1000, description="End after the planner refused this many new frames in a row."
    )
