import itertools
import json

import numpy as np
import pytest

from cefito_core import Observation, Planner, Request
from cefito_core.bundle.verdict import Verdict
from cefito_core.domain.ground import Rule, Thing
from cefito_core.errors import DeadlineError, RequestError, SearchCancelledError, UnknownActionError
from cefito_core.planning.picture import draw_facts, draw_plan
from tests import toy
from tests.planning.facts import scripted
from tests.toy import picture

OFF, BOLTED = (False, False, False), (False, False, True)
LIT_OPEN, ALL_ON = (True, True, False), (True, True, True)
LAMP_OFF, LAMP_ON, CLOSED, OPEN, DRAWN, SHUT = range(6)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    def load(rules=None, **fields):
        return Planner.load(scripted.write_bundle(tmp_path_factory.mktemp("facts"), rules, **fields), "cpu")

    return load


@pytest.fixture(scope="module")
def planner(load):
    return load()


def test_every_pair_gets_a_shortest_plan_and_valid_alternatives(planner):
    for start, goal in itertools.product(toy.STATES, repeat=2):
        plan = planner.plan(picture(start, 1), picture(goal, 2))
        assert plan.status == ("goal_reached" if start == goal else "planned")
        assert plan.optimal and plan.confidence > 0.99
        assert all(toy.reaches(start, one.actions, goal) for one in (plan, *plan.alternatives))
        shorter = (itertools.product(toy.ACTIONS, repeat=n) for n in range(len(plan.actions)))
        assert not any(toy.reaches(start, actions, goal) for actions in itertools.chain(*shorter))


def test_a_plan_explains_itself(planner):
    plan = planner.plan(picture(BOLTED), picture((False, True, True)))
    assert plan.differences == ['door: now "close door", wanted "open door"']
    assert plan.explanation == ["makes room for step 2", "brings door to the goal", "puts bolt back"]
    assert json.loads(json.dumps(plan.to_dict()))["cost"] == plan.score == 3


def test_wants_leave_the_rest_free(planner):
    assert planner.plan(picture(BOLTED), ["Open  Door"]).actions == ["draw bolt", "open door"]
    assert planner.plan(picture(BOLTED), "shut bolt").status == "goal_reached"
    plan = planner.plan(picture(OFF), picture(LIT_OPEN), wants=["close door"])
    assert plan.actions == ["switch lamp on"]


def test_about_counts_a_part_of_the_goal_picture_whose_rest_need_not_be_readable(planner):
    goal = scripted.with_hand(scripted.without_lamp(picture(ALL_ON)))
    assert planner.plan(picture(OFF), goal, about=["Door"]).actions == ["open door"]
    assert planner.plan(picture(OFF), goal, about=["lamp"]).cause == "unseen"
    assert planner.plan(picture(OFF), goal, about=["bolt", "lamp"]).status == "unfamiliar_scene"
    assert planner.plan(picture(OFF), scripted.other_camera(goal), about=["door"]).cause == "camera"
    beside_the_bolt = picture(ALL_ON)
    beside_the_bolt[40:60, 4:24] = (200, 60, 220)
    assert planner.plan(picture(OFF), beside_the_bolt, about=["bolt"]).cause == "covered"


@pytest.mark.parametrize(
    ("goal", "options", "named"),
    [
        (["open door", "switch lamp on", "close door"], {}, ['"open door"', '"close door"']),
        (picture(OFF), {"wants": ["open door"], "about": ["door"]}, ['"open door"', "goal picture"]),
    ],
)
def test_a_contradiction_names_its_two_sides(planner, goal, options, named):
    plan = planner.plan(picture(OFF), goal, **options)
    assert (plan.status, plan.cause, plan.actions) == ("uncertain", "contradiction", [])
    assert all(name in plan.reason for name in named) and "lamp" not in plan.reason


@pytest.mark.parametrize("side", ["start", "goal"])
@pytest.mark.parametrize(
    ("spoil", "cause", "words"),
    [
        (scripted.with_hand, "covered", "hand, is at the bottom left"),
        (scripted.without_lamp, "unseen", "lamp"),
        (scripted.other_camera, "camera", "another camera"),
    ],
)
def test_an_unreadable_picture_is_refused_even_when_the_rest_is_at_the_goal(
    planner, side, spoil, cause, words
):
    pictures = {"start": picture(OFF), "goal": picture(OFF)}
    pictures[side] = spoil(pictures[side])
    plan = planner.plan(**pictures, min_confidence=0)
    assert (plan.status, plan.cause, plan.actions) == ("unfamiliar_scene", cause, [])
    assert words in plan.reason and side in plan.reason
    assert planner.encode(pictures[side]).cause == cause


def test_a_goal_out_of_reach_names_the_thing_and_the_fact(load):
    planner = load(scripted.domain(draw_bolt={"rules": (Rule(facts=(CLOSED,)),)}))
    plan = planner.plan(picture(BOLTED), ["switch lamp on", "open door"], min_confidence=0)
    assert (plan.status, plan.cause) == ("uncertain", "unreachable")
    assert plan.reason == (
        'No skills take door from "close door" to "open door". '
        '"open door" cannot start with "shut bolt" holding.'
    )


def test_a_goal_that_needs_a_skill_left_out_names_it(planner, load):
    plan = planner.plan(picture(BOLTED), ["open door"], forbidden=["draw bolt", "switch lamp on"])
    assert (plan.cause, plan.actions) == ("unreachable", [])
    assert '"draw bolt"' in plan.reason and "lamp" not in plan.reason
    tasks = {"lights": ("switch lamp on",), "doors": ("open door", "draw bolt")}
    two = load(tasks=tasks)
    assert two.plan(picture(OFF), ["open door"]).task == "doors"
    assert '"open door"' in two.plan(picture(OFF), ["open door"], task="lights").reason


def test_a_skill_with_a_fault_is_never_planned_and_is_named(load):
    unknown = {"fault": "never seen to work", "result": None, "sets": ()}
    planner = load(scripted.domain(draw_bolt={"fault": "it was seen only twice"}, switch_lamp_on=unknown))
    plan = planner.plan(picture(BOLTED), ["open door"], prefer=["draw bolt", "open door"])
    assert (plan.status, plan.cause) == ("uncertain", "seldom")
    assert '"draw bolt"' in plan.reason and "only twice" in plan.reason
    assert "never seen to work" in planner.plan(picture(OFF), ["switch lamp on"]).reason
    assert planner.plan(picture(OFF), ["open door"]).actions == ["open door"]


def test_only_requests_that_depend_on_a_blind_thing_are_refused(load):
    rules = scripted.domain()
    planner = load(
        rules.model_copy(update={"things": (*rules.things[:2], Thing(name="bolt", blind="too small"))})
    )
    for goal in (picture(OFF), ["open door"], ["draw bolt"]):
        plan = planner.plan(picture(OFF), goal)
        assert plan.status == "uncertain" and "bolt" in plan.reason and "too small" in plan.reason
    assert planner.plan(picture(OFF), picture(ALL_ON), about=["lamp"]).actions == ["switch lamp on"]


def test_confidence_is_the_product_of_what_matters(load):
    doubt = Rule(facts=(CLOSED,), certainty=0.25)
    planner = load(scripted.domain(open_door={"reliability": 0.9, "doubts": (doubt,)}))
    start = Observation(np.array([0.6, 0.4, 0.95, 0.05, 0.9, 0.1], np.float32), True)
    goal = Observation(np.array([0.5, 0.5, 0.02, 0.98, 0.5, 0.5], np.float32), True)
    plan = planner.plan(start, goal, about=["door"])
    assert plan.confidence == pytest.approx(0.95 * 0.9 * 0.98 * 0.999**3 * 0.9 * 0.75, rel=1e-3)
    refused = planner.plan(start, goal, about=["door"], min_confidence=0.7)
    assert (refused.cause, refused.actions) == ("doubt", [])
    assert '"open door" with "close door" holding' in refused.reason
    unclear = planner.plan(start, ["switch lamp off"], min_confidence=0.7)
    assert (unclear.status, "lamp clearly" in unclear.reason) == ("uncertain", True)


@pytest.mark.parametrize("facts", [(LAMP_OFF,), (LAMP_ON,), (LAMP_OFF, DRAWN), (LAMP_ON, DRAWN)])
def test_a_slight_doubt_decides_the_order_and_a_strong_one_is_worth_a_detour(load, facts):
    slight, strong = (
        load(scripted.domain(open_door={"doubts": (Rule(facts=facts, certainty=certainty),)}))
        for certainty in (0.02, 0.4)
    )
    first = "switch lamp on" if LAMP_OFF in facts else "open door"
    assert slight.plan(picture(OFF), picture(LIT_OPEN)).actions[0] == first
    start = picture((LAMP_ON in facts, False, False))
    assert [len(one.plan(start, ["open door"]).actions) for one in (slight, strong)] == [1, 2]


def test_prefer_keeps_an_equal_plan_but_no_longer_or_broken_one(planner):
    start, goal = picture(OFF), picture(LIT_OPEN)
    plan = planner.plan(start, goal)
    assert planner.plan(start, goal, prefer=plan.actions[::-1]).actions == plan.actions[::-1]
    for worse in (["open door"], ["shut bolt", "draw bolt", *plan.actions]):
        assert len(planner.plan(start, goal, prefer=worse).actions) == 2
    assert planner.plan(picture(BOLTED), ["open door"], prefer=["open door"]).actions[0] == "draw bolt"


def test_steps_gives_that_length_or_a_refusal(planner):
    plan = planner.plan(picture(OFF), picture(LIT_OPEN), 10)
    assert len(plan.actions) == 10 and toy.reaches(OFF, plan.actions, LIT_OPEN)
    for steps in (0, 1, 3):
        assert f"exactly {steps}" in planner.plan(picture(OFF), picture(LIT_OPEN), steps).reason


def test_rank_and_decide_give_what_plan_gives(planner):
    start = planner.encode(picture(BOLTED))
    for goal, options in itertools.product(
        (planner.encode(picture(ALL_ON)), ["open door"]), ({}, {"forbidden": ["draw bolt"]})
    ):
        decided = planner.decide(start, goal, *planner.rank(start, goal, **options), **options)
        assert (
            decided == planner.plan(start, goal, **options) == planner.answer(start, goal, Request(**options))
        )


@pytest.mark.parametrize(
    ("goal", "options", "error", "message"),
    [
        (["opne door"], {}, UnknownActionError, "'open door'"),
        ([], {}, RequestError, "no goal"),
        (["open door"], {"about": ["door"]}, RequestError, "goal picture"),
        (picture(OFF), {"about": ["lmap"]}, RequestError, "'lamp'"),
        (["open door"], {"steps": -1}, RequestError, "steps is -1"),
        (["open door"], {"deadline_s": 0}, DeadlineError, "more time"),
        (["open door"], {"cancelled": lambda: True}, SearchCancelledError, "cancelled"),
    ],
)
def test_bad_requests_name_the_cause(planner, goal, options, error, message):
    with pytest.raises(error, match=message):
        planner.plan(picture(OFF), goal, **options)


def test_a_sequence_bundle_names_the_recipe_to_train(toy_bundle):
    old, rgb = Planner.load(toy_bundle, "cpu"), picture(OFF)
    for ask in (
        lambda: old.plan(rgb, ["open door"]),
        lambda: old.plan(rgb, rgb, about=["door"]),
        lambda: old.see(rgb),
        lambda: old.locate(rgb),
        lambda: old.unmet(rgb, "open door", rgb),
        lambda: old.experiments(rgb),
    ):
        with pytest.raises(RequestError, match="--recipe facts"):
            ask()


def test_an_observation_of_another_bundle_of_the_same_size_is_refused(planner, load):
    other = load(scripted.domain(open_door={"cost": 2}))
    with pytest.raises(RequestError, match="another bundle"):
        planner.plan(other.encode(picture(OFF)), ["open door"])


def test_an_unusable_bundle_refuses_everything(load):
    planner = load(verdict=Verdict(usable=False, summary="It learned nothing."))
    for start in (picture(OFF), scripted.with_hand(picture(OFF))):
        plan = planner.plan(start, picture(OFF), min_confidence=0)
        assert (plan.status, plan.cause, "learned nothing" in plan.reason) == ("uncertain", "unusable", True)


def test_irreversible_steps_are_those_declared_and_those_that_nothing_undoes(load):
    rules = scripted.domain(open_door={"irreversible": True}, switch_lamp_off={"fault": "never seen"})
    plan = load(rules).plan(picture(OFF), picture(ALL_ON))
    assert sorted(plan.irreversible) == list(load(rules).irreversible) == ["open door", "switch lamp on"]


def test_rules_that_together_always_bar_the_way_back_make_a_step_irreversible(load):
    always = (Rule(facts=(LAMP_ON, CLOSED)), Rule(facts=(OPEN, LAMP_ON)))
    assert load(scripted.domain(switch_lamp_off={"rules": always})).irreversible == ("switch lamp on",)
    assert load(scripted.domain(switch_lamp_off={"rules": always[:1]})).irreversible == ()


def test_cameras_are_matched_by_name_whatever_their_order_and_size(load):
    planner = load(cameras=("left", "Right"))
    start = {"right": picture(BOLTED).repeat(2, 0).repeat(3, 1), "left": picture(ALL_ON)}
    assert planner.plan(start, ["switch lamp on", "draw bolt"]).actions == ["draw bolt"]
    places = planner.locate(start)
    assert (places["switch lamp on"][0], places["shut bolt"][0]) == ("left", "Right")
    assert draw_plan(start, ["open door"], planner.plan(start, ["open door"])).shape[0] > 512
    covered = planner.plan(start | {"right": scripted.with_hand(picture(OFF))}, ["open door"])
    assert "camera Right" in covered.reason
    for wrong in (picture(OFF), {"left": picture(OFF)}, {"left": picture(OFF), "top": picture(OFF)}):
        with pytest.raises(RequestError, match="left, Right"):
            planner.encode(wrong)


def test_see_locate_and_the_drawing_agree_with_the_scene(planner, load):
    rgb = picture(LIT_OPEN)
    facts, places = planner.see(rgb), planner.locate(rgb)
    assert {name for name in facts if facts[name] > 0.5} == {"switch lamp on", "open door", "draw bolt"}
    assert places["switch lamp on"] == ("", 14 / 64, 14 / 64)
    cropped = load(planning={"crop": (0.5, 0, 1, 1)}).locate(np.hstack([rgb * 0, rgb]))
    assert cropped["switch lamp on"] == ("", 78 / 128, 14 / 64)
    marked = draw_facts(rgb, facts, places)
    unmarked = draw_facts(rgb, facts | {"switch lamp on": 0.0}, places)
    lamp = np.s_[36 + 88 : 36 + 108, 12 + 88 : 12 + 108]
    assert (unmarked[lamp] == (255, 230, 60)).all() and (marked[lamp] != unmarked[lamp]).mean() > 0.5


def test_unmet_names_the_fact_that_did_not_come_about(planner, load):
    before = picture(OFF)
    assert planner.unmet(before, "open door", picture(LIT_OPEN)) == []
    assert planner.unmet(before, "open door", picture(BOLTED)) == ["open door"]
    assert planner.unmet(before, "open door", scripted.with_hand(picture(LIT_OPEN))) is None
    assert planner.unmet(before, "switch lamp on", scripted.without_lamp(before)) is None
    assert planner.unmet(before, "fly", before) is None
    flip = {"result": None, "sets": (), "rules": (), "turns": ((LAMP_OFF, LAMP_ON), (LAMP_ON, LAMP_OFF))}
    toggling = load(scripted.domain(switch_lamp_on=flip))
    assert toggling.unmet(picture(LIT_OPEN), "switch lamp on", before) == []
    assert toggling.unmet(picture(LIT_OPEN), "switch lamp on", picture(ALL_ON)) == ["switch lamp off"]
    with pytest.raises(RequestError, match="no fixed result"):
        toggling.plan(before, ["switch lamp on"])


def test_experiments_put_doubts_first_and_respect_what_was_declared(load):
    doubted = {"doubts": (Rule(facts=(LAMP_OFF,), certainty=0.3),)}
    planner = load(scripted.domain(shut_bolt=doubted, switch_lamp_on={"examples": 2}))
    assert planner.experiments(picture(OFF)) == ["shut bolt", "switch lamp on", "open door"]
    assert planner.experiments(scripted.with_hand(picture(OFF))) == []
    declared = {"rules": (Rule(facts=(LAMP_OFF,), declared=True, certainty=0.5),)}
    careful = load(scripted.domain(shut_bolt=declared, switch_lamp_on={"irreversible": True}))
    assert careful.experiments(picture(OFF)) == ["open door"]
