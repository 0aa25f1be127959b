"""Declarations, and the questions that they answer."""

import pytest

from cefito_core.data.knowledge import Knowledge
from cefito_core.domain.amend import amend
from cefito_core.domain.grounding import ground
from cefito_core.domain.questions import questions
from cefito_core.domain.schema import Schema
from cefito_core.errors import DataError
from cefito_core.learning.domain.learn import learn_schema
from tests.learning.domain import cells
from tests.learning.domain.cells import Written

UNLOCK, OPEN = "press the green button", "open the drawer"


def asked(schema):
    return [(question.skill, question.fact, question.holds) for question in questions(schema)]


def test_either_answer_closes_a_question_and_no_frees_the_plan():
    cell = cells.lock_and_lamp()
    schema = cell.learn()
    assert (OPEN, UNLOCK, True) in asked(schema)
    yes, no = (
        amend(schema, Knowledge(**{answer: {OPEN: [UNLOCK]}})) for answer in ("needs", "regardless_of")
    )
    assert (OPEN, UNLOCK, True) not in asked(yes) + asked(no)
    assert cell.plan(no, "", "drawer=open") == [OPEN]
    assert len(cell.plan(yes, "", "drawer=open")) == 3


def test_amending_again_replaces_every_declaration():
    schema = cells.lock_and_lamp().learn()
    declared = Knowledge(
        costs={OPEN: 3},
        irreversible=[OPEN],
        any_arguments=True,
        not_while={OPEN: ["The lamp is on."]},
        regardless_of={OPEN: [UNLOCK]},
    )
    amended = Schema.model_validate_json(amend(schema, declared).model_dump_json())
    (skill,) = (skill for skill in ground(amended).skills if skill.name == OPEN)
    assert (skill.cost, skill.irreversible, sum(rule.declared for rule in skill.rules)) == (3, True, 1)
    assert amend(amended, declared) == amended
    assert amend(amended, Knowledge()) == schema


def test_a_declaration_that_the_steps_contradict_names_their_lines():
    with pytest.raises(DataError, match=r"needs that the lamp is on, but .* lines 3, 7, 11, 15\."):
        cells.lock_and_lamp().learn(needs={OPEN: ["light up"]})
    with pytest.raises(DataError, match=r"failed without it in steps.csv, line 26\."):
        cells.lock_and_lamp().record("", f"{OPEN}: failed").learn(regardless_of={OPEN: [UNLOCK]})


def test_a_name_that_means_nothing_is_an_error_with_a_suggestion():
    with pytest.raises(DataError, match="Did you mean 'the lamp is on'"):
        cells.lock_and_lamp().learn(needs={OPEN: ["the lamb is on"]})


def test_a_template_reaches_pairings_that_were_never_shown():
    cell = Written("bolt nut", "start tray box", alarm="off on")
    cell.record(
        "",
        "put the bolt in the tray: bolt=tray",
        "put the nut in the box: nut=box",
        "ring: alarm=on",
        times=2,
    )
    lifted = cell.learn(any_arguments=True, templates={"regardless_of": {"put * in the *": ["ring"]}})
    assert cell.plan(lifted, "alarm=on", "nut=tray") == ["put the nut in the tray"]
    added = cell.learn(any_arguments=True, templates={"not_while": {"put * in the *": ["ring"]}})
    assert cell.plan(added, "alarm=on", "nut=tray") is None


def test_lifting_a_habit_leaves_the_lid_of_the_source_in_force():
    cell = Written("cup", "box table", lid="shut open")
    job = "open the box: lid=open", "put the cup on the table: cup=table", "close the box: lid=shut"
    schema = cell.record("", *job, times=3).learn(
        regardless_of={"put the cup on the table": ["open the box"]}
    )
    assert len(cell.plan(schema, "", "cup=table")) == 3


def packer():
    cell = Written("bolt nut", "start box", lamp="off on")
    for part in ("bolt", "nut"):
        cell.record(
            "", "light: lamp=on", f"put the {part} in the box: {part}=box", "darken: lamp=off", times=3
        )
    return cell


def test_a_no_frees_one_skill_and_the_others_only_if_they_must():
    cell = packer()
    schema = cell.learn(regardless_of={"put the bolt in the box": ["light"]})
    assert len(cell.plan(schema, "", "bolt=box")) == 1
    assert len(cell.plan(schema, "", "nut=box")) == 3
    assert len(cell.plan(schema, "", "nut=box", forbidden=["light"])) == 1


def test_a_yes_binds_every_skill_that_was_asked_about():
    cell = Written("bolt nut", "bin jig")
    for part in ("bolt", "nut"):
        cell.record("", f"put the {part} in the jig: {part}=jig", times=2)
        cell.record(f"{part}=jig", f"put the {part} in the bin: {part}=bin", times=2)
    yes = cell.learn(not_while={"put the bolt in the jig": ["put the nut in the jig"]})
    assert cell.plan(cell.learn(), "bolt=jig", "nut=jig") == ["put the nut in the jig"]
    assert cell.plan(yes, "bolt=jig", "nut=jig") is None


def test_no_answer_lets_the_gripper_place_what_it_does_not_hold():
    cell = Written("cup", "start bin gripper")
    cell.record("", "pick up the cup: cup=gripper", "place it in the bin: cup=bin", times=3)
    schema = cell.learn(regardless_of={"place it in the bin": ["the cup is start"]})
    assert cell.plan(schema, "", "cup=bin") == ["pick up the cup", "place it in the bin"]


def test_the_world_can_answer_every_question_without_making_a_plan_wrong():
    truth, traces = cells.jobs("lathe", 10)
    schema = learn_schema(traces, Knowledge())
    schema = amend(schema, truth.interview(schema, Knowledge(), len(questions(schema))))
    assert not questions(schema)
    requests = [
        request for request, _ in zip(truth.requests(traces, truth.world.skills, 0), range(8), strict=False)
    ]
    plans = [(outcome, len(plan.actions)) for outcome, plan in truth.outcomes(schema, requests)]
    assert plans == [("solved", steps) for *_, steps in requests]
