"""Which layer and grid of the frozen encoder to use, by a quick linear probe that names steps.

Fine, early features tell where small things are; coarse, later ones hold up on real video. Kernel ridge
regression gives each episode's held-out predictions in closed form, so a few hundred steps decide.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, islice

import numpy as np
import torch
from torch import Tensor

from cefito_core.bundle.preprocess import in_camera_order, prepare_picture
from cefito_core.console import console
from cefito_core.data.episodes import Dataset, Episode, Step
from cefito_core.data.media.frames import read_frames
from cefito_core.learning.encoders.image_encoder import DEFAULT_DEPTH, Backbone, pool_grid
from cefito_core.learning.held_out import ridge_held_out
from cefito_core.settings import Settings

Layer = tuple[float, int | None]  # `feature_depth` and `feature_grid`

_DEFAULT: Layer = (DEFAULT_DEPTH, None)
_OTHERS: tuple[Layer, ...] = ((DEFAULT_DEPTH, 7), (0.8, None), (0.8, 7))
_STEPS = (60, 240)  # with fewer no difference is clear; more would take long
_PER_SKILL = 15
_PENALTIES = (0.03, 0.3, 3.0)
_STATE_WEIGHTS = (0.0, 1.0)
_CLEARLY = 0.04, 1.5  # the lead that replaces the default: in share of steps, and in standard errors


class LayerProbe:
    """It runs once, when first asked, on the validation `episodes` and as many after them as it needs."""

    def __init__(
        self, dataset: Dataset, episodes: Sequence[Episode], settings: Settings, device: torch.device
    ) -> None:
        self._dataset, self._episodes, self._settings, self._device = dataset, episodes, settings, device

    def layer(self) -> Layer:
        """For a model that takes the whole grid as one vector. What the user set stays."""
        if not self._hits:
            return self._settings.feature_depth or DEFAULT_DEPTH, self._settings.feature_grid
        return clearly_best(self._hits)

    @cached_property
    def _hits(self) -> dict[Layer, Tensor]:
        settings = self._settings
        spatial = self._dataset.kind == "pictures" and settings.features == "spatial"
        if settings.feature_depth or settings.feature_grid or not spatial:
            return {}
        if len(sample := _sample(self._episodes)) < _STEPS[0]:
            return {}
        hits = score_layers(self._dataset, sample, settings, self._device)
        shares = ", ".join(f"{_name(layer)} {found.mean():.0%}" for layer, found in hits.items())
        console.print(f"Steps that a linear probe names: {shares}. Choice: {_name(clearly_best(hits))}.")
        return hits


def clearly_best(hits: dict[Layer, Tensor]) -> Layer:
    """The default, unless another layer leads it clearly. `hits` [steps] is 1 for a step named rightly."""
    best = max(hits, key=lambda layer: float(hits[layer].mean()))
    lead = hits[best] - hits[_DEFAULT]
    needed = max(_CLEARLY[0], _CLEARLY[1] * float(lead.std()) / len(lead) ** 0.5)
    return best if lead.mean() >= needed else _DEFAULT


@torch.no_grad()
def score_layers(
    dataset: Dataset, sample: Sequence[tuple[int, Step]], settings: Settings, device: torch.device
) -> dict[Layer, Tensor]:
    """For each candidate, which steps of `sample` a probe names that did not see their episode."""
    backbone, layers = Backbone(settings).to(device), (_DEFAULT, *_OTHERS)
    features = {}
    for frame, content in read_frames(dataset, [f for _, step in sample for f in (step.before, step.after)]):
        views = [
            prepare_picture(x, backbone.size, settings.crop)
            for x in in_camera_order(content, dataset.cameras)
        ]
        grids = backbone.layers(torch.from_numpy(np.stack(views)).to(device), [depth for depth, _ in layers])
        features[frame] = [
            pool_grid(found, grid).flatten().bfloat16().cpu()
            for found, (_, grid) in zip(grids, layers, strict=True)
        ]
    episode = torch.tensor([number for number, _ in sample])
    skill = torch.from_numpy(np.unique([step.action for _, step in sample], return_inverse=True)[1])
    hits = {}
    for index, layer in enumerate(layers):
        before = torch.stack([features[step.before][index] for _, step in sample]).float()
        after = torch.stack([features[step.after][index] for _, step in sample]).float()
        change, state = _kernel(after - before), _kernel(after + before)
        trials = (
            held_out_hits(change + weight * state, skill, episode, penalty)
            for weight in _STATE_WEIGHTS
            for penalty in _PENALTIES
        )
        hits[layer] = max(trials, key=lambda found: float(found.mean()))
    return hits


def held_out_hits(kernel: Tensor, skill: Tensor, episode: Tensor, penalty: float) -> Tensor:
    """[steps]: 1 where ridge regression, fitted on the other episodes, names the step's skill."""
    targets = torch.nn.functional.one_hot(skill).float()
    outputs, _ = ridge_held_out(kernel, targets, episode, penalty)
    return (outputs.argmax(dim=1) == skill).float()


def _kernel(values: Tensor) -> Tensor:
    centred = values - values.mean(dim=0)
    products = centred @ centred.T
    return products / products.diagonal().mean().clamp(min=1e-12)


def _sample(episodes: Sequence[Episode]) -> list[tuple[int, Step]]:
    """Steps with their episode's number, of only as many skills as the sample can teach."""
    counts = Counter(step.action for episode in episodes for step in episode.steps if not step.failed)
    skills = {skill for skill, _ in counts.most_common(_STEPS[1] // _PER_SKILL)}
    steps = chain.from_iterable(
        [(number, step) for step in episode.steps if step.action in skills and not step.failed][:_PER_SKILL]
        for number, episode in enumerate(episodes)
    )
    return list(islice(steps, _STEPS[1]))


def _name(layer: Layer) -> str:
    return f"depth {layer[0]}" + (f" at {layer[1]}x{layer[1]}" if layer[1] else "")
