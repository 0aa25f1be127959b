"""From a dataset to a bundle: split, encode, train, calibrate, export."""

from __future__ import annotations

import hashlib
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from cefito_core.console import console
from cefito_core.data.episodes import Episode, cut_windows, frames_of
from cefito_core.data.media.frames import read_frames
from cefito_core.data.splits import split_episodes
from cefito_core.data.table.reading import read_dataset
from cefito_core.errors import CefitoError, DataError
from cefito_core.files import atomic_folder, is_occupied
from cefito_core.learning.encoders.text_encoder import embed_names
from cefito_core.learning.export.sequence import write_bundle
from cefito_core.learning.fitting.checkpoint import Progress, check_same_run, load_checkpoint, save_checkpoint
from cefito_core.learning.fitting.processes import Processes, join
from cefito_core.learning.fitting.trainer import Trainer
from cefito_core.learning.sequence.batches import Examples
from cefito_core.learning.sequence.calibration import calibrate
from cefito_core.learning.sequence.graphs import TorchGraphs
from cefito_core.learning.sequence.latents import Latents, make_latents
from cefito_core.learning.sequence.model import Model
from cefito_core.learning.sequence.noise import choose_noise
from cefito_core.planning.bundle import MANIFEST
from cefito_core.planning.manifest import Manifest, PlanningSettings
from cefito_core.planning.planner import Observation, Planner
from cefito_core.settings import Settings

CHECKPOINT = "checkpoint.safetensors"
_VALIDATION_WINDOWS = 200
_VALIDATION_SEQUENCES = 100_000  # bounds the time that an exhaustive search takes for the figure


def run_folder(bundle: Path) -> Path:
    """Where a bundle's checkpoint and TensorBoard logs go: beside it, so that it stays small."""
    return bundle.resolve().with_name(f"{bundle.resolve().name}.training")


def train_bundle(
    data: Path,
    out: Path,
    settings: Settings,
    *,
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
) -> None:
    """Train on the dataset at `data` and write the bundle `out`."""
    _check_destination(out, resume, overwrite)
    dataset = read_dataset(data)
    splits = split_episodes(dataset, settings.seed)
    train, val = splits["train"], splits["val"]
    _check_lengths(dataset.path, train, val, settings)
    for _ in read_frames(dataset, frames_of(splits["test"])):
        pass  # a damaged file should show now, not at evaluation
    tasks = task_actions(train)
    actions = sorted({action for used in tasks.values() for action in used})

    with join(device) as processes:
        console.quiet = not processes.is_main
        console.print(
            f"{len(train)} training, {len(val)} validation and {len(splits['test'])} test episodes; "
            f"{len(actions)} actions in {len(tasks)} task(s). Training on {processes.device.type}."
        )
        with processes.main_first():
            names = embed_names(actions, settings.text_encoder, settings.seed)
            latents = make_latents(dataset, train, val, settings, processes.device)
        examples = [
            Examples(part, latents.values, latents.rows, actions, tasks, settings) for part in (train, val)
        ]
        if not len(examples[1]):
            raise DataError(
                f"{dataset.path}: the validation episodes use only tasks or actions that no training episode "
                "has. Record more of each, or change the split column."
            )
        settings = choose_noise(settings, *examples)
        torch.manual_seed(settings.seed)
        model = Model(settings, latents.values.shape[-1], names, len(tasks))
        progress = Progress(settings=settings, data=_checksum(train, val))
        trainer = Trainer(model, examples[0], examples[1], progress, processes)
        _optimise(trainer, run_folder(out), resume, processes)
    if not processes.is_main:
        return

    console.print("Calibrating on the validation episodes.")
    strangeness = latents.strangeness[[latents.rows[frame] for frame in frames_of(val)]].flatten(0, 1)
    manifest = Manifest(
        kind=dataset.kind,
        input_size=latents.input_size,
        latent_size=latents.values.shape[-1],
        actions=tuple(actions),
        tasks=tasks,
        planning=PlanningSettings.of(settings),
        settings=settings.model_dump(mode="json"),
        calibration=calibrate(trainer.best.eval(), examples[1], strangeness),
        episodes={split: [episode.name for episode in episodes] for split, episodes in splits.items()},
    )
    figures = _validation_figures(Planner(manifest, TorchGraphs(trainer.best)), val, latents)
    console.print("Exporting to ONNX and comparing with PyTorch.")
    with atomic_folder(out, overwrite=overwrite) as draft:
        write_bundle(
            draft, manifest.model_copy(update={"validation": figures}), trainer.best, latents.encoder
        )
    console.print(f"Wrote {out}.", *(f"Validation {key}: {value:.4g}." for key, value in figures.items()))


def task_actions(episodes: Sequence[Episode]) -> dict[str, tuple[str, ...]]:
    """A(c): the actions that each task uses in `episodes`."""
    used: dict[str, set[str]] = {}
    for episode in episodes:
        used.setdefault(episode.task, set()).update(step.action for step in episode.steps)
    return {task: tuple(sorted(used[task])) for task in sorted(used)}


def _check_destination(out: Path, resume: bool, overwrite: bool) -> None:
    checkpoint = run_folder(out) / CHECKPOINT
    if is_occupied(out) and not (out / MANIFEST).is_file():
        raise CefitoError(f"{out} exists and is not a bundle, so it is left alone. Choose another --out.")
    if is_occupied(out) and not overwrite:
        raise CefitoError(f"{out} already holds a bundle. Choose another --out, or add --overwrite.")
    if checkpoint.exists() and not (resume or overwrite):
        raise CefitoError(
            f"{checkpoint} holds an earlier run. Add --resume to continue it, or --overwrite to start again."
        )


def _check_lengths(path: Path, train: Sequence[Episode], val: Sequence[Episode], settings: Settings) -> None:
    for name, episodes in (("training", train), ("validation", val)):
        longest = max(episodes, key=lambda episode: len(episode.steps))
        if len(longest.steps) < settings.min_steps:
            raise DataError(
                f"{path}, line {longest.steps[0].line}: the {name} episodes are too short for plans of "
                f"{settings.min_steps} steps; the longest, {longest.name!r}, has {len(longest.steps)}. "
                "Lower --steps, or record longer episodes."
            )


def _checksum(*splits: Sequence[Episode]) -> str:
    """Of what is learned from, but not of where the dataset lies."""
    content = [
        [
            (
                e.name,
                e.task,
                [(s.action, s.before.path.name, s.before.at, s.after.path.name, s.after.at) for s in e.steps],
            )
            for e in split
        ]
        for split in splits
    ]
    return hashlib.sha256(repr(content).encode()).hexdigest()


def _optimise(trainer: Trainer, folder: Path, resume: bool, processes: Processes) -> None:
    checkpoint, logs = folder / CHECKPOINT, folder / "tensorboard"
    if resume and checkpoint.exists():
        progress, state = load_checkpoint(checkpoint)
        check_same_run(checkpoint, progress, trainer.progress)
        trainer.restore(progress, state)
        console.print(f"Resuming after epoch {progress.epochs_done}.")
    elif processes.is_main:
        shutil.rmtree(logs, ignore_errors=True)
    writer = SummaryWriter(logs, purge_step=trainer.progress.epochs_done + 1) if processes.is_main else None
    while trainer.progress.epochs_done < trainer.epochs:
        began = time.monotonic()
        losses, epoch = trainer.run_epoch(), trainer.progress.epochs_done
        if writer:
            save_checkpoint(checkpoint, trainer.progress, trainer.state())
            for name, value in losses.items():
                writer.add_scalar(name, value, epoch)
            writer.flush()
        minutes = (time.monotonic() - began) * (trainer.epochs - epoch) / 60
        shown = ", ".join(
            f"{name[4:]} {value:.3f}" for name, value in losses.items() if name.startswith("val/")
        )
        console.print(f"Epoch {epoch}/{trainer.epochs}, {minutes:.1f} min left. Validation: {shown}")
    if writer:
        writer.close()


def _validation_figures(planner: Planner, val: Sequence[Episode], latents: Latents) -> dict[str, float]:
    """Exact matches, in percent, on a sample of validation windows whose length is given."""
    manifest = planner.manifest
    windows = cut_windows(val, manifest.min_steps, manifest.max_steps)
    sequences = (
        1 if manifest.planning.proposal else max(map(len, manifest.tasks.values())) ** manifest.max_steps
    )
    count = min(len(windows), _VALIDATION_WINDOWS, _VALIDATION_SEQUENCES // sequences)
    matches = []
    for index in np.random.default_rng(0).permutation(len(windows))[:count]:
        window = windows[index]
        ends = (
            Observation(latents.values[latents.rows[frame], 0].numpy(), True)
            for frame in (window.start, window.goal)
        )
        matches.append(
            tuple(planner.rank(next(ends), next(ends), len(window.steps))[0][0].actions) == window.actions
        )
    return {"success_rate": 100 * float(np.mean(matches)), "windows": count} if matches else {}
