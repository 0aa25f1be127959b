"""Run alone or under torchrun: save the gradients of a few batches to the folder given."""

import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

from cefito_core.data.table.reading import read_dataset
from cefito_core.learning.fitting.checkpoint import RunRecord
from cefito_core.learning.fitting.processes import join
from cefito_core.learning.fitting.trainer import Trainer
from cefito_core.learning.sequence.batches import Demonstrations, seeded
from cefito_core.learning.sequence.latents import make_latents
from cefito_core.learning.sequence.model import Model
from cefito_core.recipe import load_settings
from tests import toy

CASES = {"robot": ("robot", 9), "violated": ("crosstask", 9), "lone": ("paper", 1)}


def gradients_of(folder, processes):
    dataset, gradients = read_dataset(folder), {}
    for case, (recipe, size) in CASES.items():
        settings = load_settings(recipe, ["width=16", "heads=2", "blocks=2"])
        latents = make_latents(dataset, dataset.episodes, (), settings, processes.device)
        tasks = {"default": toy.ACTIONS, "spare": toy.ACTIONS[:2]}
        examples = Demonstrations(
            dataset.episodes, latents.values, latents.rows, toy.ACTIONS, tasks, settings
        )
        torch.manual_seed(0)
        model = Model(settings, latents.values.shape[-1], torch.randn(6, 4), 2)
        trainer = Trainer(model, examples, examples, RunRecord(settings=settings, data=""), processes)
        trainer.compute_gradients(examples.batch(examples.paths[:size], seeded(0), 0.3, 0.1))
        gradients |= {f"{case}/{key}": value.grad for key, value in model.named_parameters()}
    return gradients


if __name__ == "__main__":
    with join("cpu") as joined:
        data = Path(sys.argv[1])
        save_file(gradients_of(data, joined), data / f"shared{joined.rank}.safetensors")
