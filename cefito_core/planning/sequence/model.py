"""The model of recipes `paper` and `robot`: narrow the skills by task, then search sequences by energy."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cefito_core.bundle.manifest import Manifest
from cefito_core.bundle.preprocess import blank_views, prepare_views
from cefito_core.errors import DeadlineError, RequestError, SearchTooLargeError
from cefito_core.planning.graphs import Graphs
from cefito_core.planning.model import Ranking
from cefito_core.planning.observation import Observation
from cefito_core.planning.plan import Candidate, Plan
from cefito_core.planning.request import Poll, Request, needs_facts
from cefito_core.planning.sequence import honesty
from cefito_core.planning.sequence.search import exhaustive_search, guided_search
from cefito_core.planning.sequence.tree import Query, Tree
from cefito_core.planning.vocabulary import Vocabulary

# The head start of the plan being followed: enough to outweigh an equally good order of its steps.
_PREFERENCE_NATS = 1.5
_TASK_SPREAD = float(np.log(1000))  # tasks this much less likely than the best are not searched
_LOCK_POLL_S = 0.005


class SequenceModel:
    """Implements `planning.model.Model`. One search runs at a time."""

    def __init__(self, manifest: Manifest, graphs: Graphs) -> None:
        assert manifest.calibration is not None
        self._manifest, self._settings, self._calibration = manifest, manifest.planning, manifest.calibration
        self._graphs = graphs
        self.vocabulary = Vocabulary(manifest)
        self.actions = manifest.actions
        self.irreversible = tuple(skill for skill in self.actions if skill in manifest.knowledge.irreversible)
        self._searching = threading.Lock()

    def encode(self, views: Sequence[NDArray[Any]]) -> Observation:
        outputs = self._graphs.run("encoder", prepare_views(views, self._manifest))
        return honesty.observe(self._calibration, outputs, self._manifest.cameras)

    def blank(self) -> list[NDArray[Any]]:
        return blank_views(self._manifest)

    def check(self, start: Observation, goal: Observation | None, request: Request) -> Plan | None:
        _picture_of(goal, request)
        return None  # its refusals report the best plan's energy, so they come after search

    def search(self, start: Observation, goal: Observation | None, request: Request, poll: Poll) -> Ranking:
        goal, settings = _picture_of(goal, request), self._settings
        shortest, longest = self._lengths(request.steps)
        ends = honesty.recall(self._calibration, self._graphs, start, goal)
        if ends.same and not shortest:
            longest = 0  # the pictures say that the goal is reached, whichever plan would win
        latents = start.latent[None], goal.latent[None]
        tasks, task_cost, missed = self._choose_tasks(latents, request.task)
        names = [self.vocabulary.tasks[task] for task in tasks]
        allowed = self.vocabulary.used[tasks] | (request.task is None and not settings.classifier)
        allowed[:, self.vocabulary.skills(request.forbidden)] = False
        if shortest and not allowed.any():
            raise RequestError(f"Every action of task {names[0]!r} is forbidden. Allow at least one.")
        query = Query(
            *latents,
            allowed=allowed,
            task_cost=task_cost,
            shortest=shortest,
            longest=longest,
            energy_weight=self._calibration.energy_weight,
            length_penalty=settings.length_penalty,
            proposal_width=settings.width if settings.proposal else 0,
            preferred=self.vocabulary.skills(request.prefer) if request.prefer else None,
            preference=_PREFERENCE_NATS if settings.proposal else settings.margin_min,
            poll=poll,
            step_cost=ends.step_cost,
        )
        tree = Tree(self._graphs, query)
        try:
            with self._turn(poll):
                if request.exhaustive or not settings.proposal:
                    missed = min(missed, exhaustive_search(tree, request.screen))
                else:
                    if request.deadline_s is not None:
                        guided_search(tree, width=1)  # have a whole plan in hand early
                    missed = min(missed, guided_search(tree, settings.beam_width))
        except DeadlineError:
            if not tree.leaders:
                raise
            missed = -np.inf
        if not tree.leaders:
            raise RequestError("The networks gave no finite score for these inputs. Check their values.")
        candidates = [
            Candidate(
                names[plan.task],
                skills := [self._manifest.actions[skill] for skill in plan.actions],
                plan.energy,
                plan.score,
                honesty.plan_confidence(self._calibration, plan, skills, ends),
            )
            for plan in tree.leaders
        ]
        return Ranking(candidates, bool(tree.best_score <= missed))

    def decide(self, start: Observation, goal: Observation | None, request: Request, found: Ranking) -> Plan:
        needed = request.threshold(self._settings.min_confidence)
        goal = _picture_of(goal, request)
        ends = honesty.recall(self._calibration, self._graphs, start, goal)
        plan = honesty.decide(self._calibration, start, goal, ends, *found, needed)
        known = self._manifest.knowledge
        return replace(
            plan,
            cost=sum((known.costs.get(skill, 1.0) for skill in plan.actions), 0.0),
            irreversible=[skill for skill in plan.actions if skill in known.irreversible],
        )

    def warm_up(self, blank: Observation) -> None:
        by_size = {len(skills): task for task, skills in self._manifest.tasks.items()}
        for task in (None, *by_size.values()):
            with contextlib.suppress(DeadlineError, SearchTooLargeError):
                for deadline_s in (None, 1.0):
                    request = Request(steps=self._settings.max_steps, task=task, deadline_s=deadline_s)
                    self.search(blank, blank, request, request.start_clock())

    @contextlib.contextmanager
    def _turn(self, poll: Poll) -> Iterator[None]:
        """Wait for other threads' searches, but not past the deadline or a cancellation."""
        while not self._searching.acquire(timeout=_LOCK_POLL_S):
            poll()
        try:
            yield
        finally:
            self._searching.release()

    def _lengths(self, steps: int | None) -> tuple[int, int]:
        """The shortest and the longest plan to consider."""
        low, high = self._settings.min_steps, self._settings.max_steps
        if steps is None:
            return low, high
        if not isinstance(steps, int | np.integer) or not low <= steps <= high:
            trained = f"exactly {high}" if low == high else f"{low} to {high}"
            raise RequestError(
                f"steps is {steps!r}, but this bundle was trained for plans of {trained} steps. "
                "Leave steps out, or train for that length."
            )
        return int(steps), int(steps)

    def _choose_tasks(
        self, latents: tuple[NDArray[np.float32], ...], task: str | None
    ) -> tuple[NDArray[np.int64], NDArray[np.float32], float]:
        if task is not None or len(self._manifest.tasks) == 1:
            only = 0 if task is None else self.vocabulary.task(task)
            return np.array([only]), np.zeros(1, np.float32), np.inf
        (cost,) = self._graphs.run("classifier", *latents)
        return likely_tasks(cost[0], self._settings.max_tasks if self._settings.classifier else 1)


def likely_tasks(
    cost: NDArray[np.float32], most: int
) -> tuple[NDArray[np.int64], NDArray[np.float32], float]:
    """The tasks to search, their cost above the likeliest, and the lowest cost among those left out.

    With `most` = 1 the classifier's choice is final, as published, and nothing counts as left out.
    """
    order = np.argsort(cost, kind="stable")
    ranked = cost[order] - cost[order[0]]
    count = min(most, int((ranked <= _TASK_SPREAD).sum()))
    left_out = float(ranked[count]) if most > 1 and count < len(ranked) else np.inf
    return order[:count], ranked[:count], left_out


def _picture_of(goal: Observation | None, request: Request) -> Observation:
    if goal is None or request.wants:
        raise needs_facts("A goal in words")
    if request.about:
        raise needs_facts("A goal that is part of a picture")
    return goal
