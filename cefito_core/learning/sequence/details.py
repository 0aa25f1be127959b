"""A second look at a picture, place by place, for what the learned state leaves out.

The learned state keeps only what tells the recorded states apart. If a tray is always packed in one order,
its last item is enough, and a tray with a gap or with two items swapped passes for a full one. So places are
also compared in the encoder's own features: along the directions in which skills change any place, and
measured against how this place varies while the state stays the same.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from cefito_core.data.episodes import Frame, Step
from cefito_core.learning.sequence.batches import seeded

_PLACES = 7  # a side
_WIDTH = 0.4  # of a place's Gaussian window, in places: a small shift then changes little
_DIRECTIONS = 12  # more would add noise
_RIDGE = 0.04  # of the mean variance
_FOLDS = 3
_TOLERATED = 0.99  # of the pairs that show one state,
_MARGIN = 1.2  # and this many times their distance
_USED = 0.25  # a skill uses the places that it changes in this share of its steps
_FEWEST_PAIRS = 10
_FRAMES_OF_A_STATE = 20
_MAX_VALUES = 2**25  # of the steps, and of the pairs

Reader = Callable[[Frame], Tensor]  # [views, cells, channels]; view 0 is the picture as recorded


class Details(nn.Module):
    """Two pictures differ at the places where their outputs are more than 1 apart.

    windows: [places, cells]. filters: [places, channels, directions], zero at places that no skill uses.
    usual: [states, places, directions], each known state's mean; empty if pictures are not held to those.
    """

    windows: Tensor
    filters: Tensor
    usual: Tensor

    def __init__(self, windows: Tensor, filters: Tensor, usual: Tensor) -> None:
        super().__init__()
        for name, value in {"windows": windows, "filters": filters, "usual": usual}.items():
            self.register_buffer(name, value.contiguous())

    def forward(self, features: Tensor) -> Tensor:
        """[n, cells, channels] to [n, places, directions]."""
        return _filtered(self.windows @ features, self.filters)

    def learn_usual(self, read: Reader, frames_by_state: Sequence[Sequence[Frame]]) -> None:
        blank = torch.zeros_like(self.filters[:, 0])
        self.usual = torch.stack(
            [
                torch.cat([self(read(f)[:1]) for f in frames[:_FRAMES_OF_A_STATE]]).mean(dim=0)
                if frames
                else blank
                for frames in frames_by_state
            ]
        )


def fit_details(
    read: Reader, cameras: int, steps: Sequence[Step], pairs: Sequence[tuple[Frame, Frame]]
) -> Details | None:
    """`pairs` each show one state, and come in the order of their episodes.

    None where they are too few to tell how a state varies, or where no skill changes more than that.
    """
    if len(pairs) < _FEWEST_PAIRS:
        return None
    views, cells, channels = read(pairs[0][0]).shape
    windows = _windows(cells, cameras)
    most = max(_FEWEST_PAIRS, _MAX_VALUES // (len(windows) * channels * views))
    idle = torch.cat([windows @ (read(a) - read(b)[:1]) for a, b in (pairs[i] for i in _some(pairs, most))])
    by_skill: dict[str, list[Tensor]] = {}
    for step in (steps[i] for i in _some(steps, most * views)):
        by_skill.setdefault(step.action, []).append(windows @ (read(step.after)[0] - read(step.before)[0]))
    effects = torch.cat([torch.stack(changes).mean(dim=0) for changes in by_skill.values()])
    count = max(_DIRECTIONS, len(by_skill) // len(windows))
    directions = torch.linalg.eigh(effects.T @ effects)[1][:, -count:]

    # Each part is measured by the others' spread, as a new picture will be.
    fold = torch.arange(len(idle)) // views * _FOLDS * views // len(idle)
    gaps = torch.cat([_gaps(idle[fold == n], _filters(idle[fold != n], directions)) for n in range(_FOLDS)])
    limit = gaps.quantile(_TOLERATED, dim=0).clamp(min=1e-6)
    filters = _filters(idle, directions) / limit[:, None, None]
    used = torch.zeros(len(windows), dtype=torch.bool)
    for changes in by_skill.values():
        used |= (_gaps(torch.stack(changes), filters) > 1).sum(dim=0) >= max(2, _USED * len(changes))
    if not used.any():
        return None
    together = _MARGIN * (gaps / limit)[:, used].amax(dim=1).quantile(_TOLERATED).clamp(min=1)
    return Details(windows, filters * used[:, None, None] / together, torch.zeros(0))


def _some(items: Sequence[object], most: int) -> list[int]:
    return sorted(torch.randperm(len(items), generator=seeded(0))[:most].tolist())


def _windows(cells: int, cameras: int) -> Tensor:
    """Row by row, for one camera after another. A feature vector is a single place."""
    if cells == 1:
        return torch.ones(1, 1)
    side = math.isqrt(cells // cameras)
    count = min(side, _PLACES)
    apart = (torch.arange(side) + 0.5) * count / side - (torch.arange(count)[:, None] + 0.5)
    line = (-0.5 * (apart / _WIDTH) ** 2).softmax(dim=1)
    return torch.kron(torch.eye(cameras), torch.kron(line, line))


def _filters(idle: Tensor, directions: Tensor) -> Tensor:
    """For each place, the matched filters for `directions`, whose outputs vary by 1 among `idle` changes."""
    filters = []
    for changes in idle.unbind(dim=1):
        spread = (changes.T @ changes).double() / len(changes)
        spread += (_RIDGE * spread.diagonal().mean() + 1e-10) * torch.eye(len(spread))
        matched = torch.linalg.solve(spread, directions.double())
        filters.append(matched @ torch.linalg.cholesky(directions.double().T @ matched).inverse().T)
    return torch.stack(filters).float()


def _filtered(places: Tensor, filters: Tensor) -> Tensor:
    return (places.transpose(0, 1) @ filters).transpose(0, 1)


def _gaps(changes: Tensor, filters: Tensor) -> Tensor:
    """[n, places, channels] to [n, places]."""
    return _filtered(changes, filters).square().sum(dim=-1).sqrt()
