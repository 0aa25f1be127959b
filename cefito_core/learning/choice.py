"""Train the model that the recipe names, or with `auto` the one that the validation episodes support."""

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

_FEWEST_VALIDATION_STEPS = 10  # with fewer, no lead over `facts` could be told from luck
# The share of validation requests that `robot` must solve to replace facts that are usable, or are not.
_TO_BEAT = {True: 0.8, False: 0.5}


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
    if settled:
        return facts
    # Its checkpoint says `auto`, so that a resumed run still compares the two.
    sequence = _sequence(job, robot.model_copy(update={"model": "auto"}))
    if facts is None or sequence is None:
        return None
    wins, why = robot_wins(facts, sequence)
    console.print(why)
    return sequence if wins else facts


def facts_settle_it(facts: TrainedFacts, job: Job) -> tuple[bool, str]:
    """Whether to keep `facts` without training `robot`, and why."""
    known = job.dataset.knowledge
    predicted = f"it predicts {facts.explained:.0%} of the validation steps"
    if known.needs or known.not_while:
        return True, "Keeping recipe facts: only it obeys the preconditions in skills.yaml."
    if not facts.lasting:
        return (
            False,
            f"The steps leave no lasting facts in the pictures ({predicted}). Training recipe robot.",
        )
    if _is_whole(facts):
        return True, f"Keeping recipe facts: the steps leave lasting marks, and {predicted}."
    if facts.verdict.usable and len(job.dataset.cameras) > 1:
        return True, f"Keeping recipe facts: it reads each camera on its own, and {predicted}."
    if sum(len(episode.steps) for episode in job.splits["val"]) < _FEWEST_VALIDATION_STEPS:
        return True, "Keeping recipe facts: there are too few validation steps for robot to prove better."
    return False, f"Recipe facts has gaps: {facts.verdict.summary} Training recipe robot to compare."


def robot_wins(facts: TrainedFacts, robot: TrainedSequence) -> tuple[bool, str]:
    """Goals in words and unseen states need `facts`, so `robot` has to be clearly better."""
    solves = f"solves {robot.solved:.0%} of the validation requests"
    if not facts.lasting and not facts.verdict.usable:
        return True, f"Keeping recipe robot: the steps leave no lasting facts. It {solves}."
    if robot.solved >= _TO_BEAT[facts.verdict.usable and facts.lasting]:
        return True, f"Keeping recipe robot: it {solves}."
    return False, f"Keeping recipe facts: robot {solves}, which is too few to replace it."


def _facts(job: Job, settings: Settings) -> TrainedFacts | None:
    if not job.processes.is_main:
        return None
    return train_facts(job.dataset, job.splits, on_top_of("facts", settings), job.processes.device, job.base)


def _is_whole(facts: TrainedFacts) -> bool:
    domain = facts.manifest.domain
    return facts.verdict.usable and domain is not None and not any(thing.blind for thing in domain.things)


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
