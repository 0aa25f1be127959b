"""Planning where a variable is unseen, doubtful or hidden."""

import itertools
import random

import numpy as np
import pytest

from cefito_core import Observation
from cefito_core.domain.schema import Effect, Evidence, Schema
from cefito_core.errors import RequestError
from tests.planning.facts import believed
from tests.planning.facts.believed import COVERED, DRAWERS, UNSEEN

ALL_OPEN = dict.fromkeys(DRAWERS, "open")


@pytest.fixture(scope="module")
def cell():
    return believed.drawers()


def test_an_unseen_object_refuses_only_what_depends_on_it(cell):
    start, plan = cell.picture(nut=UNSEEN, **ALL_OPEN), cell.planner.plan
    seen = cell.planner.encode(start)
    assert (seen.familiar, seen.cause, "nut" in seen.reason) == (False, "unseen", True)
    free = plan(start, ["move bolt to top"])
    assert free.actions == ["move bolt to top"] and free.confidence == pytest.approx(1)
    assert plan(start, ["open top"]).status == "goal_reached"
    # Moved itself, perhaps in the place that holds one, and counted by a whole picture.
    for goal in (["move nut to top"], ["move bolt to jig"], cell.picture(**ALL_OPEN)):
        refusal = plan(start, goal)
        assert (refusal.status, refusal.cause, refusal.actions) == ("unfamiliar_scene", "unseen", [])
        assert "nut" in refusal.reason and "bolt" not in refusal.reason and refusal.reveal is None


def test_an_unseen_object_may_be_in_the_gripper_unless_another_is():
    cell = believed.gripper()
    assert cell.planner.plan(cell.picture(ball=UNSEEN), ["Pick up the cube."]).cause == "unseen"
    holding = cell.picture(cube="gripper", ball=UNSEEN)
    plan = cell.planner.plan(holding, ["Pick up the cube."], steps=2)
    assert plan.status == "planned" and plan.actions[1] == "Pick up the cube."


def test_a_missing_object_is_not_concluded_to_be_in_the_only_free_place():
    variables = tuple(believed.located(part, ("left", "right")) for part in ("bolt", "nut"))
    moves = [
        believed.setting(f"{part} {side}", part, side, believed.full(side))
        for part, side in itertools.product(("bolt", "nut"), ("left", "right"))
    ]
    cell = believed.Cell(Schema(variables=variables, operators=tuple(moves)))
    assert cell.planner.plan(cell.picture(bolt="left", nut=UNSEEN), ["nut right"]).cause == "unseen"


def test_a_hand_refuses_any_start_but_only_the_counted_part_of_a_goal(cell):
    hand, plan = cell.picture(nut=COVERED, lamp="on"), cell.planner.plan
    assert plan(hand, ["open top"]).cause == plan(cell.picture(), hand).cause == "covered"
    assert plan(cell.picture(), hand, about=["nut"]).cause == "covered"
    assert plan(cell.picture(), hand, about=["the lamp"]).actions == ["press switch"]


def test_a_doubtful_value_gets_a_plan_that_is_right_either_way_or_is_named(cell):
    start = cell.seen(nut={"table": 0.85, "jig": 0.15}, **ALL_OPEN)
    plan = cell.planner.plan(start, ["move bolt to jig"])
    assert len(plan.actions) == 2 and plan.confidence == pytest.approx(1)
    for nut in ("table", "jig"):
        for one in (plan, *plan.alternatives):
            assert cell.run(cell.state(nut=nut, **ALL_OPEN), one.actions)["bolt"] == "jig"
    bold = cell.planner.plan(start, ["move bolt to jig"], min_confidence=0.5)
    assert (bold.actions, bold.confidence) == (["move bolt to jig"], pytest.approx(0.85))
    refusal = cell.planner.plan(cell.seen(lamp={"off": 0.85, "on": 0.15}), ["the lamp is on"])
    assert (refusal.status, refusal.cause, "lamp" in refusal.reason) == ("uncertain", "doubt", True)
    assert cell.planner.plan(start, ["move bolt to jig"], prefer=bold.actions).actions == plan.actions


@pytest.mark.parametrize("side", ["start", "goal"])
def test_goal_reached_needs_a_clearer_reading_than_a_plan(cell, side):
    def answer(chance, **differences):
        ends = {"start": {}, "goal": differences}
        ends[side] = ends[side] | {"lamp": {"off": chance, "on": 1 - chance}}
        return cell.planner.plan(*(cell.seen(**end) for end in ends.values()))

    assert answer(0.96).status == "goal_reached"
    assert answer(0.92, top="open").actions == ["open top"]
    for refusal in (answer(0.92), answer(0.88, top="open")):
        assert refusal.cause == "doubt" and f"{side} picture does not show lamp" in refusal.reason


def test_many_clear_readings_refuse_nothing_and_a_few_poor_ones_do():
    names = [f"lamp {number}" for number in range(40)]
    variables = tuple(believed.fixture(name, "off", "on", reliability=0.995) for name in names)
    operators = tuple(believed.setting(f"light {name}", name, "on") for name in names)
    planner = believed.Cell(Schema(variables=variables, operators=operators)).planner

    def answer(chances):
        start = np.float32([[chance, 1 - chance] for chance in chances])
        goal = np.vstack([start[:1, ::-1], start[1:]])
        return planner.plan(Observation(start.ravel(), True), Observation(goal.ravel(), True))

    assert answer([0.99] * 40).actions == ["light lamp 0"]
    assert 0.85 < answer([0.99] * 40).confidence < answer([0.999] * 40).confidence < 0.995
    assert answer([0.91] * 4 + [1] * 36).cause == "doubt"


def test_a_hidden_object_gets_a_plan_that_is_right_whichever_drawer_holds_it(cell):
    start = cell.picture(bolt="top", bottom="open")
    assert cell.planner.encode(start).familiar
    plan = cell.planner.plan(start, ["move bolt to jig"])
    assert sorted(plan.actions[:2]) == ["open middle", "open top"] and plan.actions[2:] == [
        "move bolt to jig"
    ]
    assert plan.explanation == ["makes room for step 3"] * 2 + ["brings bolt to the goal"]
    assert plan.differences == [
        'bolt: now "the bolt is in the top" or "the bolt is in the middle", wanted "the bolt is in the jig"'
    ]
    options = {"forbidden": ["press switch"]}
    ranked = cell.planner.rank(start, ["move bolt to jig"], **options)
    assert cell.planner.decide(start, ["move bolt to jig"], *ranked, **options).actions == plan.actions


def test_or_a_refusal_with_the_skill_that_would_reveal_it():
    cell = believed.drawers(one_open=True, locked=True)

    def reveal(forbidden=(), **values):
        refusal = cell.planner.plan(
            cell.picture(bolt="top", **values), ["move bolt to jig"], forbidden=forbidden
        )
        assert (refusal.cause, refusal.actions, "bolt" in refusal.reason) == ("unseen", [], True)
        assert refusal.to_dict()["reveal"] == refusal.reveal
        return refusal.reveal

    assert reveal() == "open top"
    assert reveal(["open top"]) == "open middle"
    assert reveal(lock="on") == "unlock"
    assert reveal(bottom="open") == "close bottom"


def test_an_irreversible_skill_is_not_run_just_to_look():
    schema = believed.drawers(one_open=True).schema
    kept = tuple(operator for operator in schema.operators if operator.template != "close top")
    cell = believed.Cell(schema.model_copy(update={"operators": kept}))
    assert cell.planner.irreversible == ("open top",)
    assert cell.planner.plan(cell.picture(bolt="top"), ["move bolt to jig"]).reveal == "open middle"


def test_a_goal_picture_that_hides_an_object_needs_a_want_for_it(cell):
    goal = cell.picture(bolt="top")
    for start in (cell.picture(), goal):
        refusal = cell.planner.plan(start, goal)
        assert refusal.cause == "unseen" and "goal picture hides bolt" in refusal.reason
    plan = cell.planner.plan(cell.picture(), goal, wants=["move bolt to top"])
    assert plan.actions == ["open top", "move bolt to top", "close top"]


def test_a_count_in_doubt_is_carried_through_the_steps():
    cell = believed.counted()
    start = cell.seen(blanks_in_the_infeed="3", blanks_in_the_box={"1": 0.5, "2": 0.5})
    assert cell.planner.plan(start, ["one blank in the infeed"]).actions == ["drop a blank"] * 2
    assert cell.planner.plan(start, ["no blanks in the infeed"]).cause == "doubt"  # the box might overflow
    shut = cell.picture(blanks_in_the_infeed="3", box="closed")
    assert cell.planner.plan(shut, ["two blanks in the box"]).reveal == "open box"


def test_a_variable_that_cannot_be_read_may_be_changed_on_the_way():
    lid, lamp = (
        believed.fixture("lid", "closed", "open"),
        believed.fixture("lamp", "off", "on", blind="too small"),
    )
    opening = believed.setting("open lid", "lid", "open")
    opening = opening.model_copy(update={"effects": (*opening.effects, Effect(variable="lamp", value="on"))})
    cell = believed.Cell(Schema(variables=(lid, lamp), operators=(opening,)))
    start = cell.picture(lamp=UNSEEN)
    assert cell.planner.encode(start).familiar and cell.planner.plan(start, ["open lid"]).confidence == 1
    assert "too small" in cell.planner.plan(start, ["the lamp is on"]).reason


def test_a_skill_that_repeats_is_doubted_once():
    schema = believed.counted().schema
    drop, *others = schema.operators
    doubt = believed.never(("box", "open")).model_copy(
        update={"doubt": True, "evidence": Evidence(certainty=0.1)}
    )
    actions = (drop.actions[0].model_copy(update={"reliability": 0.9, "preconditions": (doubt,)}),)
    cell = believed.Cell(
        schema.model_copy(update={"operators": (drop.model_copy(update={"actions": actions}), *others)})
    )
    plan = cell.planner.plan(cell.picture(blanks_in_the_infeed="4"), ["four blanks in the box"])
    assert (plan.actions, plan.confidence) == (["drop a blank"] * 4, pytest.approx(0.81))


def test_a_problem_is_not_written_for_a_start_that_is_not_known(cell):
    with pytest.raises(RequestError, match="hides bolt"):
        cell.planner.to_pddl(cell.picture(bolt="top"), ["open top"])


@pytest.mark.parametrize("one_open", [False, True])
def test_a_plan_is_right_in_every_world_that_the_belief_allows_and_none_is_missed(one_open):
    cell, rng = believed.drawers(one_open), random.Random(0)
    places, outcomes = cell.schema.variables[0].values, set()
    for _ in range(20):
        bolts, nuts = rng.sample(places, 2), rng.sample([places[0], *places[2:]], rng.randint(1, 2))
        rest = {rng.choice(DRAWERS): "open"}
        worlds = [cell.state(bolt=bolt, nut=nut, **rest) for bolt, nut in itertools.product(bolts, nuts)]
        start = cell.seen(bolt=dict.fromkeys(bolts, 0.5), nut=dict.fromkeys(nuts, 1 / len(nuts)), **rest)
        part, place = rng.choice(["bolt", "nut"]), rng.choice(places)
        plan = cell.planner.plan(start, [f"move {part} to {place}"], forbidden=["press switch", "lock"])
        fewest = shortest(cell, worlds, part, place)
        outcomes.add(fewest is None)
        assert (None if plan.reason else len(plan.actions)) == fewest
        assert plan.reason or all(cell.run(world, plan.actions)[part] == place for world in worlds)
    assert outcomes == ({False, True} if one_open else {False})


def shortest(cell, worlds, part, place):
    """The fewest steps that work in all the worlds, by breadth-first search over sets of states."""
    domain = cell.domain
    skills = [skill for skill in domain.skills if skill.name.startswith(("move", "open", "close"))]
    number = {(domain.things[fact.thing].name, fact.value): n for n, fact in enumerate(domain.facts)}
    layer = {frozenset(tuple(number[pair] for pair in world.items()) for world in worlds)}
    met = set(layer)
    for steps in itertools.count():
        if not layer or any(all(number[part, place] in state for state in states) for states in layer):
            return steps if layer else None
        layer = {
            frozenset(domain.predict(state, skill) for state in states)
            for states, skill in itertools.product(layer, skills)
            if all(domain.can_start(state, skill) for state in states)
        } - met
        met |= layer
