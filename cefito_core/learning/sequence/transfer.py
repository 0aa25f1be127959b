"""Going on from a sequence bundle, with its reduction and weights and with room for new skills and tasks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from safetensors.torch import load
from torch import Tensor

from cefito_core.bundle.folder import read_manifest, read_part
from cefito_core.errors import SettingsError
from cefito_core.learning.encoders.reduction import Reduction
from cefito_core.learning.encoders.text_encoder import embed_names
from cefito_core.learning.export.sequence import WEIGHTS
from cefito_core.learning.sequence.model import Model
from cefito_core.settings import Settings

# The weights were learned for these, so they cannot change.
_BUILT_IN = (
    *("image_encoder", "image_size", "text_encoder", "crop", "features", "latent_size", "state_size"),
    *("blocks", "heads", "width", "mlp_ratio", "action_offsets", "proposal", "feature_depth", "feature_grid"),
)
_BY_SKILL = ("predictor.names", "predictor.offsets", "reconstruction.head.")
_BY_SYMBOL = ("proposal.symbols.", "proposal.head.2.")  # the skills, then the stop
_BY_TASK = ("classifier.layers.6.",)


class Earlier:
    """A trained bundle as the start of another training."""

    def __init__(self, bundle: Path, settings: Settings) -> None:
        self.manifest = read_manifest(bundle)
        self._weights = load(read_part(bundle, self.manifest, WEIGHTS))
        parts = ("mean", "channels", "basis", "spread")
        self.reduction = Reduction(*(self._weights[f"reduction.{name}"] for name in parts))
        stored = Settings.model_validate(self.manifest.settings)
        if changed := [key for key in _BUILT_IN if getattr(stored, key) != getattr(settings, key)]:
            raise SettingsError(
                f"{bundle} was trained with {changed[0]}={getattr(stored, changed[0])}, which --from cannot "
                "change. Leave that setting out, or train without --from."
            )

    def names(self, skills: Sequence[str], settings: Settings) -> Tensor:
        """[skills, size]. New names are centred and scaled as the bundle's own were."""
        old = self.manifest.actions
        rows = dict(zip(old, self._weights["predictor.names"], strict=True))
        if new := [skill for skill in skills if skill not in rows]:
            embedded = embed_names([*old, *new], settings.text_encoder, settings.seed)
            centred = embedded - embedded[: len(old)].mean(dim=0)
            scale = float(centred[: len(old)].square().mean().sqrt()) or 1.0
            rows |= dict(zip(new, centred[len(old) :] / scale, strict=True))
        return torch.stack([rows[skill] for skill in skills])

    def copy_into(self, model: Model, skills: Sequence[str], tasks: Mapping[str, Sequence[str]]) -> None:
        """Rows of new skills and tasks keep their random start."""
        skill_rows = [skills.index(skill) for skill in self.manifest.actions]
        rows_of = {
            _BY_SKILL: skill_rows,
            _BY_SYMBOL: [*skill_rows, len(skills)],
            _BY_TASK: [list(tasks).index(task) for task in self.manifest.tasks],
        }
        for name, value in model.state_dict().items():
            if name in self._weights:
                rows = next((rows for names, rows in rows_of.items() if name.startswith(names)), slice(None))
                value[rows] = self._weights[name]
