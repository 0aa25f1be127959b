"""When a skill must stop, or must not start, although a plan asked for it."""

from dataclasses import replace

import pytest

from cefito_core import Status
from cefito_core.execution.endings import Ending
from cefito_core.execution.journal import Journal
from cefito_core.execution.robot import Order
from tests.execution.cell import MOMENT_S, Cell
from tests.execution.test_policy import DARK, LAMP, LIT, notes, watching


def running(cell, journal=None):
    cell.skill_s = 5
    cell.begin(journal=journal)
    cell.until(lambda: cell.motions)
    return cell.motions[0]


def test_a_skill_that_someone_else_cancels_ends_the_run_and_teaches_nothing(tmp_path):
    cell = Cell()
    motion = running(cell, Journal(tmp_path))
    motion.interrupted = True
    motion.cancel()
    summary = cell.finish()
    assert (summary.ending, len(summary.started), summary.failed) == (Ending.SKILL_INTERRUPTED, 1, [])
    assert not (tmp_path / "steps.csv").exists()


@pytest.mark.parametrize("why", ["cancel", "hand", "time-out", "result", "its own error"])
def test_a_halt_that_failed_is_the_ending_whatever_stopped_the_skill(why):
    cell = watching() if why == "result" else Cell(DARK, LIT, skill_timeout_s=2 if why == "time-out" else 60)
    running(cell).halt_failed = True
    cell.interrupted, cell.hand = Ending.CANCELED if why == "cancel" else None, why == "hand"
    assert (cell.finish().ending, cell.summary.started) == (Ending.HALT_FAILED, [LAMP])
    assert "may still be moving" in cell.summary.message


def test_a_hand_stops_the_skill_which_runs_again_once_the_view_is_clear(tmp_path):
    cell = Cell(DARK, LIT, max_failures=2)
    motion = running(cell, Journal(tmp_path))
    cell.hand, entered = True, cell.time
    cell.advance(20)
    assert motion.ended_at - entered <= 3 * MOMENT_S and len(cell.motions) == 1
    assert f"Stopped {LAMP!r}. A hand." in notes(cell)
    cell.hand = False
    assert (cell.finish().ending, cell.summary.failed) == (Ending.GOAL_REACHED, [])
    assert "failed" not in (tmp_path / "steps.csv").read_text()


class StrangeArm(Cell):
    def glance(self, skill, before):
        return replace(super().glance(skill, before), intruder="Something covers the top.")


def test_an_arm_that_is_taken_for_a_hand_ends_the_run_with_the_remedy():
    cell = StrangeArm()
    assert (cell.pursue().ending, len(cell.motions)) == (Ending.UNFAMILIAR_SCENE, 3)
    assert "stop_for_hands" in cell.summary.message
    cell.set(stop_for_hands=False)
    assert cell.pursue().ending is Ending.GOAL_REACHED


def test_the_time_out_holds_while_the_planner_says_nothing():
    cell = watching(skill_timeout_s=2)
    cell.blind = True
    motion, began = running(cell), cell.time
    cell.until(lambda: motion.done)
    assert motion.ended_at - began < 2.5


def test_a_watched_skill_is_not_ended_while_its_gripper_holds_something():
    cell = watching()
    motion = running(cell)
    motion.holding = True
    cell.advance(200)
    assert cell.state == LIT and not motion.done
    motion.holding = False
    assert (cell.finish().ending, cell.summary.started) == (Ending.GOAL_REACHED, [LAMP])


@pytest.mark.parametrize(("seen", "later", "first"), [(DARK, LIT, []), (LIT, DARK, [LAMP])])
def test_neither_a_skill_nor_success_comes_of_a_frame_that_has_grown_old(seen, later, first):
    cell = Cell(seen, LIT)
    cell.look_s = 6
    cell.begin()
    cell.advance(10)
    cell.state, cell.look_s = later, 0
    assert (cell.finish().ending, cell.summary.started) == (Ending.GOAL_REACHED, first)


class Vouching(Cell):
    async def look(self, avoid, prefer):
        return replace(await super().look(avoid, prefer), seen_after_s=self.look_s)


def test_a_slow_planner_is_followed_only_where_it_has_seen_that_nothing_changed():
    for kind, ending, skills in ((Cell, Ending.PLANNER_FAILED, []), (Vouching, Ending.GOAL_REACHED, [LAMP])):
        cell = kind(DARK, LIT)
        cell.look_s = 3
        assert (cell.pursue().ending, cell.summary.started) == (ending, skills)
        assert ("max_frame_age_s" in cell.summary.message) == (kind is Cell)


class Careless(Cell):
    async def look(self, avoid, prefer):
        return replace(await super().look(avoid, prefer), forbidden=(LAMP.upper(),))


def test_a_forbidden_skill_does_not_pass_the_gate_whoever_offers_it():
    cell = Careless(DARK, LIT)
    assert (cell.pursue().ending, cell.motions) == (Ending.PLANNER_FAILED, [])


class BehindTheDoor(Cell):
    """The lamp shows only once the door has been opened."""

    async def look(self, avoid, prefer):
        look = await super().look(avoid, prefer)
        if "open door" in self.remembered:
            return look
        hidden = {"reason": "The lamp is hidden.", "cause": "unseen", "reveal": "open door"}
        return replace(look, status=Status.UNFAMILIAR_SCENE, skills=(), **hidden)


def test_the_skill_that_a_refusal_names_is_run_and_the_run_goes_on():
    cell = BehindTheDoor(DARK, LIT)
    summary = cell.pursue()
    assert (summary.ending, summary.started[0], cell.state) == (Ending.GOAL_REACHED, "open door", LIT)
    assert (cell.remembered, notes(cell)) == (summary.started, ["The lamp is hidden."])


def test_that_skill_passes_the_same_gate():
    cell = BehindTheDoor(DARK, LIT, confirm_irreversible=True)
    assert cell.pursue(Order(dry_run=True)).ending is Ending.DRY_RUN
    cell.begin()
    cell.advance(50)
    assert (cell.motions, cell.run.confirm()) == ([], "open door")


class CloseToTheLens(BehindTheDoor):
    async def _answer(self, skills):
        look = await super()._answer(skills)
        return replace(look, cause="camera") if look.cause == "covered" else look


@pytest.mark.parametrize("kind", [BehindTheDoor, CloseToTheLens])
def test_what_was_remembered_is_dropped_after_a_hand(kind):
    cell = kind(DARK, LIT)
    cell.begin()
    cell.until(lambda: cell.remembered)
    cell.hand = True
    cell.advance(20)
    assert cell.remembered == []
