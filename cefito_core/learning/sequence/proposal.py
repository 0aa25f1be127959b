"""The proposal q(actions | start, goal): autoregressive, with a stop symbol."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Proposal(nn.Module):
    """A GRU that sees start and goal at every step. Symbol `stop` ends a plan and also begins one."""

    def __init__(self, state_size: int, width: int, actions: int) -> None:
        super().__init__()
        self.stop = actions
        self.compare = nn.Sequential(
            nn.Linear(3 * state_size, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.symbols = nn.Embedding(actions + 1, width)
        self.cell = nn.GRUCell(width, width)
        self.head = nn.Sequential(nn.Linear(2 * width, width), nn.GELU(), nn.Linear(width, actions + 1))

    def context(self, start: Tensor, goal: Tensor) -> Tensor:
        """Two states [batch, state] to [batch, width]; its tanh is the first hidden state."""
        return self.compare(torch.cat([start, goal, goal - start], dim=-1))

    def step(self, context: Tensor, hidden: Tensor, symbols: Tensor) -> tuple[Tensor, Tensor]:
        """Read one symbol. Returns -log q of the next, [batch, actions + 1], and the new hidden state."""
        hidden = self.cell(self.symbols(symbols) + context, hidden)
        logits = self.head(torch.cat([hidden, context.expand_as(hidden)], dim=-1))
        return -F.log_softmax(logits.float(), dim=-1), hidden

    def forward(self, start: Tensor, goal: Tensor, actions: Tensor, lengths: Tensor) -> Tensor:
        """-log q of each of the first `lengths` actions, then of the stop, then zeros: [batch, steps + 1]."""
        place = torch.arange(actions.shape[1] + 1, device=actions.device)
        targets = F.pad(actions, (0, 1)).masked_fill(place >= lengths[:, None], self.stop)
        context = self.context(start, goal)
        hidden, symbols, costs = context.tanh(), torch.full_like(lengths, self.stop), []
        for target in targets.unbind(dim=1):
            cost, hidden = self.step(context, hidden, symbols)
            costs.append(cost.gather(1, target[:, None])[:, 0])
            symbols = target
        return torch.stack(costs, dim=1) * (place <= lengths[:, None])
