"""A belief that carries what was seen and done through frames in which it is hidden."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cefito_core.domain.ground import UNTRIED, Skill
from cefito_core.errors import RequestError
from cefito_core.perception.belief import Belief
from cefito_core.planning.facts.dwelling import Dwelling
from cefito_core.planning.facts.explain import listed
from cefito_core.planning.facts.looking import Finding
from cefito_core.planning.facts.memory import Memory
from cefito_core.planning.facts.model import FactsModel
from cefito_core.planning.facts.trust import Case
from cefito_core.planning.observation import Observation
from cefito_core.planning.plan import Plan, Status
from cefito_core.planning.request import Request

if TYPE_CHECKING:
    from cefito_core.planning.planner import Goal, Planner, Scene

_WORKS = 0.99  # how far a skill's own report of success is believed


class Tracker:
    """Follows one scene, frame by frame. Make one with `Planner.track`, and use it from one thread.

    What lies in a closed place is remembered until a frame shows otherwise. What vanishes in the open, as
    behind the arm, is held for `patience` frames by `see`, `state` and `done`. No plan rests on that, since
    a missing object looks the same. In a video they also wait, for up to a quarter of `patience`, until what
    is carried has come to rest.
    """

    def __init__(self, planner: Planner, model: FactsModel, patience: int) -> None:
        if patience < 0:
            raise RequestError(f"patience is {patience}. Give a number of frames, from 0.")
        self._planner, self._model = planner, model
        self._sure = 1 - model.tolerance(Request()) / 2
        self._dwelling = Dwelling(model.domain, patience // 4)
        self._memories = [
            Memory(facts, patience, self._sure, self._dwelling.in_hand[facts])
            for facts in model.interpreter.facts_of
        ]
        self._last: Belief | None = None

    def see(self, scene: Scene) -> dict[str, float]:
        """Take in the next frame. Returns what `Planner.see` does, with what is hidden remembered."""
        reading = self._model.reading(self._planner.encode(scene))
        belief = reading.belief
        disturbed = belief.disturbance.variables if belief.disturbance else ()
        sureness = np.where(np.isin(np.arange(len(self._memories)), disturbed), 0, reading.sureness)
        lasts = self._dwelling.see(reading, sureness >= 0.5, sureness >= self._sure)
        unclear = [memory for thing, memory in enumerate(self._memories) if sureness[thing] < self._sure]
        unread = {fact for memory in unclear for fact in memory.facts}
        positions = None if belief.positions is None else belief.positions.copy()
        for thing, memory in enumerate(self._memories):
            if thing in disturbed:
                memory.miss()
            else:
                facts, blockers = memory.facts, self._model.revealer.blockers
                obscure = [memory in unclear and not unread.isdisjoint(blockers(fact)) for fact in facts]
                shown = belief.probabilities[facts], belief.hidden[facts], np.array(obscure)
                memory.see(*shown, lasts[thing], self._dwelling.needed)
            if memory.held and positions is not None and self._last and self._last.positions is not None:
                positions[memory.facts] = self._last.positions[memory.facts]
        self._dwelling.end_frame(any(memory.held for memory in self._memories))
        self._last = replace(belief, positions=positions)
        return self._planner.see(self.observation)

    def did(self, skill: str, *, failed: bool = False) -> None:
        """A skill ran; the next frames check it. What frames have shown of it is not applied again.

        failed: it may have had its effects, or not.
        """
        (name,) = self._planner.spelled([skill])
        ran, shown = self._action(name)
        candidates = [self._model.domain.skills[number] for number in self._model.lexicon.grounds[name]]
        unlearned = all(one.fault not in ("", UNTRIED) for one in candidates)
        for thing, memory in enumerate(self._memories):
            if unlearned or (ran is None and any(map(memory.is_changed_by, candidates))):
                memory.forget()
            elif ran and thing not in shown and memory.is_changed_by(ran):
                memory.change(ran, 0.5 if failed else _WORKS)
            memory.end_step()
        self._dwelling.end_step()

    def answer(self, goal: Goal, request: Request) -> Plan:
        """`Planner.answer`, from the last frame and what was done since."""
        present = np.concatenate([memory.present for memory in self._memories])
        start, goal, request = self._planner.encode_ends(self._observed(probabilities=present), goal, request)
        plan = self._planner.answer(start, goal, request)
        if plan.status == Status.GOAL_REACHED:
            counted = sorted(self._model.case(start, goal, request).target.things)
            if names := [self._model.domain.things[t].name for t in counted if self._memories[t].unchecked]:
                reason = f"No frame has shown {listed(names)} since the last skill. Look again."
                return Plan(Status.UNCERTAIN, plan.task, reason=reason, cause="doubt")
        return plan

    def plan(self, goal: Goal = None, steps: int | None = None, **options: Any) -> Plan:
        """`answer`, with the fields of `Request` as arguments."""
        return self.answer(goal, Request(steps, **options))

    def done(self, goal: Goal = None, **options: Any) -> bool | None:
        """Whether the goal holds; None if that cannot be told. options: `wants` and `about`."""
        model, steady = self._model, Observation(self._steady().astype(np.float32), True)
        case = model.case(*self._planner.encode_ends(steady, goal, Request(**options)))
        verdict = model.manifest.verdict
        if (verdict and not verdict.usable) or model.unreadable_goal(case):
            return None
        answers = self._met(case)
        if False in answers or case.target.clash:
            return False
        return None if None in answers or case.target.unlearned else True

    @property
    def observation(self) -> Observation:
        """The steady belief, for `Planner.see`, `locate`, `state` and `layout`. To act, use `plan`."""
        odd = self._last and self._last.disturbance
        bridged = odd and odd.cause == "covered" and all(self._memories[t].held for t in odd.variables)
        return self._observed(probabilities=self._steady(), disturbance=None if bridged else odd)

    @property
    def state(self) -> list[Finding]:
        """How each thing stands, steadily."""
        return self._planner.state(self.observation)

    def _action(self, name: str) -> tuple[Skill | None, set[int]]:
        """The ground action that ran, if that can be told, and the things that frames showed it change."""
        domain, lexicon = self._model.domain, self._model.lexicon
        now = tuple(memory.likeliest for memory in self._memories)
        before = tuple(m.likeliest if m.earlier is None else m.earlier for m in self._memories)
        if (number := lexicon.startable(before, name)) is not None:
            after = domain.predict(before, domain.skills[number])
            if shown := {thing for thing, fact in enumerate(now) if before[thing] != fact == after[thing]}:
                return domain.skills[number], shown
        number = lexicon.startable(now, name)
        return None if number is None else domain.skills[number], set()

    def _met(self, case: Case) -> set[bool | None]:
        """For the things that the goal counts, whether they are as it asks."""
        answers, stated = set[bool | None](), self._model.judge.goal(case) >= self._sure
        for thing in case.target.things:
            memory = self._memories[thing]
            accepted = case.target.accepted[memory.facts]
            told = stated[thing] and not memory.unchecked and not self._model.domain.things[thing].blind
            met, missed = (told and memory.steady[part].sum() >= self._sure for part in (accepted, ~accepted))
            on_its_way = told and memory.under_way and not accepted.all()
            answers.add(True if met else False if missed or on_its_way else None)
        return answers

    def _steady(self) -> NDArray[np.float64]:
        return np.concatenate([memory.steady for memory in self._memories])

    def _observed(self, **changes: Any) -> Observation:
        if self._last is None:
            raise RequestError("The tracker has seen no frame yet. Call `see` first.")
        return replace(self._model.observe(replace(self._last, **changes)), bundle=self._planner.bundle_id)
