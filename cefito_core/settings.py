"""Every training setting. The defaults are recipe `robot`; a bundle stores the values it used."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

MAX_STEPS = 32

Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=1)]


class Settings(BaseModel):
    """`None` means "chosen from the data" unless a comment says otherwise."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # `auto` lets the validation episodes choose. Records from before this setting are of sequence models.
    model: Literal["auto", "sequence", "facts"] = "sequence"
    seed: int = Field(0, ge=0, lt=2**32)

    # Frozen encoders, and the latent made from their output.
    image_encoder: str = "timm:resnet18.a1_in1k"
    text_encoder: str = "hf:sentence-transformers/all-MiniLM-L6-v2"  # or `random`, for an ablation
    crop: tuple[Share, Share, Share, Share] | None = None  # left, top, right, bottom; None: whole frame
    image_size: int | None = Field(None, ge=32, le=1024)  # pixels a side; None: the encoder's own
    features: Literal["spatial", "pooled"] = "spatial"
    feature_depth: float | None = Field(None, gt=0, le=1)  # how far into the encoder the grid is taken
    feature_grid: int | None = Field(None, ge=2, le=64)  # cells a side, at most the layer's own
    latent_size: int = Field(256, ge=0)  # values kept by PCA; 0: layer-normalise and keep all
    views: Count | None = None  # versions of each picture, the clean one included; 1: no augmentation
    latent_noise: Amount | None = None  # Gaussian, in standard deviations of the latent
    latent_blend: Share | None = None  # the largest share of a random other frame that is blended in

    # Networks.
    blocks: Count = 2
    heads: Count = 4
    width: Count = 128
    mlp_ratio: Count = 2
    state_size: int = Field(64, ge=0)  # the learned space of the distance; 0: the latent itself
    action_offsets: bool = True  # a learned vector per action beside its name's embedding
    proposal: bool = True  # off: exhaustive search by energy alone
    classifier: bool = True  # off: every action is tried, whatever the task

    # Plan lengths that are trained and searched. `--steps N` sets both.
    min_steps: int = Field(0, ge=0, le=MAX_STEPS)
    max_steps: int = Field(8, ge=1, le=MAX_STEPS)

    # Loss.
    splice_share: Share = 0.5  # examples that are joined from several episodes where their states match
    loss: Literal["softmax", "triplet", "regression"] = "softmax"
    negatives: Count = 10
    negative_kind: Literal["edits", "tasks"] = "edits"
    hard_share: Share = 0.8  # `tasks` only: negatives from the window's own task
    permutation_share: Share = 0.0  # `tasks` only: negatives that reorder the true actions
    margin_min: Amount = 0.01
    margin_max: Amount = 0.1
    adaptive_margin: bool = True  # off: always `margin_max`
    position_blend: Share = 0.0  # weight of the share of differing positions in the margin
    triplet_average: Literal["all", "violated"] = "all"
    reconstruction_weight: Amount = 0.0

    # Optimiser.
    epochs: Count | None = None
    batch_size: Count = 32  # over all processes together
    learning_rate: float = Field(2e-3, gt=0)
    schedule: Literal["cosine", "constant"] = "cosine"
    weight_decay: Amount = 0.05
    ema_decay: float = Field(0.99, ge=0, lt=1)  # 0: no averaging

    # Search and refusal.
    energy_weight: Amount | None = None  # β
    length_penalty: Amount = 1.0  # λ, in nats per step
    beam_width: Count = 48  # the search budget: prefixes kept for each length
    max_tasks: Count = 8  # tasks searched when the classifier is unsure
    refuse_unfamiliar: bool = True
    min_confidence: Share = 0.5

    @model_validator(mode="after")
    def _check_together(self) -> Settings:
        rules = {
            "width must be even and a multiple of heads": self.width % self.heads or self.width % 2,
            "min_steps must not exceed max_steps": self.min_steps > self.max_steps,
            "margin_min must not exceed margin_max": self.margin_min > self.margin_max,
            "crop is [left, top, right, bottom] with left < right and top < bottom": self.crop
            and (self.crop[0] >= self.crop[2] or self.crop[1] >= self.crop[3]),
            "only loss=softmax learns several plan lengths; give --steps": self.loss != "softmax"
            and self.min_steps != self.max_steps,
            "loss=regression would collapse a learned space; set state_size=0": self.loss == "regression"
            and self.state_size,
        }
        if broken := [rule for rule, is_broken in rules.items() if is_broken]:
            raise ValueError("; ".join(broken))
        return self
