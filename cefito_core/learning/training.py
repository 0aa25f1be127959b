"""From a dataset to a bundle: split the episodes, train the model that suits them, and give its verdict."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from cefito_core.bundle.folder import read_manifest
from cefito_core.bundle.manifest import Manifest
from cefito_core.console import console
from cefito_core.data.episodes import Dataset, frames_of
from cefito_core.data.media.frames import read_frames
from cefito_core.data.splits import split_episodes
from cefito_core.data.table.reading import read_dataset
from cefito_core.errors import DataError, SettingsError
from cefito_core.learning.choice import Job, train_model
from cefito_core.learning.destination import CHECKPOINT, claim, publish, run_folder
from cefito_core.learning.fitting.processes import join
from cefito_core.recipe import on_top_of
from cefito_core.settings import Settings

__all__ = ["CHECKPOINT", "run_folder", "train_bundle"]

_SUSPECTS_SHOWN = 5


def train_bundle(
    data: Path,
    out: Path,
    settings: Settings,
    *,
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
    base: Path | None = None,
) -> None:
    """Train on the dataset at `data` and write the bundle `out`. `base` is a bundle to go on from."""
    with (
        join(device) as processes,
        claim(out, resume=resume, overwrite=overwrite) if processes.is_main else nullcontext(),
    ):
        console.quiet = not processes.is_main
        dataset = read_dataset(data)
        for warning in dataset.warnings:
            console.print(f"warning: {warning.describe(dataset.path)}", style="yellow")
        if base:
            dataset, settings = _going_on_from(base, dataset, settings)
        splits = split_episodes(dataset, settings.seed)
        for _ in read_frames(dataset, frames_of(splits["test"])):
            pass  # a damaged file should show now, not at evaluation
        console.print(
            f"{len(splits['train'])} training, {len(splits['val'])} validation and {len(splits['test'])} "
            f"test episodes. Training on {processes.device.type}."
        )
        trained = train_model(Job(dataset, splits, processes, run_folder(out), resume, base), settings)
        if trained is None:  # not the main process
            return
        console.print("Exporting to ONNX and comparing with PyTorch.")
        publish(out, trained.write, overwrite=overwrite)
        if trained.manifest.model == "facts":  # a checkpoint is of a sequence model that was not kept
            (run_folder(out) / CHECKPOINT).unlink(missing_ok=True)
    _report(out, trained.manifest)


def _going_on_from(base: Path, dataset: Dataset, settings: Settings) -> tuple[Dataset, Settings]:
    """The bundle's settings under the user's, and its episodes in the splits that they had."""
    earlier = read_manifest(base)
    if "model" in settings.model_fields_set and settings.model not in ("auto", earlier.model):
        raise SettingsError(
            f"{base} holds a {earlier.model} model, but the recipe or --steps asks for a {settings.model} "
            "model. Leave out either that or --from."
        )
    if (dataset.kind, dataset.cameras) != (earlier.kind, earlier.cameras):
        had, has = (f"{x.kind} from {', '.join(x.cameras) or 'one camera'}" for x in (earlier, dataset))
        raise DataError(f"{base} learned from {had}, but {dataset.path} has {has}. Train without --from.")
    # Otherwise an episode that the bundle learned from could be used to validate it.
    split_of = {name: split for split, names in earlier.episodes.items() for name in names}
    episodes = tuple(replace(e, split=e.split or split_of.get(e.name)) for e in dataset.episodes)
    recipe = "facts" if earlier.model == "facts" else "robot"
    return replace(dataset, episodes=episodes), on_top_of(
        recipe, settings, earlier.settings | {"epochs": None}
    )


def _report(out: Path, manifest: Manifest) -> None:
    figures = (f"Validation {key}: {value:.4g}." for key, value in manifest.validation.items())
    console.print(f"Wrote {out}, a {manifest.model} model.", *figures)
    if (verdict := manifest.verdict) is None:
        return
    headline = "usable." if verdict.usable else "not usable; it refuses every request."
    console.print(f"Verdict: {headline} {verdict.summary}", style="green" if verdict.usable else "red")
    if verdict.record_next:
        console.print("Record next:", *verdict.record_next, sep="\n  - ")
    if verdict.suspects:
        shown = (
            f"line {suspect.line}, {suspect.label!r}"
            + (f", looks like {suspect.looks_like!r}" if suspect.looks_like else "")
            for suspect in verdict.suspects[:_SUSPECTS_SHOWN]
        )
        console.print(f"{len(verdict.suspects)} label(s) may be wrong, among them:", *shown, sep="\n  - ")
