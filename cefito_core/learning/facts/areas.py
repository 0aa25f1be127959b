"""Where each fact can show: at the cells in which a fact of its template showed in training.

The reader never saw a vial on the bench, so nothing taught it that this is not "in the tray". Outside its
area a fact does not count, and a dropped object is then as unseen as a missing one.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cefito_core.learning.facts.discovery import Discovery
from cefito_core.learning.facts.grids import Grids
from cefito_core.learning.facts.reader import Reader, pool
from cefito_core.learning.facts.steps import Ints, Steps

_MOST_FRAMES = 3000
_SHOWS = -1.0  # the logit from which a fact's best cell means something
_STRAYS = 0.005  # the share of validation's sightings that may lie outside an area before it is widened
_OUTSIDE = 50.0  # logits that a fact loses outside its area


class Areas(nn.Module):
    """inside: [cameras, side, side, facts], 1 or 0."""

    inside: Tensor

    def __init__(self, inside: Tensor) -> None:
        super().__init__()
        self.register_buffer("inside", inside.float().contiguous())

    @classmethod
    def fit(cls, found: Discovery, reader: Reader, grids: Grids, steps: Steps) -> Areas:
        """Few examples leave holes in an area. Validation finds those, and the area grows over them."""
        templates = np.array([fact.template for fact in found.facts])
        alike = torch.from_numpy(templates[:, None] == templates).float()
        learned, checked = (
            _sightings(found, reader, grids, steps.frames_in(chosen)) @ alike
            for chosen in (~steps.validation, steps.validation)
        )
        inside = (learned > 0) | ~learned.flatten(0, 2).any(dim=0)
        for _ in range(grids.shape[1]):
            strays = (checked * ~inside).sum(dim=(0, 1, 2)) > _STRAYS * checked.sum(dim=(0, 1, 2))
            inside = torch.where(strays, _grown(inside), inside)
        return cls(inside | (checked > 0))

    @property
    def near(self) -> Tensor:
        """[cameras, side, side]: the cells in or beside any area."""
        return _grown(self.inside).any(dim=-1)

    def forward(self, maps: Tensor) -> Tensor:
        """The reader's maps [n, cameras, side, side, facts], lowered outside the areas."""
        return maps + _OUTSIDE * (self.inside - 1)


@torch.no_grad()
def _sightings(found: Discovery, reader: Reader, grids: Grids, frames: Ints) -> Tensor:
    """[cameras, side, side, facts]: how often a fact that held showed best there, in all views."""
    counts = torch.zeros(grids.shape[:-1].numel(), len(found.facts))
    for rows in grids.all_views(frames[:: 1 + len(frames) // _MOST_FRAMES]).split(64):
        maps = reader.maps(grids.values[rows].float())
        seen = torch.from_numpy(found.holds)[grids.frame_of(rows)] & (pool(maps) > _SHOWS)
        counts.scatter_add_(0, maps.flatten(1, 3).argmax(dim=1), seen.float())
    return counts.unflatten(0, grids.shape[:-1])


def _grown(inside: Tensor) -> Tensor:
    return F.max_pool2d(inside.float().movedim(-1, 1), 3, stride=1, padding=1).movedim(1, -1) > 0
