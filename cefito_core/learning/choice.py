"""Train the model that the recipe names, or with `auto` `facts` wherever steps leave lasting marks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cefito_core.console import console
from cefito_core.data.episodes import Dataset, Episode, Split
from cefito_core.errors import SettingsError
from cefito_core.learning.destination import CHECKPOINT
from cefito_core.learning.encoders.layers import LayerProbe
from cefito_core.learning.facts.training import TrainedFacts, train_facts
from cefito_core.learning.fitting.checkpoint import load_checkpoint
from cefito_core.learning.fitting.processes import Processes
from cefito_core.learning.sequence.training import TrainedSequence, train_sequence
from cefito_core.recipe import on_top_of
from cefito_core.settings import Settings

_FEWEST_VALIDATION_STEPS = 10  # with fewer, the sequence model cannot tell when to refuse


@dataclass(frozen=True)
class Job:
    """folder: for checkpoint and logs. base: a bundle to go on from."""

    dataset: Dataset
    splits: Mapping[Split, Sequence[Episode]]
    processes: Processes
    folder: Path
    resume: bool = False
    base: Path | None = None

    @property
    def resumes(self) -> bool:
        return self.resume and (self.folder / CHECKPOINT).exists()


def train_model(job: Job, settings: Settings) -> TrainedFacts | TrainedSequence | None:
    """None in every process but the main one."""
    if settings.model == "facts" and settings.min_steps:
        raise SettingsError("A facts model plans any length. Leave out --steps, or use --recipe robot.")
    if settings.model == "facts":
        return _facts(job, settings)
    if settings.model == "sequence":
        return _sequence(job, settings)

    robot = on_top_of("robot", settings)
    if settings.min_steps:
        console.print("Recipe robot, since the length of plans is given.")
        return _sequence(job, robot)
    if job.resumes and load_checkpoint(job.folder / CHECKPOINT)[0].settings.model == "sequence":
        console.print("Recipe robot, as in the interrupted run.")
        return _sequence(job, robot)

    console.print("Trying recipe facts first.")
    facts = _facts(job, settings)
    settled, why = job.processes.from_main(facts_settle_it(facts, job) if facts else (True, ""))
    console.print(why)
    return facts if settled else _sequence(job, robot)


def facts_settle_it(facts: TrainedFacts, job: Job) -> tuple[bool, str]:
    """Whether to keep `facts` without training `robot`, and why."""
    known = job.dataset.knowledge
    if known.needs or known.not_while:
        return True, "Keeping recipe facts: only it obeys the preconditions in skills.yaml."
    if facts.lasting or facts.verdict.usable:
        return True, "Keeping recipe facts: the steps leave lasting marks."
    if sum(len(episode.steps) for episode in job.splits["val"]) < _FEWEST_VALIDATION_STEPS:
        return True, "Keeping recipe facts: there are too few validation steps for robot to prove itself."
    return False, "Keeping recipe robot: the steps leave no lasting marks in the pictures."


def _facts(job: Job, settings: Settings) -> TrainedFacts | None:
    if not job.processes.is_main:
        return None
    return train_facts(job.dataset, job.splits, on_top_of("facts", settings), job.processes.device, job.base)


def _sequence(job: Job, settings: Settings) -> TrainedSequence | None:
    known = job.dataset.knowledge
    if known.needs or known.not_while:
        console.print("warning: only recipe facts obeys the preconditions in skills.yaml.", style="yellow")
    if not job.resumes:  # a checkpoint knows its layer
        episodes = [*job.splits["val"], *job.splits["train"]]
        probe = LayerProbe(job.dataset, episodes, settings, job.processes.device)
        depth, grid = job.processes.from_main(probe.layer() if job.processes.is_main else (0.0, None))
        settings = settings.model_copy(update={"feature_depth": depth, "feature_grid": grid})
    return train_sequence(
        job.dataset, job.splits, settings, job.processes, job.folder, resume=job.resume, base=job.base
    )
