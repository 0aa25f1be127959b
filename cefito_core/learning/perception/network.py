"""Everything from a strip of pictures to what `perception.reader` reads, as one module to export."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from cefito_core.learning.perception.cell import Cell
from cefito_core.learning.perception.fixtures import FoundFixture
from cefito_core.learning.perception.novelty import Novelty


class Network(nn.Module):
    """To maps [kinds + 1, rows, columns], looks [all fixtures' looks] and novelty [rows, columns]."""

    def __init__(self, encoder: nn.Module, cell: Cell, novelty: Novelty | None) -> None:
        super().__init__()
        self.encoder, self.novelty = encoder, novelty
        self.detector = cell.objects.detector if cell.objects else None
        self.fixtures = nn.ModuleList(map(_Looks, cell.fixtures))

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        grids = self.encoder(observation)
        nothing = 0 * grids[..., 0]
        maps = nothing if self.detector is None else self.detector(grids).sigmoid()[0]
        looks = [fixture(grids.flatten(0, 2)) for fixture in self.fixtures] or [nothing[0, 0]]
        return maps, torch.cat(looks), (nothing if self.novelty is None else self.novelty(grids))[0]


class _Looks(nn.Module):
    cells: Tensor
    weight: Tensor
    bias: Tensor

    def __init__(self, found: FoundFixture) -> None:
        super().__init__()
        self.register_buffer("cells", torch.from_numpy(found.cells.nonzero()[0]))
        self.register_buffer("weight", found.ridge.weight)
        self.register_buffer("bias", found.ridge.bias)

    def forward(self, cells: Tensor) -> Tensor:
        return self.weight @ cells[self.cells].flatten() + self.bias
