"""The reader: from the encoder's grid to one map for each fact, pooled to one logit.

Nothing is pooled before the last layer, so a fact has to be seen where it is. A reader that may conclude
"not in the other two bins, so in the third" cannot notice that a part is missing.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cefito_core.learning.facts.arguments import Phrase

_WAVES = 5  # the position code's finest wave has this many half periods across the picture
# Nats under the best place. Lower ones add nothing, and would give denormal numbers, which are very slow.
_NOTHING = -25.0


class Reader(nn.Module):
    """A fact's weights are the sum of its own vector and those of its template and its arguments.

    `parts` names these vectors, so that they carry over when the list of facts changes.
    """

    position: Tensor
    mixture: Tensor

    def __init__(self, cameras: int, side: int, channels: int, width: int) -> None:
        super().__init__()
        self.register_buffer("position", _position_code(side), persistent=False)
        self.register_buffer("mixture", torch.zeros(0, 0), persistent=False)
        self.place = nn.Parameter(0.1 * torch.randn(cameras, self.position.shape[-1], width))
        self.look = nn.Linear(channels, width)
        self.around = nn.Conv2d(width, width, 3, padding=1)
        self.blend = nn.Linear(width, width)
        self.vectors = nn.Parameter(torch.zeros(0, width + 1))
        self.parts: list[str] = []

    def set_facts(self, facts: Sequence[Phrase]) -> None:
        """Read these facts from now on. Vectors that were learned for their parts are kept."""
        wanted = [_parts(fact, len(self.position) > 1) for fact in facts]
        known = {part: row for row, part in enumerate(self.parts)}
        self.parts = list(dict.fromkeys(part for parts in wanted for part in parts))
        rows = {part: row for row, part in enumerate(self.parts)}
        vectors = 0.02 * torch.randn(len(rows), self.vectors.shape[1]).to(self.vectors)
        for part in known.keys() & rows.keys():
            vectors[rows[part]] = self.vectors.detach()[known[part]]
        mixture = torch.zeros(len(facts), len(rows))
        for fact, parts in enumerate(wanted):
            for part, share in parts.items():
                mixture[fact, rows[part]] = share
        self.vectors, self.mixture = nn.Parameter(vectors), mixture.to(vectors)

    def maps(self, grids: Tensor) -> Tensor:
        """[n, cameras, side, side, channels] to the logits [n, cameras, side, side, facts]."""
        near = F.relu(self.look(grids) + self.position @ self.place[:, None])
        around = self.around(near.flatten(0, 1).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        hidden = near + F.relu(around).reshape(near.shape)
        hidden = F.relu(self.blend(hidden)) + hidden
        weights = self.mixture @ self.vectors
        # The offset lets an untrained reader start undecided, however many places there are.
        return F.linear(hidden, weights[:, :-1], weights[:, -1] - math.log(math.prod(grids.shape[1:4])))

    def forward(self, grids: Tensor) -> Tensor:
        """[n, facts]."""
        return pool(self.maps(grids))


def pool(maps: Tensor) -> Tensor:
    """A soft maximum over all places: a hard one passes its gradient to one place, often a wrong one."""
    places = maps.flatten(1, 3)
    best = places.detach().amax(dim=1, keepdim=True)
    return (places - best).clamp(min=_NOTHING).exp().sum(dim=1).log() + best[:, 0]


def _parts(fact: Phrase, has_places: bool) -> dict[str, float]:
    """The sum of "red" and "in the tray" means both at once only where it is taken place by place."""
    if not (fact.arguments and has_places):
        return {f"fact {fact.name}": 1.0}
    # The fact's own vector counts little, so that what can be shared is learned as shared.
    parts = {f"fact {fact.name}": 0.3, f"template {fact.template}": 1.0}
    for place, word in enumerate(fact.arguments):
        parts |= {f"argument {place} {word}": 0.7, f"argument {place} {word} of {fact.template}": 0.7}
    return parts


def _position_code(side: int) -> Tensor:
    """[side, side, waves]. Smooth, so that a small shift of the camera changes it little."""
    waves = torch.cos(math.pi * (torch.arange(side)[:, None] + 0.5) / side * torch.arange(_WAVES + 1))
    return torch.einsum("yi,xj->yxij", waves, waves).flatten(2)
