"""The toy scene as the policy's `Robot`, on a clock that the test advances."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from cefito_core import Status
from cefito_core.execution.endings import Ending, RunEnded
from cefito_core.execution.gate import Gate
from cefito_core.execution.policy import Run
from cefito_core.execution.robot import Glance, Look, Order, wait
from cefito_core.execution.settings import PolicySettings
from tests import toy

MOMENT_S = 0.1
START, GOAL = (False, False, True), (True, True, True)
RESULTS = {
    skill: next((part, after[part]) for part in range(3) if after[part] != before[part])
    for skill in toy.ACTIONS
    for before in toy.STATES
    if (after := toy.apply(before, skill))
}
_PICTURES = {state: toy.picture(state) for state in toy.STATES}
_STATE_OF = {id(picture): state for state, picture in _PICTURES.items()}


def shortest(state, goal, avoid=()):
    paths = {state: ()}
    for _ in toy.STATES:
        for here, path in list(paths.items()):
            for skill in toy.ACTIONS:
                if skill not in avoid and (there := toy.apply(here, skill)):
                    paths.setdefault(there, (*path, skill))
    return paths.get(goal)


class _Moment:
    def __await__(self):
        yield


@dataclass
class Motion:
    """A skill under way. It acts at `acts_at`, and ends at `ends_at` or, if it obeys, at its cancel."""

    cell: "Cell"
    skill: str
    acts_at: float
    ends_at: float
    obeys: bool
    done: bool = False
    rejected: bool = False
    failure: str | None = None
    ended_at: float = math.inf
    interrupted: bool = False
    halt_failed: bool = False
    holding: bool = False

    @property
    def lost(self):
        return not self.cell.server_up

    def cancel(self):
        if self.obeys and not self.lost and not self.done:
            self.ends_at, self.failure = min(self.ends_at, self.cell.time + MOMENT_S), "Canceled."


class Cell:
    """idle: the skills that do nothing, with how often. look_s: how long the planner takes to answer.

    A look shows the scene as it was when it was asked for.
    """

    def __init__(self, state=START, goal=GOAL, **settings):
        self.state, self.goal, self.settings = state, goal, PolicySettings(**settings)
        self.time, self.look_s, self.skill_s, self.endless, self.obeys = 0.0, 0.0, 0.3, False, True
        self.server_up, self.rival, self.hand, self.facts, self.fixed = True, False, False, True, False
        self.others_end, self.interrupted = -math.inf, None
        self.idle, self.irreversible, self.cameras = {}, ("open door",), ("",)
        self.blind, self.new_rules, self.wobble, self.remembered, self._glance = False, False, False, [], None
        self.motions, self.reports, self.looks, self.tries = [], [], [], Counter()
        self.gate, self.order, self.run, self.summary, self._steps = Gate(), None, None, None, None

    def begin(self, order=None, journal=None):
        self.order, self.interrupted, self.summary = order or Order(), None, None
        self.run = Run(self, self.order, self.gate, journal, self.tries)
        self._steps = self.run.result()

    def advance(self, moments=1):
        for _ in range(moments):
            self.time += MOMENT_S
            for motion in self.motions[-2:]:
                self._move(motion)
            try:
                if self.run:
                    self._steps.send(None)
            except StopIteration as end:
                self.run, self.summary = None, end.value

    def until(self, condition):
        for _ in range(10_000):
            if condition():
                return
            self.advance()
        raise AssertionError(f"Still false. The run's summary: {self.summary}")

    def finish(self):
        self.until(lambda: self.summary)
        return self.summary

    def pursue(self, order=None, journal=None):
        self.begin(order, journal)
        return self.finish()

    def set(self, **values):
        self.settings = self.settings.model_copy(update=values)

    def _move(self, motion):
        if not motion.done and self.time >= motion.acts_at:
            motion.acts_at = math.inf
            if self.idle.get(motion.skill):
                self.idle[motion.skill] -= 1
            else:
                self.state = self.after(motion.skill)
        if not motion.done and self.time >= motion.ends_at:
            motion.done, motion.ended_at = True, self.time

    def after(self, skill):
        return toy.apply(self.state, skill) or self.state

    def plan(self, avoid):
        return shortest(self.state, self.goal, avoid)

    def now(self):
        return self.time

    async def pause(self):
        await _Moment()

    def interruption(self):
        return self.interrupted and RunEnded(self.interrupted, "Interrupted.")

    async def look(self, avoid, prefer):
        return await self._answer(self.plan(avoid))

    async def suggest(self):
        return await self._answer(tuple(s for s in toy.ACTIONS if self.state[RESULTS[s][0]] != RESULTS[s][1]))

    async def _answer(self, skills):
        asked_at, self.new_rules = self.time, False
        seen = {"frames": dict.fromkeys(self.cameras, _PICTURES[self.state])}
        seen |= {"sees_facts": self.facts, "fixed_length": self.fixed, "irreversible": self.irreversible}
        if self.hand:
            look = Look(Status.UNFAMILIAR_SCENE, reason="Something covers the left.", cause="covered", **seen)
        elif skills is None:
            look = Look(Status.UNCERTAIN, reason="No skill leads there.", cause="unreachable", **seen)
        else:
            look = Look(Status.PLANNED if skills else Status.GOAL_REACHED, skills, **seen)
        await wait(self, lambda: False, self.look_s)
        self.looks.append((asked_at, self.time, look))
        return look

    async def unmet(self, before, skill, after):
        state = _STATE_OF[id(after[self.cameras[0]])]
        part, value = RESULTS[skill]
        unmet = None if self.hand else [] if state[part] == value else [skill]
        await wait(self, lambda: False, self.look_s)
        return unmet

    def glance(self, skill, before):
        if self._glance is None:
            part, value = RESULTS[skill]
            picture = np.roll(_PICTURES[self.state], self.wobble * round(self.time / MOMENT_S), axis=1)
            achieved = self.state[part] == value and not self.hand
            self._glance = Glance(self.time, "A hand." * self.hand, achieved, {"": picture}, ("", 0.2, 0.2))
        if self.blind or self.time < self._glance.asked_at + self.look_s:
            return None
        glance, self._glance = self._glance, None
        return glance

    def did(self, skill):
        self.remembered.append(skill)

    def forget(self):
        self.remembered = []

    def rules_changed(self):
        return self.new_rules

    def obstacle(self):
        if self.rival:
            return RunEnded(Ending.OTHER_EXECUTOR, "Another executor.")
        return None if self.server_up else RunEnded(Ending.NO_SKILL_SERVER, "No server.")

    def others_ended(self):
        return math.inf if self.time < self.others_end else self.others_end

    def start(self, skill, following):
        acts_at, self._glance = self.time + self.skill_s, None
        self.motions.append(Motion(self, skill, acts_at, math.inf if self.endless else acts_at, self.obeys))
        return self.motions[-1]

    def report(self, phase, skill, skills_run, note):
        self.reports.append((phase, skill, note))
