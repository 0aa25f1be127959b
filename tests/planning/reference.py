"""Small random networks, and every plan's score worked out one sequence at a time."""

import itertools

import numpy as np
import torch

from cefito_core import Observation
from cefito_core.bench.exact import untrained
from cefito_core.settings import Settings

LATENT = 20
TASKS = {"first": "abc", "second": "bcde", "third": "ef"}


def networks(**changes):
    settings = Settings(**({"width": 16, "heads": 2, "state_size": 8, "max_steps": 4} | changes))
    manifest, model = untrained(settings, TASKS, LATENT)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if name.startswith(("proposal.head", "classifier")):
                parameter *= 3  # opinions strong enough to prune by
    calibration = manifest.calibration.model_copy(update={"energy_weight": 4.0})
    return manifest.model_copy(update={"calibration": calibration}), model


def observations(seed):
    latents = np.random.default_rng(seed).normal(size=(2, LATENT)).astype(np.float32)
    return Observation(latents[0], True), Observation(latents[1], True)


@torch.no_grad()
def brute_force(manifest, model, start, goal, lengths, forbidden=()):
    """(score, actions, energy) of every plan, best first, from the networks as they are trained."""
    settings = manifest.planning
    ends = torch.tensor(start.latent)[None], torch.tensor(goal.latent)[None]
    log_p = model.classifier(*ends).log_softmax(-1)[0]
    task_cost = dict(zip(manifest.tasks, (log_p.max() - log_p).tolist(), strict=True))
    if settings.max_tasks == 1 and not settings.proposal:
        task_cost = {min(task_cost, key=task_cost.get): 0.0}
    plans = []
    for length in lengths:
        costs = {}
        for task, cost in task_cost.items():
            for actions in itertools.product(
                sorted(set(manifest.tasks[task]) - set(forbidden)), repeat=length
            ):
                costs[actions] = min(cost, costs.get(actions, np.inf))
        if not costs:
            continue
        ids = torch.tensor(
            [[manifest.actions.index(a) for a in actions] for actions in costs], dtype=torch.long
        )
        first, last = (model.state(end).expand(len(ids), -1) for end in ends)
        energies = ((model.predictor(first, ids)[:, -1] - last) ** 2).mean(-1)
        scores = manifest.calibration.energy_weight * energies + settings.length_penalty * length
        if model.proposal:
            scores += model.proposal(first, last, ids, torch.full((len(ids),), length)).sum(-1)
        plans += [
            (s + costs[a], list(a), e)
            for s, a, e in zip(scores.tolist(), costs, energies.tolist(), strict=True)
        ]
    return sorted(plans)
