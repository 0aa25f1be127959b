"""From episodes to a sequence model: encode, train, calibrate."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from cefito_core.bundle.manifest import Manifest, PlanningSettings
from cefito_core.console import console
from cefito_core.data.episodes import Dataset, Episode, Split, frames_of
from cefito_core.errors import DataError
from cefito_core.learning.destination import CHECKPOINT
from cefito_core.learning.encoders.image_encoder import EncoderGraph
from cefito_core.learning.encoders.text_encoder import embed_names
from cefito_core.learning.export.sequence import write_bundle
from cefito_core.learning.fitting.checkpoint import (
    RunRecord,
    check_same_data,
    load_checkpoint,
    settings_to_resume,
)
from cefito_core.learning.fitting.epochs import run_epochs
from cefito_core.learning.fitting.processes import Processes
from cefito_core.learning.fitting.trainer import Trainer, default_epochs
from cefito_core.learning.sequence.batches import Demonstrations
from cefito_core.learning.sequence.calibration import calibrate
from cefito_core.learning.sequence.episodes import check_lengths, checksum, task_actions, without_failures
from cefito_core.learning.sequence.judging import judge
from cefito_core.learning.sequence.latents import make_latents
from cefito_core.learning.sequence.model import Model
from cefito_core.learning.sequence.noise import choose_noise
from cefito_core.learning.sequence.transfer import Earlier
from cefito_core.settings import Settings

_EPOCHS_FROM_A_BUNDLE = 0.2  # of those from a random start


@dataclass(frozen=True)
class TrainedSequence:
    manifest: Manifest
    model: Model
    encoder: EncoderGraph

    def write(self, draft: Path) -> None:
        write_bundle(draft, self.manifest, self.model, self.encoder)


def train_sequence(
    dataset: Dataset,
    splits: Mapping[Split, Sequence[Episode]],
    settings: Settings,
    processes: Processes,
    folder: Path,
    *,
    resume: bool = False,
    base: Path | None = None,
) -> TrainedSequence | None:
    """None in every process but the main one. `folder` takes the checkpoint; `base` is `--from`."""
    train, val = without_failures(splits["train"]), without_failures(splits["val"])
    check_lengths(dataset.path, train, val, settings.min_steps)
    checkpoint = folder / CHECKPOINT
    stored, state = load_checkpoint(checkpoint) if resume and checkpoint.exists() else (None, {})
    if stored:
        settings = settings_to_resume(checkpoint, stored, settings)
    earlier = Earlier(base, settings) if base else None
    tasks = task_actions(train)
    for task, used in earlier.manifest.tasks.items() if earlier else ():
        tasks[task] = tuple(sorted({*used, *tasks.get(task, ())}))
    skills = sorted({skill for used in tasks.values() for skill in used})

    console.print(f"{len(skills)} skills in {len(tasks)} task(s).")
    with processes.main_first():
        if state and len(state["model"]["predictor.names"]) == len(skills):
            names = state["model"]["predictor.names"]
        elif earlier:
            names = earlier.names(skills, settings)
        else:
            names = embed_names(skills, settings.text_encoder, settings.seed)
        latents = make_latents(dataset, train, val, settings, processes.device, earlier)
    learned, checked = (
        Demonstrations(part, latents.values, latents.rows, skills, tasks, settings) for part in (train, val)
    )
    if not len(checked):
        raise DataError(
            f"{dataset.path}: the validation episodes use only tasks or actions that no training episode "
            "has. Record more of each, or change the split column."
        )
    settings = choose_noise(settings, learned, checked)
    torch.manual_seed(settings.seed)
    model = Model(settings, latents.values.shape[-1], names, len(tasks))
    if earlier:
        earlier.copy_into(model, skills, tasks)
        full = default_epochs(math.ceil(len(learned) / settings.batch_size))
        settings = settings.model_copy(
            update={"epochs": settings.epochs or round(_EPOCHS_FROM_A_BUNDLE * full)}
        )
    record = RunRecord(
        settings=settings,
        data=checksum(train, val),
        frames=latents.checksum,
        base=earlier.manifest.checksums if earlier else {},
    )
    trainer = Trainer(model, learned, checked, record, processes)
    if stored:
        check_same_data(checkpoint, stored, record)
        trainer.restore(stored, state)
        console.print(f"Resuming after epoch {stored.epochs_done}.")
    run_epochs(trainer, checkpoint if processes.is_main else None)
    if not processes.is_main:
        return None

    console.print("Calibrating on the validation episodes.")
    best = trainer.best.cpu().eval()  # the many small searches below are faster on a CPU
    strangeness = latents.strangeness[[latents.rows[frame] for frame in frames_of(val)]].flatten(0, 1)
    manifest = Manifest(
        kind=dataset.kind,
        cameras=dataset.cameras,
        input_size=latents.input_size,
        latent_size=latents.values.shape[-1],
        actions=tuple(skills),
        tasks=tasks,
        planning=PlanningSettings.of(settings),
        settings=settings.model_dump(mode="json") | {"model": "sequence"},
        calibration=calibrate(best, checked, strangeness),
        knowledge=dataset.knowledge,
        episodes={split: [episode.name for episode in episodes] for split, episodes in splits.items()},
    )
    return TrainedSequence(
        judge(manifest, best, latents, train, val, earlier.manifest if earlier else None),
        best,
        latents.encoder,
    )
