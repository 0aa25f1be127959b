"""Goals in words, and skills that stand for several ground actions."""

import pytest

from cefito_core.errors import RequestError, UnknownActionError
from tests.planning.facts import believed

UNTRIED = ("move nut to jig", "move nut to top")


@pytest.mark.parametrize(
    "want",
    [
        "move bolt to jig",
        "Move the bolt to the jig.",
        "the bolt is in the jig",
        "bolt in jig",
        "move_bolt_to_jig",
    ],
)
def test_a_fact_is_wanted_by_its_skill_or_its_statement(want):
    cell = believed.drawers()
    assert cell.planner.plan(cell.picture(), [want]).actions == ["move bolt to jig"]


def test_a_task_asks_for_what_its_episodes_brought_about():
    cell = believed.drawers()
    plan = cell.planner.plan(cell.picture(), ["Stow parts"])
    assert cell.run(cell.state(), plan.actions) == cell.state(bolt="top", nut="top")
    clash = cell.planner.plan(cell.picture(), ["stow parts", "open top"])
    assert clash.cause == "contradiction" and '"stow parts"' in clash.reason
    with pytest.raises(RequestError, match="no result in common"):
        cell.planner.check_wants(["potter"])
    with pytest.raises(UnknownActionError, match="'the lamp is on'"):
        cell.planner.check_wants(["the lmap is on"])


@pytest.mark.parametrize(
    ("want", "steps"),
    [
        ("three blanks in the infeed", 1),
        ("There is 1 blank in the infeed.", 3),
        ("no blanks in the infeed", 4),
    ],
)
def test_a_count_is_wanted_in_digits_or_words(want, steps):
    cell = believed.counted()
    assert (
        cell.planner.plan(cell.picture(blanks_in_the_infeed="4"), [want]).actions == ["drop a blank"] * steps
    )
    with pytest.raises(RequestError, match=r'no fixed result.*such as "there are'):
        cell.planner.check_wants(["drop a blank"])


def test_a_pairing_that_was_never_demonstrated_is_named_or_used():
    strict, free = (believed.drawers(untried=UNTRIED, any_arguments=allowed) for allowed in (False, True))
    refusal = strict.planner.plan(strict.picture(), ["move nut to jig"])
    assert (
        refusal.cause == "seldom"
        and '"move nut to jig"' in refusal.reason
        and "any_arguments" in refusal.reason
    )
    assert strict.planner.plan(strict.picture(nut="jig"), ["move nut to jig"]).status == "goal_reached"
    offered = {*strict.planner.actions, *strict.planner.see(strict.picture())}
    assert offered.union(strict.planner.experiments(strict.picture())).isdisjoint(UNTRIED)
    assert free.planner.plan(free.picture(), ["move nut to jig"]).actions == ["move nut to jig"]
    assert set(free.planner.actions) == {*strict.planner.actions, *UNTRIED}
    assert free.planner.plan(free.picture(), ["move nut to jig"], forbidden=UNTRIED).cause == "unreachable"


def test_one_name_stands_for_the_action_that_can_start():
    cell = believed.gripper()
    planner, start, goal = cell.planner, cell.picture(), cell.picture(cube="mat", ball="mat")
    plan = planner.plan(start, goal)
    assert len(plan.actions) == 4 and cell.run(cell.state(), plan.actions) == cell.state(
        cube="mat", ball="mat"
    )
    assert planner.plan(start, ["Place the ball on the mat."]).actions == [
        "Pick up the ball.",
        "place it on the mat",
    ]
    other = plan.actions[2:] + plan.actions[:2]
    assert planner.plan(start, goal, prefer=other).actions == other
    assert (
        '"place it on the mat" they would'
        in planner.plan(start, goal, forbidden=["place it on the mat"]).reason
    )
    assert planner.spelled(["pick up ball"]) == ["Pick up the ball."] and planner.irreversible == ()
    assert list(planner.see(start)) == ["Pick up the cube.", "Pick up the ball."]

    holding = cell.picture(ball="gripper")
    assert planner.unmet(holding, "place it on the mat", cell.picture(ball="mat")) == []
    assert planner.unmet(holding, "place it on the mat", start) == ["the ball is in the mat"]
    assert planner.unmet(start, "place it on the mat", start) is None
    assert sorted(planner.experiments(holding)) == ["place it on the mat", "place it on the table"]


def test_state_and_layout_tell_what_is_where():
    cell = believed.drawers()
    frame = cell.picture(bolt="top", nut="jig", middle="open", bottom="open", lamp=believed.UNSEEN)
    found = {one.thing: one for one in cell.planner.state(frame)}
    assert (found["bolt"].fact, found["bolt"].hidden, found["nut"].hidden) == (
        "the bolt is in the top",
        True,
        False,
    )
    assert (found["lamp"].fact, found["lamp"].place) == ("", None)
    marks = {(mark.kind, mark.name): mark[2:] for mark in cell.planner.layout(frame)}
    assert marks["object", "nut"] == marks["place", "jig"] == found["nut"].place != marks["place", "table"]
    assert ("fixture", "lamp") not in marks
