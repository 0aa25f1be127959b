"""A belief that carries what was seen and done through frames in which it is hidden."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cefito_core.domain.ground import UNTRIED
from cefito_core.errors import RequestError
from cefito_core.perception.belief import Belief
from cefito_core.planning.facts.explain import listed
from cefito_core.planning.facts.looking import Finding
from cefito_core.planning.facts.memory import Memory
from cefito_core.planning.facts.model import FactsModel
from cefito_core.planning.observation import Observation
from cefito_core.planning.plan import Plan, Status
from cefito_core.planning.request import Request

if TYPE_CHECKING:
    from cefito_core.planning.planner import Goal, Planner, Scene

_WORKS = 0.99  # the most that a skill's own report of success is believed


class Tracker:
    """Follows one scene, frame by frame. Make one with `Planner.track`, and use it from one thread.

    What lies in a closed place is remembered until a frame shows otherwise. What vanishes in the open, as
    behind the arm, is held for `patience` frames by `see`, `state` and `done`. No plan rests on that, since
    a missing object looks the same.
    """

    def __init__(self, planner: Planner, model: FactsModel, patience: int) -> None:
        self._planner, self._model, self._patience = planner, model, patience
        self._memories = [Memory(facts) for facts in model.interpreter.facts_of]
        self._sure = 1 - model.tolerance(Request()) / 2
        self._present: Belief | None = None
        self._steady = np.zeros(len(model.domain.facts))
        self._positions: Any = None
        self._holds_for = [0] * len(self._memories)
        self._unchecked: set[int] = set()

    def see(self, scene: Scene) -> dict[str, float]:
        """Take in the next frame. Returns what `Planner.see` does, with what is hidden remembered."""
        belief = self._model.reading(self._planner.encode(scene)).belief
        disturbed = belief.disturbance.variables if belief.disturbance else ()
        present = np.zeros_like(belief.probabilities)
        positions = None if belief.positions is None else belief.positions.copy()
        for thing, memory in enumerate(self._memories):
            facts = memory.facts
            if thing not in disturbed:
                present[facts] = memory.see(belief.probabilities[facts], belief.hidden[facts], self._patience)
            now, held = present[facts], self._steady[facts].argmax()
            clear, contradicted = now.max() >= self._sure, now.max() >= 0.5 and now.argmax() != held
            if clear or contradicted or not self._holds_for[thing]:
                self._steady[facts], self._holds_for[thing] = now, self._patience if clear else 0
            else:
                self._holds_for[thing] -= 1
                if positions is not None and self._positions is not None:
                    positions[facts] = self._positions[facts]
        self._present, self._positions = replace(belief, probabilities=present), positions
        self._unchecked.clear()
        return self._planner.see(self.observation)

    def did(self, skill: str, *, failed: bool = False) -> None:
        """A skill ran; the next frames check it. failed: it may have had its effects, or not."""
        (name,) = self._model.lexicon.spelled([skill])
        domain, now = (
            self._model.domain,
            self._steady if self._present is None else self._present.probabilities,
        )
        number = self._model.lexicon.startable(self._model.reading(self._held()).state, name)
        ran = None if number is None else domain.skills[number]
        candidates = [domain.skills[one] for one in self._model.lexicon.grounds[name]]
        unlearned = ran is not None and ran.fault not in ("", UNTRIED)
        worked, present = 0.5 if failed else _WORKS, now.copy()
        for thing, memory in enumerate(self._memories):
            facts = memory.facts
            memory.did(ran, worked)
            if unlearned or (ran is None and any(map(memory.is_changed_by, candidates))):
                memory.forget()
                present[facts] = self._steady[facts] = 0
            elif ran and memory.is_changed_by(ran):
                present[facts] = memory.predicted(present[facts], ran, worked)
                self._steady[facts] = memory.predicted(self._steady[facts], ran, worked)
            else:
                continue
            self._holds_for[thing] = 0
            self._unchecked.add(thing)
        self._present = self._present and replace(self._present, probabilities=present)

    def answer(self, goal: Goal, request: Request) -> Plan:
        """`Planner.answer`, from the last frame and what was done since."""
        start = self._observed(self._belief())
        plan = self._planner.answer(start, goal, request)
        if plan.status == Status.GOAL_REACHED and self._unchecked:
            case = self._model.case(*self._planner.encode_ends(start, goal, request))
            if things := sorted(self._unchecked & case.target.things):
                names = listed(self._model.domain.things[thing].name for thing in things)
                reason = f"No frame has shown {names} since the last skill. Look again."
                return Plan(Status.UNCERTAIN, plan.task, reason=reason, cause="doubt")
        return plan

    def plan(self, goal: Goal = None, steps: int | None = None, **options: Any) -> Plan:
        """`answer`, with the fields of `Request` as arguments."""
        return self.answer(goal, Request(steps, **options))

    def done(self, goal: Goal = None, **options: Any) -> bool | None:
        """Whether the goal holds; None if that cannot be told. options: `wants` and `about`."""
        model = self._model
        case = model.case(*self._planner.encode_ends(self._held(), goal, Request(**options)))
        verdict, target = model.manifest.verdict, case.target
        if target.clash:
            return False
        if (verdict and not verdict.usable) or model.unreadable_goal(case):
            return None
        answers, stated = set[bool | None](), model.judge.goal(case) >= self._sure
        for thing in target.things:
            facts = self._memories[thing].facts
            chances, accepted = self._steady[facts], target.accepted[facts]
            told = stated[thing] and thing not in self._unchecked and not model.domain.things[thing].blind
            met, missed = (told and chances[part].sum() >= self._sure for part in (accepted, ~accepted))
            answers.add(True if met else False if missed else None)
        return False if False in answers else None if None in answers or target.unlearned else True

    @property
    def observation(self) -> Observation:
        """The steady belief, for `Planner.see`, `locate`, `state` and `layout`. To act, use `plan`."""
        belief = self._belief()
        held = np.zeros(len(self._memories), bool)
        held[np.flatnonzero(self._holds_for)] = True
        odd = belief.disturbance
        bridged = odd is not None and odd.cause == "covered" and held[list(odd.variables)].all()
        return self._observed(
            Belief(self._steady.copy(), belief.hidden, self._positions, None if bridged else odd)
        )

    @property
    def state(self) -> list[Finding]:
        """How each thing stands, steadily."""
        return self._planner.state(self.observation)

    def _held(self) -> Observation:
        return Observation(self._steady.astype(np.float32), True)

    def _belief(self) -> Belief:
        if self._present is None:
            raise RequestError("The tracker has seen no frame yet. Call `see` first.")
        return self._present

    def _observed(self, belief: Belief) -> Observation:
        return replace(self._model.observe(belief), bundle=self._planner.bundle_id)
