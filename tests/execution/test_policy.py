"""What the policy makes of facts: checking, planning around, waiting, watching and exploring."""

from collections import Counter

import pytest

from cefito_core.execution.endings import Ending
from cefito_core.execution.robot import Order, Phase
from tests.execution.cell import GOAL, Cell, shortest

DARK, LIT = (False, False, False), (True, False, False)
LAMP = "switch lamp on"


def notes(cell):
    return [note for _, _, note in cell.reports if note]


def test_a_skill_without_effect_is_named_with_its_fact_and_tried_again():
    cell = Cell()
    cell.idle = {"open door": 2}
    summary = cell.pursue()
    assert (summary.ending, cell.state) == (Ending.GOAL_REACHED, GOAL)
    assert summary.failed == ["open door"] * 2
    assert notes(cell) == ["'open door' did not have its effect: 'open door' does not hold."] * 2


def test_a_skill_that_reports_failure_but_has_its_effect_has_not_failed():
    cell = Cell(max_failures=1)
    cell.begin()
    cell.until(lambda: cell.motions)
    cell.motions[0].failure = "force limit"
    assert (cell.finish().ending, cell.summary.failed) == (Ending.GOAL_REACHED, [])


class TwoWays(Cell):
    """Either the lamp or the door will do."""

    def plan(self, avoid):
        ways = [shortest(self.state, goal, avoid) for goal in (LIT, (False, True, False))]
        return min((way for way in ways if way is not None), key=len, default=None)


@pytest.mark.parametrize(
    ("facts", "ending", "detour"),
    [(True, Ending.GOAL_REACHED, ["open door"]), (False, Ending.SKILL_FAILED, [])],
)
def test_only_a_facts_bundle_plans_around_a_skill_that_keeps_failing(facts, ending, detour):
    cell = TwoWays(DARK)
    cell.facts, cell.idle = facts, {LAMP: 99}
    summary = cell.pursue()
    assert (summary.ending, summary.started) == (ending, [LAMP] * 3 + detour)


def test_without_a_way_round_the_ending_names_the_fact():
    cell = Cell(DARK, LIT)
    cell.idle = {LAMP: 99}
    summary = cell.pursue()
    assert (summary.ending, summary.started) == (Ending.SKILL_FAILED, [LAMP] * 3)
    assert f"{LAMP!r} does not hold. No plan does without [{LAMP!r}]" in summary.message


def test_it_waits_for_a_hand_to_leave_and_then_for_the_settling_time():
    cell = Cell(DARK, LIT, settle_time_s=2)
    cell.hand = True
    cell.begin()
    cell.advance(400)
    assert cell.reports[-1][0] is Phase.AWAITING_CLEAR_VIEW
    assert notes(cell) == ["Waiting for a clear view. Something covers the left."]
    looks = len(cell.looks)
    cell.hand = False
    cell.until(lambda: cell.motions)
    assert cell.time >= cell.looks[looks][0] + 2
    assert cell.finish().ending is Ending.GOAL_REACHED


@pytest.mark.parametrize(("facts", "saying"), [(True, "clear_view_timeout_s"), (False, "refused 3 times")])
def test_but_not_for_ever(facts, saying):
    cell = Cell()
    cell.hand, cell.facts = True, facts
    summary = cell.pursue()
    assert (summary.ending, summary.started) == (Ending.UNFAMILIAR_SCENE, [])
    assert saying in summary.message


def watching(**settings):
    cell = Cell(DARK, LIT, watch_skills=True, **settings)
    cell.endless = True
    return cell


def test_a_skill_that_never_ends_is_ended_once_its_result_has_held():
    cell = watching(steady_time_s=2)
    cell.begin()
    cell.until(lambda: cell.state == LIT)
    lit_at = cell.time
    assert (cell.finish().ending, cell.summary.failed) == (Ending.GOAL_REACHED, [])
    assert 2 <= cell.motions[0].ended_at - lit_at < 2.5


@pytest.mark.parametrize("break_in", [{"state": DARK}, {"hand": True}, {"wobble": True}])
def test_a_result_that_flickers_or_is_hidden_or_still_moves_starts_its_time_again(break_in):
    cell = watching(steady_time_s=2, stop_for_hands=False)
    cell.begin()
    cell.until(lambda: cell.state == LIT)
    for _ in range(5):
        cell.advance(15)
        vars(cell).update(break_in)
        cell.advance(2)
        cell.state, cell.hand, cell.wobble = LIT, False, False
    assert not cell.motions[0].done
    assert cell.finish().started == [LAMP]


def test_a_watched_skill_that_gets_nowhere_is_stopped_and_tried_again():
    cell = watching(skill_timeout_s=5)
    cell.idle = {LAMP: 1}
    summary = cell.pursue()
    assert (summary.ending, summary.started, summary.failed) == (Ending.GOAL_REACHED, [LAMP] * 2, [LAMP])
    assert "skill_timeout_s" in notes(cell)[0]


def test_a_watched_skill_that_ignores_its_cancel_ends_the_run():
    cell = watching()
    cell.obeys = False
    assert cell.pursue().ending is Ending.SKILL_TIMEOUT
    assert "may still be moving" in cell.summary.message


def test_watching_needs_facts():
    cell = watching()
    cell.facts = False
    assert (cell.pursue().ending, cell.motions) == (Ending.UNSUITABLE_BUNDLE, [])


def test_only_irreversible_skills_are_asked_about():
    cell = Cell(confirm_irreversible=True)
    cell.begin()
    cell.advance(200)
    assert "open door" not in [motion.skill for motion in cell.motions] != []
    assert cell.run.confirm() == "open door"
    assert cell.finish().ending is Ending.GOAL_REACHED
    assert [skill for phase, skill, _ in cell.reports if phase is Phase.AWAITING_CONFIRMATION] == [
        "open door"
    ]


def test_every_skill_is_asked_about_where_the_planner_does_not_say_which_are():
    cell = Cell(DARK, LIT, confirm_irreversible=True)
    cell.irreversible = None
    cell.begin()
    cell.advance(50)
    assert (cell.motions, cell.run.confirm()) == ([], LAMP)


def test_exploring_is_off_by_default():
    cell = Cell()
    assert (cell.pursue(Order(explore=True)).ending, cell.motions) == (Ending.NOT_ALLOWED, [])


def test_exploring_spreads_its_tries_and_goes_on_after_failures():
    cell = Cell(allow_exploring=True)
    cell.idle = {LAMP: 2}
    summary = cell.pursue(Order(max_skills=60, explore=True))
    assert (summary.ending, len(summary.started)) == (Ending.EXPLORED, 60)
    assert len(Counter(summary.started)) == 6
    assert summary.failed.count(LAMP) == 2


def test_exploring_ends_when_nothing_works():
    cell = Cell(DARK, allow_exploring=True)
    cell.idle = {LAMP: 99, "open door": 99, "shut bolt": 99}
    summary = cell.pursue(Order(explore=True))
    assert (summary.ending, sorted(summary.started)) == (Ending.EXPLORED, sorted(cell.idle))


def test_a_second_exploration_remembers_what_the_first_tried():
    cell, first_skills = Cell(allow_exploring=True), set()
    for _ in range(4):
        cell.state = DARK
        first_skills.update(cell.pursue(Order(max_skills=1, explore=True)).started)
    assert first_skills == {LAMP, "open door", "shut bolt"}
