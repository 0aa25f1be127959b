"""What a sequence bundle remembers of its training data: the states shown, and a simple probe for plans."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from cefito_core.learning.sequence.predictor import energy


def pair_inputs(start: Tensor, goal: Tensor, state_weight: float | Tensor) -> Tensor:
    """[n, 2·latent]: the change, and beside it the two latents themselves at `state_weight`."""
    return torch.cat([goal - start, state_weight * (goal + start)], dim=-1) * 0.5**0.5


class Probe(nn.Module):
    """A baseline's cost for each skill at each step. It scores `pair_inputs` by `weight` and `bias`.

    Logistic regression has one score for each step and skill. Nearest neighbour has one for each recorded
    window, and the best one's row of `sequences` [windows, steps] costs nothing.
    gain: the weight of these costs beside the networks' own.
    """

    weight: Tensor
    bias: Tensor
    sequences: Tensor
    state_weight: Tensor
    gain: Tensor

    def __init__(
        self, weight: Tensor, bias: Tensor, sequences: Tensor, state_weight: Tensor, gain: Tensor
    ) -> None:
        super().__init__()
        parts = {"weight": weight, "bias": bias, "sequences": sequences, "state_weight": state_weight}
        for name, value in (parts | {"gain": gain}).items():
            self.register_buffer(name, value.float().contiguous())

    def forward(self, start: Tensor, goal: Tensor, skills: int) -> Tensor:
        """Two latents [n, latent] to [n, steps, skills], never negative."""
        scores = pair_inputs(start, goal, self.state_weight) @ self.weight + self.bias
        if self.sequences.numel():
            nearest = self.sequences.index_select(0, scores.argmax(dim=1))
            return self.gain * (nearest[..., None] != torch.arange(skills, device=start.device)).float()
        return -self.gain * scores.unflatten(1, (-1, skills)).log_softmax(dim=-1)


class Recall(nn.Module):
    """states: [n, state], each one that several episodes showed. no_cost: zeros [steps, skills].

    steps_apart: [n, n], the fewest recorded steps from one state to another; -1 where none lead there.
    """

    states: Tensor
    steps_apart: Tensor
    no_cost: Tensor

    def __init__(
        self, states: Tensor, steps_apart: Tensor, no_cost: Tensor, probe: Probe | None = None
    ) -> None:
        super().__init__()
        self.register_buffer("states", states.contiguous())
        self.register_buffer("steps_apart", steps_apart.contiguous())
        self.register_buffer("no_cost", no_cost)
        self.probe = probe


class RecallGraph(nn.Module):
    def __init__(self, state: nn.Module, recall: Recall) -> None:
        super().__init__()
        self.state, self.recall = state, recall

    def forward(self, start: Tensor, goal: Tensor) -> tuple[Tensor, Tensor]:
        """Two latents [1, latent] to distances [5] and the probe's cost [steps, skills].

        Four distances are energies: from start and from goal to the nearest remembered state, between their
        states, and between their latents. The last is `steps_apart` for those nearest states.
        """
        recall, states = self.recall, self.state(torch.cat([start, goal]))
        gaps, nearest = energy(states[:, None], recall.states).min(dim=1)
        steps = recall.steps_apart.index_select(0, nearest[:1])[0].index_select(0, nearest[1:])
        distances = torch.cat([gaps, energy(states[:1], states[1:]), energy(start, goal), steps])
        if recall.probe is None:
            return distances, recall.no_cost.clone()
        return distances, recall.probe(start, goal, recall.no_cost.shape[1])[0]
