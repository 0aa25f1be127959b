"""The trained networks as the graphs that search calls. Export writes exactly these to ONNX."""

from __future__ import annotations

from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cefito_core.learning.encoders.image_encoder import EncoderGraph, flatness, join_cameras
from cefito_core.learning.sequence.details import Details
from cefito_core.learning.sequence.model import Model
from cefito_core.learning.sequence.predictor import Block, Predictor, energy
from cefito_core.learning.sequence.proposal import Proposal
from cefito_core.learning.sequence.recall import Recall, RecallGraph
from cefito_core.planning.graphs import BEST_K, SIGNATURES


class DetailedEncoderGraph(nn.Module):
    """`EncoderGraph`'s outputs, the picture's details [1, places, directions], and its nearest state's."""

    def __init__(self, encoder: EncoderGraph, state: nn.Module, recall: Recall, details: Details) -> None:
        super().__init__()
        self.encoder, self.state, self.recall, self.details = encoder, state, recall, details
        self._has_grid, self._has_usual = details.windows.numel() > 1, details.usual.numel() > 0

    def forward(self, observation: Tensor) -> tuple[Tensor, ...]:
        if self._has_grid and self.encoder.backbone is not None:
            grid = join_cameras(self.encoder.backbone(observation)[None])
            latent, strangeness = self.encoder.reduction(grid)
            strangeness = torch.cat([strangeness, flatness(observation).amax().reshape(1, 1)], dim=1)
        else:
            latent, strangeness = self.encoder(observation)
            grid = latent[:, None]
        details = self.details(grid)
        if not self._has_usual:
            return latent, strangeness, details, details.clone()
        nearest = energy(self.state(latent)[:, None], self.recall.states).argmin(dim=1)
        return latent, strangeness, details, self.details.usual.index_select(0, nearest)


class ClassifierGraph(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.classifier = model.classifier

    def forward(self, start: Tensor, goal: Tensor) -> Tensor:
        """Two latents [1, latent] to -log p of each task, [1, tasks]."""
        return -F.log_softmax(self.classifier(start, goal), dim=-1)


class ProposalGraph(nn.Module):
    def __init__(self, state: nn.Module, proposal: Proposal) -> None:
        super().__init__()
        self.state, self.proposal = state, proposal

    def forward(
        self, start: Tensor, goal: Tensor, hidden: Tensor, parents: Tensor, skills: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Extend rows `parents` [n] of `hidden` by `skills` [n]; the stop symbol begins a plan."""
        states = self.state(torch.cat([start, goal]))
        context = self.proposal.context(states[:1], states[1:])
        begins = (skills == self.proposal.stop)[:, None]
        return self.proposal.step(
            context, torch.where(begins, context.tanh(), F.embedding(parents, hidden)), skills
        )


class _Distance(nn.Module):
    """The energy without the full-width head.

    With the head W = QR,  |Wh + b - g|² = |Rh - Qᵀ(g - b)|² + a constant of the goal, and R has no
    more rows than the transformer is wide.
    """

    basis: Tensor
    factor: Tensor
    bias: Tensor

    def __init__(self, predictor: Predictor) -> None:
        super().__init__()
        self.norm = predictor.norm
        basis, factor = torch.linalg.qr(predictor.head.weight.detach().double())
        self.register_buffer("basis", basis.float().contiguous())
        self.register_buffer("factor", factor.float().contiguous())
        self.register_buffer("bias", predictor.head.bias.detach())

    def target(self, goal: Tensor) -> Tensor:
        """[1, state] to [1, rows of R + 1], the constant last."""
        inside = (goal - self.bias) @ self.basis
        outside = (goal - self.bias - inside @ self.basis.T).square().mean(dim=-1, keepdim=True)
        return torch.cat([inside, outside], dim=-1)

    def forward(self, tokens: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        """The energies [n], and the misses [n, rows of R] whose squares add up to all but the constant."""
        miss = (F.linear(self.norm(tokens), self.factor) - target[:, :-1]) * len(self.bias) ** -0.5
        return (miss * miss).sum(dim=-1) + target[:, -1], miss


class PredictorStartGraph(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.state, self.predictor, self.distance = model.state, model.predictor, _Distance(model.predictor)

    def forward(self, start: Tensor, goal: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The empty plan's energy [1], the start token's cache row, and the goal as a target."""
        states = self.state(torch.cat([start, goal]))
        token, cache = self.predictor.state_in(states[:1]) + self.predictor.positions[0], []
        for block in cast(list[Block], self.predictor.blocks):
            cache.append(block.key_value(block.norm(token)))
            token = block.finish(token, cache[-1].chunk(2, dim=-1)[1])  # a lone token attends to itself
        target = self.distance.target(states[1:])
        return self.distance(token, target)[0], torch.cat(cache, dim=-1), target


class PredictorGraph(nn.Module):
    """One more step for p parents with a children each. A cache row holds one token's keys and values."""

    pairs: Tensor
    positions: Tensor
    spare: Tensor

    def __init__(self, model: Model) -> None:
        super().__init__()
        predictor = model.predictor
        self.blocks, self.distance = predictor.blocks, _Distance(predictor)
        actions = predictor.action_tokens().detach()
        self.register_buffer(
            "pairs", torch.stack([actions, predictor.mask.detach().expand_as(actions)], dim=1)
        )
        self.register_buffer("positions", predictor.positions[1:].unflatten(0, (-1, 2)))
        # Scores that fill the ranking where there are few children. They lose to any child.
        self.register_buffer("spare", 1e30 * torch.arange(1.0, BEST_K + 1, device=actions.device))

    def forward(
        self,
        inherited: Tensor,
        added: Tensor,
        rows: Tensor,
        skills: Tensor,
        skill_index: Tensor,
        step: Tensor,
        visible: Tensor,
        target: Tensor,
        cost: Tensor,
        weight: Tensor,
    ) -> tuple[Tensor, ...]:
        """Returns the best children by `weight`·energy + `cost`, their energies, the caches, and all misses.

        inherited, added: cache rows. rows: [p, past], each parent's tokens among them.
        skills: the distinct skills added. skill_index: [p, a], each child's among them.
        step: [1], steps already taken. visible: the attention bias. cost: [p·a].
        """
        parents, width = skill_index.shape[0], self.pairs.shape[-1]
        parent_rows = F.embedding(rows.flatten(), torch.cat([inherited, added]))
        past = parent_rows.reshape(parents, -1, len(self.blocks) * 2 * width)
        # The first block's projections depend only on action and position, so all parents share them.
        pairs = self.pairs.index_select(0, skills) + self.positions.index_select(0, step)
        tokens, fresh = pairs.index_select(0, skill_index.flatten()), []
        blocks = cast(list[Block], self.blocks)
        for depth, (block, cached) in enumerate(zip(blocks, past.split(2 * width, dim=-1), strict=True)):
            normed = block.norm(pairs if depth == 0 else tokens)
            key_value = block.key_value(normed)
            if depth == len(blocks) - 1:  # nothing reads the action token's last output
                tokens, normed, visible = tokens[:, 1], normed[:, 1], visible[:, 1]
            query = block.query(normed)
            if depth == 0:
                query, key_value = (
                    part.index_select(0, skill_index.flatten()) for part in (query, key_value)
                )
            fresh.append(key_value.reshape(-1, 2 * width))
            seen = torch.cat([cached, key_value.reshape(parents, -1, 2 * width)], dim=1)
            key, value = map(block.split_heads, seen.split(width, dim=-1))
            scores = block.split_heads(query.reshape(parents, -1, width)) @ key.transpose(2, 3)
            scores = scores * (width // block.heads) ** -0.5 + visible.flatten(0, -2)
            attended = (scores.softmax(dim=-1) @ value).transpose(1, 2)
            tokens = block.finish(tokens, attended.reshape(-1, *tokens.shape[1:]))
        energies, misses = self.distance(tokens, target)
        best = torch.cat([weight * energies + cost, self.spare]).topk(BEST_K, largest=False).indices
        best_energy = torch.cat([energies, torch.zeros_like(self.spare)]).index_select(0, best)
        return best, best_energy, parent_rows, torch.cat(fresh, dim=-1), misses


class TorchGraphs:
    """The graphs run by PyTorch: the scorer during training, and the reference for export."""

    def __init__(self, model: Model, encoder: EncoderGraph | None = None) -> None:
        self._device = next(model.parameters()).device
        self.device = self._device.type
        self.fixed_shapes = False
        self.modules: dict[str, nn.Module] = {
            "classifier": ClassifierGraph(model),
            "predictor_start": PredictorStartGraph(model),
            "predictor": PredictorGraph(model),
        }
        if model.proposal is not None:
            self.modules["proposal"] = ProposalGraph(model.state, model.proposal)
        if model.recall is not None:
            self.modules["recall"] = RecallGraph(model.state, model.recall)
        if encoder is not None:
            self.modules["encoder"] = encoder
            if model.recall is not None and model.details is not None:
                self.modules["encoder"] = DetailedEncoderGraph(
                    encoder, model.state, model.recall, model.details
                )

    @torch.no_grad()
    def run(self, name: str, *inputs: Any) -> list[Any]:
        tensors = (torch.tensor(x, device=self._device) if isinstance(x, np.ndarray) else x for x in inputs)
        result = self.modules[name](*tensors)
        outputs = list(result) if isinstance(result, tuple) else [result]
        fetched = len(SIGNATURES[name].fetched)
        return [output.cpu().numpy() for output in outputs[:fetched]] + outputs[fetched:]
