"""From episodes to a `facts` bundle: encode, find the cell, read its states, learn the operators."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from cefito_core.bundle.manifest import Manifest, PlanningSettings
from cefito_core.bundle.verdict import Verdict
from cefito_core.console import console
from cefito_core.data.episodes import Dataset, Episode, Split, frames_of
from cefito_core.errors import DataError
from cefito_core.learning.domain.learn import learn_schema
from cefito_core.learning.domain.verdict import give_verdict, leaves_marks
from cefito_core.learning.facts.comparing import compared
from cefito_core.learning.facts.storing import Earlier, Stored, read_earlier
from cefito_core.learning.perception.cell import learn_cell
from cefito_core.learning.perception.detector import Trainer
from cefito_core.learning.perception.footage import Footage
from cefito_core.learning.perception.network import Network
from cefito_core.learning.perception.novelty import fit_novelty
from cefito_core.learning.perception.palette import fit_palette
from cefito_core.learning.perception.states import read_traces
from cefito_core.learning.perception.steps import Recorded, Steps
from cefito_core.perception.palette import FINE
from cefito_core.perception.reader import WORKSPACE, arrays_of
from cefito_core.settings import Settings

Splits = Mapping[Split, Sequence[Episode]]


@dataclass(frozen=True)
class TrainedFacts:
    """lasting: most steps leave a mark that their skill predicts, and that can outlast the next step."""

    manifest: Manifest
    verdict: Verdict
    lasting: bool
    stored: Stored

    def write(self, draft: Path) -> None:
        self.stored.write(draft, self.manifest)


def train_facts(
    dataset: Dataset, splits: Splits, settings: Settings, device: torch.device, base: Path | None = None
) -> TrainedFacts:
    """base: a facts bundle to go on from. Its view of the scene and its way of encoding are kept."""
    torch.manual_seed(settings.seed)
    earlier = read_earlier(base, settings) if base else None
    frames = frames_of([*splits["train"], *splits["val"]])
    footage = Footage(dataset, frames, settings, device, earlier.optics if earlier else None)
    recorded = _recorded(splits, footage)
    steps = Steps.of(recorded + (_forgotten(earlier, recorded, footage, dataset) if earlier else []))

    console.print("Finding objects, places and fixtures.")
    optics = footage.optics
    trainer = Trainer(device, settings.epochs, *((earlier.detector, earlier.kinds) if earlier else ()))
    grids = footage.take(steps.frames, "grid")
    cell = learn_cell(grids, steps, optics.widths, trainer)
    arrays, novelty = {WORKSPACE: cell.workspace} | arrays_of(optics.views), None
    if optics.views:
        palette = fit_palette(footage.take(steps.frames, "picture").numpy(), steps, cell)
        arrays |= palette.to_arrays()
        novelty = fit_novelty(grids, steps.frame_episode, palette.varied[::FINE, ::FINE] & cell.workspace)
    traces = read_traces(cell, steps)

    console.print("Learning what each skill needs and does.")
    schema = learn_schema(traces, dataset.knowledge)
    verdict = give_verdict(schema, traces, settings.min_confidence)
    if earlier:
        verdict = compared(verdict, earlier.manifest, schema)
    right, _, checked = traces.read_rightly
    kept = {
        "cameras": dataset.cameras,
        "crop": optics.crop,
        "vector_size": optics.vector_size,
        "wary": settings.refuse_unfamiliar,
    }
    manifest = Manifest(
        model="facts",
        kind=dataset.kind,
        cameras=dataset.cameras,
        input_size=optics.vector_size or optics.views[0].size[1],
        latent_size=sum(cell.scene.sizes),
        actions=tuple(phrase.name for phrase in steps.phrases),
        tasks=_tasks(steps),
        planning=PlanningSettings.of(settings),
        settings=settings.model_copy(update={"model": "facts"}).model_dump(mode="json"),
        cell=schema,
        perception=cell.scene.model_copy(update=kept).model_dump(mode="json"),
        knowledge=dataset.knowledge,
        verdict=verdict,
        episodes={split: [episode.name for episode in episodes] for split, episodes in splits.items()},
        validation={"pictures_read": 100 * right / max(1, checked), "pictures": checked},
    )
    stored = Stored(Network(optics.encoder, cell, novelty), optics, arrays, steps.recorded)
    return TrainedFacts(manifest, verdict, leaves_marks(traces), stored)


def _recorded(splits: Splits, footage: Footage) -> list[Recorded]:
    parts: tuple[Split, Split] = ("train", "val")
    return [
        Recorded(
            e.name,
            e.task,
            s.line,
            s.action,
            footage.names[s.before],
            footage.names[s.after],
            s.failed,
            split == "val",
        )
        for split in parts
        for e in splits[split]
        for s in e.steps
    ]


def _forgotten(
    earlier: Earlier, recorded: Sequence[Recorded], footage: Footage, dataset: Dataset
) -> list[Recorded]:
    """Where the dataset holds only new episodes, the earlier bundle's, so that nothing is forgotten."""
    known = {(step.before, step.after) for step in recorded}
    absent = [step for step in earlier.recorded if (step.before, step.after) not in known]
    if earlier.optics is None:  # its frames were encoded in another way
        learned = {*earlier.manifest.episodes["train"], *earlier.manifest.episodes["val"]}
        lacking = 2 * len(learned - {step.episode for step in recorded}) > len(learned)
    elif 2 * len(absent) <= len(earlier.recorded):
        return []
    else:
        lacking = not all(footage.has(step.before) and footage.has(step.after) for step in absent)
    if lacking and dataset.kind == "pictures":
        raise DataError(
            f"{dataset.path} lacks the episodes that the --from bundle learned from, and so does the "
            "feature cache. Add the new episodes to the earlier dataset, and train on the whole."
        )
    if absent:
        console.print(f"Adding the earlier bundle's {len(absent)} steps from the feature cache.")
    return [step._replace(episode=f"{step.episode} (earlier)", line=0) for step in absent]


def _tasks(steps: Steps) -> dict[str, tuple[str, ...]]:
    used: dict[str, set[str]] = {}
    for step in steps.recorded:
        used.setdefault(step.task, set()).add(step.skill)
    return {task: tuple(sorted(skills)) for task, skills in sorted(used.items())}
