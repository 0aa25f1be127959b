"""Whatever happens and in whatever order, no skill starts where a person would not expect it."""

import math

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from cefito_core import Status
from cefito_core.execution.endings import Ending
from cefito_core.execution.robot import Order
from tests import toy
from tests.execution.cell import Cell

_CHANGES = [
    *(("dry_run", value) for value in (True, False, False)),
    *((name, value) for name in ("confirm_steps", "confirm_irreversible") for value in (True, False)),
    *((name, value) for name in ("watch_skills", "allow_exploring") for value in (True, False)),
    *(("settle_time_s", value) for value in (0.0, 0.3, 2.0)),
    *(("max_skills", value) for value in (1, 32)),
]


class WatchedCell(Cell):
    """Judges each start from the world's own records, with no help from the gate."""

    confirmed = None
    started = 0

    def start(self, skill, following):
        now, order = self.settings, self.order
        asked_at, _, look = self.looks[-1]
        assert not (now.dry_run or order.dry_run or self.interrupted)
        assert self.server_up and not self.rival
        assert now.allow_exploring or not order.explore
        assert look.sees_facts or not now.watch_skills
        assert self.started < (order.max_skills or now.max_skills)
        last_end = max([self.others_end, *(motion.ended_at for motion in self.motions)])
        assert asked_at >= last_end + now.settle_time_s, "overlap, or a frame from before the scene settled"
        assert self.time - asked_at <= now.max_frame_age_s, "an old frame"
        assert not self.new_rules
        assert look.status == Status.PLANNED and skill in look.skills[: None if order.explore else 1]
        if now.confirm_steps or (now.confirm_irreversible and skill in self.irreversible):
            assert self.confirmed and self.confirmed[0] == skill and self.confirmed[1] <= asked_at
        self.confirmed, self.started = None, self.started + 1
        return super().start(skill, following)


class Shift(RuleBasedStateMachine):
    """Each event is followed by some time, so that it lands in every phase of a run."""

    moments = st.sampled_from([0, 1, 2, 3, 5, 8, 14])

    @initialize(
        facts=st.booleans(),
        look_s=st.sampled_from([0.0, 0.25, 0.8]),
        switch=st.sampled_from(["confirm_steps", "confirm_irreversible", "allow_exploring"]),
    )
    def switch_on(self, facts, look_s, switch):
        self.cell = cell = WatchedCell(settle_time_s=0.3, server_timeout_s=3, skill_timeout_s=4)
        cell.set(clear_view_timeout_s=3, **{switch: True})
        cell.facts, cell.look_s = facts, look_s
        cell.begin()

    def wait(self, moments):
        """A client that always has a next goal, and sends it at once."""
        cell = self.cell
        for _ in range(moments):
            cell.advance()
            if cell.summary:
                self.judge(cell.summary)
                cell.goal = tuple(not part for part in cell.state)
                self.begin(Order())

    def begin(self, order):
        self.cell.confirmed, self.cell.started = None, 0
        self.cell.begin(order)

    def judge(self, summary):
        cell = self.cell
        own = cell.motions[len(cell.motions) - cell.started :]
        assert not any(motion.interrupted for motion in own[:-1]), "a skill followed one that was stopped"
        assert summary.started == [motion.skill for motion in own]
        assert ("may still be moving" in summary.message) == any(not motion.done for motion in own)
        if summary.ending is Ending.GOAL_REACHED:
            asked_at, _, look = cell.looks[-1]
            assert look.status == Status.GOAL_REACHED
            assert all(motion.ended_at <= asked_at for motion in cell.motions)

    @rule(moments=moments)
    def time_passes(self, moments):
        self.wait(2 * moments)

    @rule(how=st.sampled_from([Ending.CANCELED, Ending.SHUT_DOWN]), moments=moments)
    def interrupt(self, how, moments):
        self.cell.interrupted = how
        self.wait(moments)

    @rule(
        order=st.sampled_from([Order(explore=True), Order(max_skills=2), Order(dry_run=True)]),
        moments=moments,
    )
    def replace_the_goal(self, order, moments):
        self.cell.interrupted = Ending.CANCELED
        self.judge(self.cell.finish())
        self.begin(order)
        self.wait(moments)

    @rule(change=st.sampled_from(_CHANGES), moments=moments)
    def set_a_parameter(self, change, moments):
        self.cell.set(**dict([change]))
        self.wait(moments)

    @rule(moments=moments)
    def confirm(self, moments):
        if skill := self.cell.run.confirm():
            self.cell.confirmed = skill, self.cell.time
        self.wait(moments)

    @rule(what=st.sampled_from(["server", "server", "rival", "hand"]), moments=moments, after=moments)
    def something_comes_and_goes(self, what, moments, after):
        cell = self.cell
        cell.server_up, cell.rival, cell.hand = what != "server", what == "rival", what == "hand"
        self.wait(3 * moments)
        cell.server_up, cell.rival, cell.hand = True, False, False
        self.wait(after)

    @rule(change=st.sampled_from(_CHANGES), moments=moments)
    def a_parameter_changes_while_the_server_is_late(self, change, moments):
        self.cell.server_up = False
        self.wait(2 * moments)
        self.cell.set(**dict([change]))
        self.cell.server_up = True
        self.wait(2)

    @rule(obeys=st.booleans(), skill_s=st.sampled_from([0.1, 1.0, 6.0]), endless=st.booleans())
    def skills_change_their_ways(self, obeys, skill_s, endless):
        self.cell.obeys, self.cell.skill_s, self.cell.endless = obeys, skill_s, endless and obeys

    @precondition(lambda self: self.cell.others_ended() < math.inf)
    @rule(lasts=moments, moments=moments)
    def someone_else_sends_a_skill(self, lasts, moments):
        self.cell.others_end = self.cell.time + 0.2 * lasts
        self.wait(moments)

    @rule(state=st.sampled_from(toy.STATES), idle=st.sampled_from(toy.ACTIONS), moments=moments)
    def the_scene_misbehaves(self, state, idle, moments):
        self.cell.state, self.cell.idle = state, {idle: 4}
        self.wait(moments)

    @rule(stall_s=st.sampled_from([1.2, 6.0]), moments=moments)
    def the_planner_stalls(self, stall_s, moments):
        usual, self.cell.look_s = self.cell.look_s, stall_s
        self.wait(moments)
        self.cell.look_s = usual

    @rule(moments=moments)
    def the_planner_s_rules_change(self, moments):
        self.cell.new_rules = True
        self.wait(moments)

    @precondition(lambda self: self.cell.started and self.cell.motions[-1].failure is None)
    @rule(moments=moments)
    def someone_else_cancels_the_skill(self, moments):
        motion = self.cell.motions[-1]
        motion.interrupted |= not motion.done
        motion.cancel()
        self.wait(moments)

    @invariant()
    def at_most_one_skill_runs(self):
        assert sum(not motion.done for motion in self.cell.motions) <= 1

    def teardown(self):
        """However things stand, a cancel ends the run within server_timeout_s."""
        if cell := getattr(self, "cell", None):
            cell.interrupted, began = Ending.CANCELED, cell.time
            cell.finish()
            assert cell.time - began < cell.settings.server_timeout_s + 0.5


TestShift = Shift.TestCase
TestShift.settings = settings(max_examples=100, stateful_step_count=40)
