"""The model of recipe `facts`: perceive each picture as a belief, then search the domain."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cefito_core.bundle.manifest import Manifest
from cefito_core.bundle.perceivers import StoredPerceiver
from cefito_core.domain.ground import UNTRIED
from cefito_core.domain.grounding import ground
from cefito_core.errors import DeadlineError, RequestError
from cefito_core.perception.belief import Belief
from cefito_core.planning.facts import refusals
from cefito_core.planning.facts.explain import WaysBack, differences, explain, listed
from cefito_core.planning.facts.goal import make_target
from cefito_core.planning.facts.lexicon import Lexicon
from cefito_core.planning.facts.reachable import out_of_reach
from cefito_core.planning.facts.reading import Interpreter, Reading
from cefito_core.planning.facts.revealing import Revealer
from cefito_core.planning.facts.search import Problem
from cefito_core.planning.facts.shortlist import Shortlister
from cefito_core.planning.facts.solving import Solver
from cefito_core.planning.facts.trust import Case, Judge
from cefito_core.planning.graphs import BEST_K
from cefito_core.planning.model import Ranking
from cefito_core.planning.observation import Observation
from cefito_core.planning.plan import Candidate, Plan
from cefito_core.planning.request import Poll, Request

_HEAD_START = 0.5  # of the cheapest skill's cost, for the plan being followed
_MOST_STEPS = 1000


class FactsModel:
    """Implements `planning.model.Model`. Searches share only caches, so they need no lock."""

    def __init__(self, manifest: Manifest, perceiver: StoredPerceiver | None, device: str = "cpu") -> None:
        assert manifest.cell is not None
        self.manifest, self._perceiver, self._device = manifest, perceiver, device
        self.domain = ground(manifest.cell)
        self.lexicon, self.interpreter = Lexicon(manifest, self.domain), Interpreter(self.domain)
        self.vocabulary, self.actions = self.lexicon.vocabulary, self.lexicon.actions
        self._flaws = refusals.flaws(self.domain)
        self.usable = np.array([not flaw for flaw in self._flaws], bool)
        self.judge = Judge(self.domain, self.interpreter, manifest.reads_apart)
        self._solver = Solver(self.domain, self.usable, self.judge)
        self.revealer = Revealer(self.domain, self._solver)
        self.space = self._solver.space
        self.ways_back = WaysBack(self.space)

    @functools.cached_property
    def irreversible(self) -> tuple[str, ...]:
        return tuple(name for name in self.actions if self.ways_back.irreversible(self.lexicon.grounds[name]))

    def encode(self, views: Sequence[NDArray[Any]]) -> Observation:
        assert self._perceiver is not None
        belief = self._perceiver.perceive(views)
        if not np.isfinite(belief.probabilities).all():
            raise RequestError("The reader gave no finite score for this input. Check its values.")
        return self.observe(belief)

    def observe(self, belief: Belief) -> Observation:
        reading = self.interpreter.read(belief)
        seen = Observation(belief.probabilities.astype(np.float32), True, reading=reading)
        if refusal := refusals.unreadable(self.domain, self.manifest.cameras, reading, "picture"):
            return replace(seen, familiar=False, reason=refusal.reason, cause=refusal.cause)
        return seen

    def blank(self) -> list[NDArray[Any]]:
        assert self._perceiver is not None
        return self._perceiver.blank()

    def warm_up(self, blank: Observation) -> None:
        """Encoding `blank` met the reader's only shape. Wide steps of search go to the device too."""
        self._solver.gpu = Shortlister(self._device, self.space)

    def reading(self, seen: Observation) -> Reading:
        """An observation that was made by hand has only the facts' probabilities."""
        return seen.reading or self.interpreter.read(
            Belief(seen.latent.astype(np.float64), np.zeros(len(seen.latent), bool))
        )

    def tolerance(self, request: Request) -> float:
        """No one reading may use up more than half of the doubt that the threshold allows."""
        return (1 - request.threshold(self.manifest.planning.min_confidence)) / 2

    def case(self, start: Observation, goal: Observation | None, request: Request) -> Case:
        now, wanted = self.reading(start), None if goal is None else self.reading(goal)
        wants = [self.lexicon.want(text) for text in request.wants]
        target = make_target(self.space, None if wanted is None else wanted.state, wants, request.about)
        if not self.manifest.reads_apart:
            return Case(now, wanted, target)
        tolerance = self.tolerance(request)
        return Case(now, wanted, target, tolerance, self.interpreter.unknowns(now, tolerance))

    def problem(self, case: Case, request: Request) -> Problem:
        steps = request.steps
        if steps is not None and not (isinstance(steps, int | np.integer) and 0 <= steps <= _MOST_STEPS):
            raise RequestError(f"steps is {steps!r}. Give 0 to {_MOST_STEPS} steps, or leave it out.")
        allowed = self.usable & ~self.lexicon.marked(request.forbidden)
        if request.task is not None:
            allowed &= self.vocabulary.used[self.vocabulary.task(request.task), self.lexicon.named]
        return Problem(case.start.state, case.target.accepted, allowed, steps, request.exhaustive)

    def check(self, start: Observation, goal: Observation | None, request: Request) -> Plan | None:
        case = self.case(start, goal, request)
        self.problem(case, request)  # a mistake in the request is an error whatever the pictures
        domain, cameras, target = self.domain, self.manifest.cameras, case.target
        for side, seen in (("start", start), ("goal", goal)):
            if seen is not None and seen.reading is None and not seen.familiar:
                return refusals.refuse("camera", f"Nothing in the training data looks like the {side}.")
        if case.start.belief.disturbance or not self.manifest.reads_apart:
            if refusal := refusals.unreadable(domain, cameras, case.start, "start picture"):
                return refusal
        elif lost := [one.thing for one in case.unknowns if one.lost and one.thing in target.things]:
            return self._unsure(case, lost, request)
        if refusal := self.unreadable_goal(case):
            return refusal
        if target.clash:
            return refusals.refuse("contradiction", target.clash)
        for want in target.unlearned:
            return refusals.needs_flawed([want.text], want.fault)
        unclear = np.flatnonzero(self.judge.goal(case) < 1 - case.tolerance).tolist()
        return refusals.blind(domain, target) or (self._unclear(case, unclear) if unclear else None)

    def unreadable_goal(self, case: Case) -> Plan | None:
        if case.goal is None:
            return None
        counted = None if case.target.whole else case.target.pictured
        return refusals.unreadable(self.domain, self.manifest.cameras, case.goal, "goal picture", counted)

    def search(self, start: Observation, goal: Observation | None, request: Request, poll: Poll) -> Ranking:
        case = self.case(start, goal, request)
        problem = self.problem(case, request)
        poll()
        scores, trials, proven = self._solver.solve(case, problem, poll)
        preferred = self.lexicon.follow(problem.start, request.prefer)
        fits = problem.allowed[list(preferred)].all() and request.steps in (None, len(preferred))
        if preferred and fits and () not in scores:
            trial = self.judge.try_plan(case, preferred)
            best = max((one.confidence for one in trials.values()), default=0)
            if trial.confidence > 0.9 * best and not trial.unsure:
                costs = self.space.costs
                toll = self.space.tolls[list(preferred)].sum() - _HEAD_START * costs.min()
                scores[preferred], trials[preferred] = float(toll + trial.detour * costs.mean()), trial
        if not scores:  # the empty plan, with no confidence, stands for "none"
            missing = float(len(case.target.wrong(problem.start)))
            return Ranking([Candidate(self._task_of((), request), [], missing, 0.0, 0.0)], proven)
        order = sorted(
            scores, key=lambda p: (bool(trials[p].unsure), round(scores[p], 9), -trials[p].confidence)
        )
        candidates = [
            Candidate(
                self._task_of(plan, request), self._names(plan), 0.0, scores[plan], trials[plan].confidence
            )
            for plan in order[:BEST_K]
        ]
        return Ranking(candidates, proven)

    def decide(self, start: Observation, goal: Observation | None, request: Request, found: Ranking) -> Plan:
        best, case = found.candidates[0], self.case(start, goal, request)
        numbers = self.lexicon.follow(case.start.state, best.actions)
        states, _, weakest, unsure, unclear, _ = self.judge.try_plan(case, numbers)
        needed = request.threshold(self.manifest.planning.min_confidence)
        if case.target.wrong(states[-1]) or request.steps not in (None, len(numbers)):
            plan = replace(self._why_none(case, request, found.optimal), task=best.task, energy=best.energy)
        elif unsure or unclear:
            plan = self._unsure(case, unsure, request) if unsure else self._unclear(case, unclear)
            plan = replace(plan, task=best.task, confidence=best.confidence)
        elif best.confidence < needed or not best.confidence:
            plan = Plan.doubted(best, found.optimal, needed)
            plan = replace(plan, reason=f"{plan.reason} {weakest}")
        else:
            skills = [self.domain.skills[number] for number in numbers]
            plan = replace(
                Plan.of(*found),
                cost=sum((skill.cost for skill in skills), 0.0),
                explanation=explain(self.domain, states, skills, case),
                irreversible=[
                    skill.name
                    for step, skill in enumerate(skills)
                    if skill.irreversible or not self.ways_back.undone(*states[step : step + 2])
                ],
            )
        return replace(plan, differences=differences(self.domain, case))

    def _names(self, plan: Sequence[int]) -> list[str]:
        return [self.domain.skills[skill].name for skill in plan]

    def _task_of(self, plan: Sequence[int], request: Request) -> str:
        """The task asked for, or the one that uses most of the plan's skills."""
        tasks = self.vocabulary.tasks
        if request.task is not None or len(tasks) == 1:
            return tasks[0 if request.task is None else self.vocabulary.task(request.task)]
        return tasks[int(self.vocabulary.used[:, self.lexicon.named[list(plan)]].sum(axis=1).argmax())]

    def _unsure(self, case: Case, things: Sequence[int], request: Request) -> Plan:
        """The refusal of an answer that depends on `things` of the start."""
        unknowns = [u for u in self.interpreter.unknowns(case.start, case.tolerance / 2) if u.thing in things]
        refusal = refusals.not_known(self.domain, case.start, unknowns, "start")
        allowed = self.problem(case, request).allowed & ~self.lexicon.marked(self.irreversible)
        needed = request.threshold(self.manifest.planning.min_confidence)
        if skill := self.revealer.reveal(case, things, allowed, needed, request.start_clock()):
            return replace(refusal, reason=f'{refusal.reason} To find out, run "{skill}" next.', reveal=skill)
        return refusal

    def _unclear(self, case: Case, things: Sequence[int]) -> Plan:
        assert case.goal is not None
        unknowns = [u for u in self.interpreter.unknowns(case.goal, case.tolerance / 2) if u.thing in things]
        refusal = refusals.not_known(self.domain, case.goal, unknowns, "goal")
        return replace(refusal, reason=f"{refusal.reason} Say it with a want, or leave it out with `about`.")

    def _why_none(self, case: Case, request: Request, proven: bool) -> Plan:
        """Name what stands between the start and the goal."""
        problem, target, solver = self.problem(case, request), case.target, self._solver
        poll, things = request.start_clock(), refusals.differing(self.domain, problem.start, target)
        if problem.steps is not None:
            reason = f"No plan of exactly {problem.steps} steps was found for {things}. Leave steps out."
            return refusals.refuse("unreachable", reason)
        if not proven:
            reason = f"Search ended at its budget with no plan for {things}. Ask for a nearer goal first."
            return refusals.refuse("doubt", reason)
        culprits: tuple[int, ...] = ()
        with contextlib.suppress(DeadlineError):  # the refusal stands, only less exactly worded
            if rescuers := list(solver.rescuers(case, problem, poll)):
                return self._unsure(case, rescuers, request)
            culprits = out_of_reach(self.space, problem.start, problem.accepted, problem.allowed, poll)
            if left_out := solver.needed(problem, self.usable, poll):
                names = listed(f'"{name}"' for name in dict.fromkeys(self._names(left_out)))
                reason = f"No allowed skills bring {things} to the goal. With {names} they would."
                return refusals.refuse("unreachable", reason)
            if flawed := solver.needed(problem, problem.allowed | ~self.usable, poll):
                flaw = self._flaws[flawed[0]]
                alike = [s for s in flawed if self._flaws[s] == flaw] if flaw == UNTRIED else flawed[:1]
                return refusals.needs_flawed(list(dict.fromkeys(self._names(alike))), flaw)
        return refusals.unreachable(self.domain, problem.start, target, culprits)
