"""A small network that finds each kind of object wherever it is. It is told nothing of positions."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from cefito_core.learning.perception.steps import Flags

_UPDATES = 180  # of each round, for up to six kinds
_GOING_ON = 0.4  # of those, from earlier weights
BATCH = 8  # frames


class Detector(nn.Module):
    """Grids [n, rows, columns, channels] to logits [n, kinds + 1, rows, columns]; the last says `held`."""

    shut: Tensor

    def __init__(self, channels: int, width: int, open_: Flags) -> None:
        """open_: [kinds, rows, columns], where each is looked for."""
        super().__init__()
        kinds, shut = len(open_), F.pad(torch.from_numpy(~open_), (0, 0, 0, 0, 0, 1))
        self.register_buffer("shut", -100.0 * shut, persistent=False)
        self.mix = nn.Conv2d(channels, width, 1)
        self.around = nn.Conv2d(width, width, 3, padding=1)
        self.name = nn.Conv2d(width, kinds + 1, 1)
        nn.init.constant_(self.name.bias, -5.0)  # type: ignore[arg-type]

    def forward(self, grids: Tensor) -> Tensor:
        mixed = F.relu(self.mix(grids.permute(0, 3, 1, 2)))
        return self.name(F.relu(self.around(mixed))) + self.shut

    @torch.no_grad()
    def maps(self, grids: Tensor) -> NDArray[np.float16]:
        """Heights from 0 to 1."""
        device = self.name.weight.device
        return torch.cat(
            [self(part.to(device).float()).sigmoid().half().cpu() for part in grids.split(16)]
        ).numpy()


@dataclass(frozen=True)
class Trainer:
    """epochs: of each round, if the user set them. weights, kinds: of an earlier bundle's detector."""

    device: torch.device
    epochs: int | None = None
    weights: Mapping[str, Tensor] = field(default_factory=dict)
    kinds: Sequence[str] = ()

    def start(self, grids: Tensor, kinds: Sequence[str], open_: Flags) -> tuple[Detector, int]:
        """The detector to train, and the updates of each round."""
        updates, width = _UPDATES * max(1, len(kinds) / 6), max(32, 8 * -(-len(kinds) // 3))
        if known := [name for name in kinds if name and name in self.kinds]:
            updates, width = _GOING_ON * updates, len(self.weights["mix.bias"])
        detector = Detector(grids.shape[3], width, open_)
        for key, values in detector.state_dict().items() if known else ():
            if key.startswith("name."):
                values[[*map(kinds.index, known), -1]] = self.weights[key][
                    [*map(self.kinds.index, known), -1]
                ]
            else:
                values.copy_(self.weights[key])
        return detector.to(self.device), math.ceil(
            self.epochs * len(grids) / BATCH if self.epochs else updates
        )
