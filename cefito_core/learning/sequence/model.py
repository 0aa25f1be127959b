"""All the networks that are trained, under one roof."""

from __future__ import annotations

from torch import Tensor, nn

from cefito_core.learning.sequence.classifier import TaskClassifier
from cefito_core.learning.sequence.details import Details
from cefito_core.learning.sequence.predictor import Predictor
from cefito_core.learning.sequence.proposal import Proposal
from cefito_core.learning.sequence.recall import Recall
from cefito_core.learning.sequence.reconstruction import Reconstruction
from cefito_core.settings import Settings


class Model(nn.Module):
    """`state` maps a latent to the space in which the energy is measured, for start and goal alike."""

    def __init__(self, settings: Settings, latent_size: int, names: Tensor, tasks: int) -> None:
        super().__init__()
        width, size, actions = settings.width, settings.state_size or latent_size, len(names)
        self.state: nn.Module = nn.Identity()
        if settings.state_size:
            # The norm fixes the scale, so the energy cannot fall by shrinking the space.
            norm = nn.LayerNorm(size, elementwise_affine=False)
            self.state = nn.Sequential(
                nn.Linear(latent_size, 2 * width), nn.GELU(), nn.Linear(2 * width, size), norm
            )
        self.predictor = Predictor(settings, size, names)
        self.classifier = TaskClassifier(latent_size, width, tasks)
        self.proposal = Proposal(size, width, actions) if settings.proposal else None
        self.reconstruction = Reconstruction(width, actions) if settings.reconstruction_weight else None
        self.recall: Recall | None = None  # these two are added after training
        self.details: Details | None = None
