"""From two pictures to a plan: encode, narrow the actions, search, and decide whether to act."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cefito_core.errors import DeadlineError, RequestError, SearchTooLargeError
from cefito_core.planning.bundle import MANIFEST, read_manifest, read_part
from cefito_core.planning.graphs import Graphs
from cefito_core.planning.manifest import Manifest
from cefito_core.planning.plan import Candidate, Plan, Status
from cefito_core.planning.preprocess import prepare_features, prepare_picture
from cefito_core.planning.request import Vocabulary, likely_tasks, make_poll, plan_lengths
from cefito_core.planning.sequence.confidence import confidence
from cefito_core.planning.sequence.search import exhaustive_search, guided_search
from cefito_core.planning.sequence.tree import Query, Scored, Tree

# The head start of the plan being followed: enough to outweigh an equally good order of its steps.
_PREFERENCE_NATS = 1.5


@dataclass(frozen=True, eq=False)
class Observation:
    """An encoded picture. Encode a goal once and pass this in its place."""

    latent: NDArray[np.float32]
    familiar: bool


class Planner:
    """Plans with one bundle. Make one with `Planner.load`; it may be shared between threads."""

    def __init__(self, manifest: Manifest, graphs: Graphs, device_note: str = "") -> None:
        self.manifest = manifest
        self.actions = manifest.actions
        self.tasks = tuple(manifest.tasks)
        self.bundle_id = manifest.checksums.get(MANIFEST, "")[:12]
        self.device = graphs.device
        self.device_note = device_note
        self._graphs = graphs
        self._vocabulary = Vocabulary(manifest)
        self._searching = threading.Lock()

    @classmethod
    def load(
        cls,
        bundle: str | PathLike[str],
        device: str = "auto",
        *,
        threads: int | None = None,
        fp16: bool = False,
        tensorrt: bool = False,
    ) -> Planner:
        """Open a bundle on `cuda`, on `cpu`, or with `auto` on whichever works; see `device_note`."""
        from cefito_core.planning.runtime import open_graphs  # so that importing the package stays quick

        folder = Path(bundle).expanduser()
        manifest = read_manifest(folder)
        models = {name: read_part(folder, manifest, f"{name}.onnx") for name in manifest.graphs}
        planner = cls(manifest, *open_graphs(models, device, threads, fp16, tensorrt))
        if planner.device == "cuda":
            planner._warm_up()
        return planner

    def encode(self, observation: NDArray[Any] | Observation) -> Observation:
        """Encode a uint8 RGB picture of any size, or a feature vector for a bundle trained on features."""
        if isinstance(observation, Observation):
            if observation.latent.shape != (self.manifest.latent_size,):
                raise RequestError("This observation was encoded by another bundle. Encode it again.")
            return observation
        manifest, array = self.manifest, np.asarray(observation)
        prepared: NDArray[Any]
        if manifest.kind == "pictures":
            prepared = prepare_picture(array, manifest.input_size, manifest.settings.crop)
        else:
            prepared = prepare_features(array, manifest.input_size)
        latent, strangeness = self._graphs.run("encoder", prepared[None])
        limits = manifest.calibration.strangeness_limits
        return Observation(latent[0], limits is None or bool((strangeness[0] <= limits).all()))

    def plan(
        self,
        start: NDArray[Any] | Observation,
        goal: NDArray[Any] | Observation,
        steps: int | None = None,
        *,
        task: str | None = None,
        forbidden: Iterable[str] = (),
        deadline_s: float | None = None,
        cancelled: Callable[[], bool] | None = None,
        min_confidence: float | None = None,
        exhaustive: bool = False,
        prefer: Sequence[str] | None = None,
    ) -> Plan:
        """The actions that lead from `start` to `goal`, or a refusal.

        steps: the exact length; None lets the bundle choose.
        task: search this task only; None asks the classifier.
        forbidden: actions that must not appear.
        deadline_s: seconds from now at which the best plan so far is returned.
        cancelled: polled during search; True raises `SearchCancelledError`.
        min_confidence: below it the answer is `uncertain`; None takes the bundle's setting.
        exhaustive: score every sequence instead of searching within the budget.
        prefer: what remains of the plan being followed; it is kept unless another is clearly better.
        """
        began = time.monotonic()
        start, goal = self.encode(start), self.encode(goal)
        if deadline_s is not None and deadline_s > 0:
            deadline_s = max(0.0, deadline_s - (time.monotonic() - began))
        candidates, optimal = self.rank(
            start,
            goal,
            steps,
            task=task,
            forbidden=forbidden,
            deadline_s=deadline_s,
            cancelled=cancelled,
            exhaustive=exhaustive,
            prefer=prefer,
        )
        return self.decide(start, goal, candidates, optimal, min_confidence)

    def rank(
        self,
        start: NDArray[Any] | Observation,
        goal: NDArray[Any] | Observation,
        steps: int | None = None,
        *,
        task: str | None = None,
        forbidden: Iterable[str] = (),
        deadline_s: float | None = None,
        cancelled: Callable[[], bool] | None = None,
        exhaustive: bool = False,
        prefer: Sequence[str] | None = None,
    ) -> tuple[list[Candidate], bool]:
        """The best sequences, and whether the first is proven best. It never refuses: use `plan` to act."""
        settings, poll = self.manifest.settings, make_poll(deadline_s, cancelled)
        shortest, longest = plan_lengths(self.manifest, steps)
        latents = self.encode(start).latent[None], self.encode(goal).latent[None]
        tasks, task_cost, missed = self._choose_tasks(latents, task)
        allowed = self._vocabulary.used[tasks] | (task is None and not settings.classifier)
        allowed[:, self._vocabulary.actions(forbidden)] = False
        if shortest and not allowed.any():
            raise RequestError(
                f"Every action of task {self.tasks[tasks[0]]!r} is forbidden. Allow at least one."
            )
        query = Query(
            *latents,
            allowed=allowed,
            task_cost=task_cost,
            shortest=shortest,
            longest=longest,
            energy_weight=self.manifest.calibration.energy_weight,
            length_penalty=settings.length_penalty,
            proposal_width=settings.width if settings.proposal else 0,
            preferred=self._vocabulary.actions(prefer) if prefer else None,
            preference=_PREFERENCE_NATS if settings.proposal else settings.margin_min,
            poll=poll,
        )
        tree = Tree(self._graphs, query)
        try:
            with self._searching:
                if exhaustive or not settings.proposal:
                    exhaustive_search(tree)
                else:
                    if deadline_s is not None:
                        guided_search(tree, width=1)  # have a whole plan in hand early
                    missed = min(missed, guided_search(tree, settings.beam_width))
        except DeadlineError:
            if not tree.leaders:
                raise
            missed = -np.inf
        if not tree.leaders:
            raise RequestError("The networks gave no finite score for these inputs. Check their values.")
        return [self._name(plan, tasks) for plan in tree.leaders], bool(tree.best_score <= missed)

    def decide(
        self,
        start: Observation,
        goal: Observation,
        candidates: Sequence[Candidate],
        optimal: bool,
        min_confidence: float | None = None,
    ) -> Plan:
        """Turn the result of `rank` into a plan, or into a refusal that carries no actions."""
        best = candidates[0]
        needed = self.manifest.settings.min_confidence if min_confidence is None else min_confidence
        if not 0 <= needed <= 1:
            raise RequestError(f"min_confidence is {needed}. Give a probability from 0 to 1.")
        if strange := [name for name, seen in (("start", start), ("goal", goal)) if not seen.familiar]:
            reason = f"Nothing in the training data looks like the {' or the '.join(strange)}."
            return Plan(Status.UNFAMILIAR_SCENE, energy=best.energy, reason=reason)
        if best.confidence < needed:
            reason = (
                f"The best plan has confidence {best.confidence:.2f}, under the threshold of {needed:.2f}."
            )
            return Plan(Status.UNCERTAIN, best.task, [], best.energy, best.confidence, optimal, reason=reason)
        status = Status.PLANNED if best.actions else Status.GOAL_REACHED
        return Plan(
            status, best.task, best.actions, best.energy, best.confidence, optimal, list(candidates[1:])
        )

    def _choose_tasks(
        self, latents: tuple[NDArray[np.float32], ...], task: str | None
    ) -> tuple[NDArray[np.int64], NDArray[np.float32], float]:
        if task is not None or len(self.tasks) == 1:
            return (
                np.array([0 if task is None else self._vocabulary.task(task)]),
                np.zeros(1, np.float32),
                np.inf,
            )
        settings, (cost,) = self.manifest.settings, self._graphs.run("classifier", *latents)
        return likely_tasks(cost[0], settings.max_tasks if settings.classifier else 1)

    def _name(self, plan: Scored, tasks: NDArray[np.int64]) -> Candidate:
        sure = confidence(self.manifest.calibration.confidence, plan.energy, plan.surprise, len(plan.actions))
        actions = [self.actions[number] for number in plan.actions]
        return Candidate(self.tasks[tasks[plan.task]], actions, plan.energy, plan.score, sure)

    def _warm_up(self) -> None:
        """Meet each input shape once, so that no request pays for it."""
        size = self.manifest.input_size
        blank = self.encode(np.zeros((size, size, 3) if self.manifest.kind == "pictures" else size, np.uint8))
        by_size = {len(actions): task for task, actions in self.manifest.tasks.items()}
        for task in (None, *by_size.values()):
            with contextlib.suppress(DeadlineError, SearchTooLargeError):
                self.rank(blank, blank, self.manifest.max_steps, task=task)
                self.rank(blank, blank, self.manifest.max_steps, task=task, deadline_s=1.0)
