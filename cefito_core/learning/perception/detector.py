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

from cefito_core.learning.perception.steps import Flags, Ints

_UPDATES = 180  # of each round, for up to six kinds
_GOING_ON = 0.4  # of those, from earlier weights
_BATCH = 8
_LEARNING_RATE = 0.01
_NOISE = 0.4  # in standard deviations of the features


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
            self.epochs * len(grids) / _BATCH if self.epochs else updates
        )


@dataclass(frozen=True)
class Marks:
    """What is known of one kind in each frame.

    points: for each frame [n, 3]: x, y, and 1 if held, 0 if not, or NaN.
    elsewhere: [frames, rows, columns], from 0 to 1: how sure it is that no other lies in the cell.
    spread: of the bell around a point, in cells.
    """

    points: Sequence[NDArray[np.float64]]
    elsewhere: NDArray[np.float16]
    spread: float


def train(detector: Detector, grids: Tensor, marks: Sequence[Marks], frames: Ints, updates: int) -> None:
    """Fit each kind's map to bells around its points, in `frames`."""
    device = detector.name.weight.device
    optimiser = torch.optim.AdamW(detector.parameters(), _LEARNING_RATE, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, total_steps=updates + 2)
    points = _padded(marks)
    spreads = torch.tensor([kind.spread for kind in marks])[:, None, None]
    rows, columns = (torch.arange(size) for size in grids.shape[1:3])
    # A kind that few frames show is drawn as often as the others.
    shown = points[frames, :, 0, 0].isfinite().float()
    chances = (shown / (shown.sum(dim=0) + 1)).sum(dim=1) + 0.3 * len(marks) / len(frames)
    noise = _NOISE * torch.randn(4 * _BATCH, *grids.shape[1:])
    for _ in range(updates):
        batch = frames[torch.multinomial(chances, _BATCH, replacement=True).numpy()]
        x, y, held = points[batch, ..., None].unbind(dim=3)
        across, down = (
            (-0.5 * ((cells - centre) / spreads).square()).exp().nan_to_num()
            for cells, centre in ((columns, x), (rows, y))
        )
        bells = down[..., None] * across[..., None, :]  # [batch, kinds, points, rows, columns]
        target = bells.amax(dim=2)
        elsewhere = torch.from_numpy(np.stack([kind.elsewhere[batch] for kind in marks], axis=1))
        # Two objects do not share a spot, so each is a counterexample to all other kinds.
        weight = torch.maximum(elsewhere, (target.amax(dim=1, keepdim=True) > 0.1).float())
        told = (bells * held.isfinite()[..., None]).amax(dim=(1, 2))
        gripped = (bells * held.nan_to_num()[..., None]).amax(dim=(1, 2)) / (told + 1e-6)
        target, weight = torch.cat([target, gripped[:, None]], 1), torch.cat([weight, told[:, None]], 1)

        first = int(torch.randint(3 * _BATCH, ()))
        varied = torch.addcmul(
            noise[first : first + _BATCH], grids[batch], 0.6 + 0.6 * torch.rand(_BATCH, 1, 1, 1)
        )
        logits = detector(varied.to(device)).clamp(min=-20)
        loss = F.binary_cross_entropy_with_logits(
            logits, target.to(device), weight.to(device), reduction="sum"
        )
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()


def _padded(marks: Sequence[Marks]) -> Tensor:
    """[frames, kinds, most points, 3], filled up with NaN."""
    most = max(len(points) for kind in marks for points in kind.points)
    padded = np.full((len(marks[0].points), len(marks), max(most, 1), 3), np.nan, np.float32)
    for number, kind in enumerate(marks):
        for frame, points in enumerate(kind.points):
            padded[frame, number, : len(points)] = points
    return torch.from_numpy(padded)
