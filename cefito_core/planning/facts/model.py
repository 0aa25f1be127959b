"""The model of recipe `facts`: read each picture into a state, then search the domain."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cefito_core.bundle.manifest import Manifest
from cefito_core.errors import DeadlineError, RequestError
from cefito_core.planning.facts import refusals
from cefito_core.planning.facts.estimate import Distances
from cefito_core.planning.facts.explain import WaysBack, differences, explain, listed
from cefito_core.planning.facts.goal import Target, make_target
from cefito_core.planning.facts.reachable import out_of_reach
from cefito_core.planning.facts.reading import PLAINLY, Interpreter
from cefito_core.planning.facts.search import Problem, search
from cefito_core.planning.facts.shortlist import Shortlister
from cefito_core.planning.facts.space import Space
from cefito_core.planning.facts.trust import Judge, Trial
from cefito_core.planning.graphs import BEST_K, Graphs
from cefito_core.planning.model import Ranking
from cefito_core.planning.observation import Observation, Sight
from cefito_core.planning.plan import Candidate, Plan
from cefito_core.planning.request import Poll, Request
from cefito_core.planning.vocabulary import Vocabulary

_HEAD_START = 0.5  # of the cheapest skill's cost, for the plan being followed
_MOST_STEPS = 1000


class FactsModel:
    """Implements `planning.model.Model`. Searches share nothing that changes, so they need no lock."""

    def __init__(self, manifest: Manifest, graphs: Graphs) -> None:
        assert manifest.domain is not None
        self.domain, self.vocabulary = manifest.domain, Vocabulary(manifest)
        self._manifest, self._graphs = manifest, graphs
        self._interpreter, self._judge = Interpreter(self.domain), Judge(self.domain)
        self.space = Space(self.domain)
        self.ways_back = WaysBack(self.space)
        self._flaws = refusals.flaws(self.domain)
        self.usable = np.array([not flaw for flaw in self._flaws])
        self._distances = Distances(self.space, self.usable)
        self._gpu: Shortlister | None = None

    def observe(self, prepared: NDArray[Any]) -> Observation:
        logits, maps, strangeness = self._graphs.run("reader", prepared)
        if not np.isfinite(logits).all():
            raise RequestError("The reader gave no finite score for this input. Check its values.")
        sight = Sight(
            self._interpreter.read(logits), self._interpreter.oddity(strangeness), maps, strangeness
        )
        seen = Observation(sight.reading.probabilities.astype(np.float32), True, sight=sight)
        if refusal := refusals.unreadable(self.domain, self._manifest.cameras, sight, "picture"):
            return replace(seen, familiar=False, reason=refusal.reason, cause=refusal.cause)
        return seen

    def sight(self, seen: Observation) -> Sight:
        """What was seen. An observation that was made by hand has only the facts' probabilities."""
        if seen.sight is not None:
            return seen.sight
        logits = self.domain.temperature * (np.log(np.maximum(seen.latent, 1e-12)) + PLAINLY)
        return Sight(self._interpreter.read(logits.astype(np.float32)))

    def target(self, goal: Observation | None, request: Request) -> Target:
        pictured = None if goal is None else self.sight(goal).reading.state
        return make_target(self.space, pictured, self.vocabulary.skills(request.wants), request.about)

    def check(self, start: Observation, goal: Observation | None, request: Request) -> Plan | None:
        target = self.target(goal, request)
        self.problem(start, target, request)  # a mistake in the request is an error whatever the pictures
        whole = not request.about and len(target.pictured) == len(self.domain.things)
        for side, seen, things in (
            ("start", start, None),
            ("goal", goal, None if whole else target.pictured),
        ):
            if seen is None or seen.familiar:
                continue
            if seen.sight is None:
                return refusals.refuse("camera", f"Nothing in the training data looks like the {side}.")
            cameras = self._manifest.cameras
            if refusal := refusals.unreadable(self.domain, cameras, seen.sight, f"{side} picture", things):
                return refusal
        if target.clash:
            return refusals.refuse("contradiction", target.clash)
        return self._unlearned(request) or refusals.blind(self.domain, target)

    def search(self, start: Observation, goal: Observation | None, request: Request, poll: Poll) -> Ranking:
        target = self.target(goal, request)
        problem = self.problem(start, target, request)
        poll()
        plans, proven = search(self._distances, problem, poll, self._gpu)
        scores = dict(plans)
        trials = {plan: self._try(start, goal, target, plan) for plan in scores}
        preferred = self.vocabulary.skills(request.prefer)
        fits = problem.allowed[list(preferred)].all() and request.steps in (None, len(preferred))
        if preferred and fits and () not in scores:
            trial = self._try(start, goal, target, preferred)
            if trial.confidence > 0.9 * max((one.confidence for one in trials.values()), default=0):
                toll = self.space.tolls[list(preferred)].sum() - _HEAD_START * self.space.costs.min()
                scores[preferred], trials[preferred] = float(toll), trial
        if not scores:  # the empty plan, with no confidence, stands for "none"
            missing = float(len(target.wrong(problem.start)))
            return Ranking([Candidate(self._task_of((), request), [], missing, 0.0, 0.0)], proven)
        order = sorted(scores, key=lambda plan: (round(scores[plan], 9), -trials[plan].confidence))[:BEST_K]
        candidates = [
            Candidate(
                self._task_of(plan, request),
                [self._manifest.actions[skill] for skill in plan],
                0.0,
                scores[plan],
                trials[plan].confidence,
            )
            for plan in order
        ]
        return Ranking(candidates, proven)

    def decide(self, start: Observation, goal: Observation | None, request: Request, found: Ranking) -> Plan:
        best, target = found.candidates[0], self.target(goal, request)
        numbers = self.vocabulary.skills(best.actions)
        states, _, weakest = self._try(start, goal, target, numbers)
        needed = request.threshold(self._manifest.planning.min_confidence)
        if target.wrong(states[-1]) or request.steps not in (None, len(numbers)):
            plan = self._why_none(self.problem(start, target, request), target, request, found.optimal)
            plan = replace(plan, task=best.task, energy=best.energy)
        elif best.confidence < needed or not best.confidence:
            plan = Plan.doubted(best, found.optimal, needed)
            plan = replace(plan, reason=f"{plan.reason} {weakest}")
        else:
            skills = [self.domain.skills[number] for number in numbers]
            plan = replace(
                Plan.of(*found),
                cost=sum((skill.cost for skill in skills), 0.0),
                explanation=explain(self.domain, states, skills, target),
                irreversible=[
                    skill.name
                    for step, skill in enumerate(skills)
                    if skill.irreversible or not self.ways_back.undone(*states[step : step + 2])
                ],
            )
        return replace(plan, differences=differences(self.domain, states[0], target))

    def warm_up(self, blank: Observation) -> None:
        """Encoding `blank` met the reader's only shape. Wide steps of search go to the device too."""
        self._gpu = Shortlister(self._graphs.device, self.space)

    def problem(self, start: Observation, target: Target, request: Request) -> Problem:
        steps = request.steps
        if steps is not None and not (isinstance(steps, int | np.integer) and 0 <= steps <= _MOST_STEPS):
            raise RequestError(f"steps is {steps!r}. Give 0 to {_MOST_STEPS} steps, or leave it out.")
        allowed = self.usable.copy()
        if request.task is not None:
            allowed &= self.vocabulary.used[self.vocabulary.task(request.task)]
        allowed[list(self.vocabulary.skills(request.forbidden))] = False
        return Problem(self.sight(start).reading.state, target.accepted, allowed, steps, request.exhaustive)

    def _try(
        self, start: Observation, goal: Observation | None, target: Target, plan: Sequence[int]
    ) -> Trial:
        wanted = None if goal is None else self.sight(goal).reading
        return self._judge.try_plan(self.sight(start).reading, wanted, target, plan)

    def _task_of(self, plan: Sequence[int], request: Request) -> str:
        """The task asked for, or the one that uses most of the plan's skills."""
        if request.task is not None or len(self.vocabulary.tasks) == 1:
            return self.vocabulary.tasks[0 if request.task is None else self.vocabulary.task(request.task)]
        return self.vocabulary.tasks[int(self.vocabulary.used[:, list(plan)].sum(axis=1).argmax())]

    def _unlearned(self, request: Request) -> Plan | None:
        for number in self.vocabulary.skills(request.wants):
            if (skill := self.domain.skills[number]).result is None:
                return refusals.needs_flawed(skill.name, skill.fault)
        return None

    def _why_none(self, problem: Problem, target: Target, request: Request, proven: bool) -> Plan:
        """Name what stands between the start and the goal."""
        poll, things = request.start_clock(), refusals.differing(self.domain, problem.start, target)
        if problem.steps is not None:
            reason = f"No plan of exactly {problem.steps} steps was found for {things}. Leave steps out."
            return refusals.refuse("unreachable", reason)
        if not proven:
            reason = f"Search ended at its budget with no plan for {things}. Ask for a nearer goal first."
            return refusals.refuse("doubt", reason)
        culprits: tuple[int, ...] = ()
        with contextlib.suppress(DeadlineError):  # the refusal stands, only less exactly worded
            culprits = out_of_reach(self.space, problem.start, problem.accepted, problem.allowed, poll)
            if left_out := self._needed(problem, self._distances, self.usable, poll):
                names = listed(f'"{self._manifest.actions[skill]}"' for skill in left_out)
                reason = f"No allowed skills bring {things} to the goal. With {names} they would."
                return refusals.refuse("unreachable", reason)
            if not self.usable.all():
                for skill in self._needed(problem, self._hopeful, problem.allowed | ~self.usable, poll):
                    return refusals.needs_flawed(self._manifest.actions[skill], self._flaws[skill])
        return refusals.unreachable(self.domain, problem.start, target, culprits)

    def _needed(
        self, problem: Problem, distances: Distances, wider: NDArray[np.bool_], poll: Poll
    ) -> list[int]:
        """The skills outside the problem's that a plan with the `wider` set uses, if there is such a plan."""
        if (wider == problem.allowed).all():
            return []
        plans, _ = search(distances, replace(problem, allowed=wider, exhaustive=False), poll)
        return [skill for plan, _ in plans[:1] for skill in dict.fromkeys(plan) if not problem.allowed[skill]]

    @functools.cached_property
    def _hopeful(self) -> Distances:
        """As if every skill were usable."""
        return Distances(self.space, np.ones_like(self.usable))
