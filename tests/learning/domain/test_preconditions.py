"""True preconditions bind plans, and habits do not."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from cefito_core.data.knowledge import Knowledge
from cefito_core.domain.grounding import ground
from cefito_core.domain.questions import questions
from cefito_core.domain.variables import ABSENT
from cefito_core.learning.domain.learn import learn_schema
from cefito_core.worlds.true_states import random_play
from tests.learning.domain import cells
from tests.learning.domain.cells import Written


@pytest.mark.parametrize("world", ["vials", "trays", "gripper", "lathe", "panel", "drawers", "sorting"])
def test_thirty_jobs_reach_goals_in_new_states(world):
    truth, traces = cells.jobs(world)
    schema = learn_schema(traces, Knowledge(any_arguments=True))
    requests = itertools.islice(truth.requests(traces, truth.world.skills, 0), 8)
    assert Counter(outcome for outcome, _ in truth.outcomes(schema, requests)) == {"solved": 8}


def test_a_distant_lock_binds():
    cell = cells.lock_and_lamp()
    assert cell.plan(cell.learn(), "", "drawer=open", forbidden=["press the green button"]) is None


def test_a_favourite_order_of_objects_does_not():
    cell = Written("bolt nut", "start box", lid="open shut")
    cell.record(
        "",
        "put the bolt in the box: bolt=box",
        "put the nut in the box: nut=box",
        "close the box: lid=shut",
        times=20,
    )
    schema = cell.learn()
    assert cell.plan(schema, "", "nut=box") == ["put the nut in the box"]
    assert cell.plan(schema, "", "lid=shut") == ["close the box"]
    assert cell.plan(schema, "lid=shut", "nut=box") is None


def test_a_lid_that_only_the_picture_ties_to_its_place_bars_both_ways():
    cell = Written("cup", "table oven shelf", flap="a b")
    cell.record("", "move the cup to the oven: cup=oven", "move the cup to the shelf: cup=shelf", times=2)
    cell.record(
        "flap=b cup=shelf",
        "move the cup to the table: cup=table",
        "move the cup to the shelf: cup=shelf",
        times=2,
    )
    schema = learn_schema(cell.traces(fixtures_at={"oven": ["flap"]}), Knowledge())
    assert cell.plan(schema, "flap=b", "cup=oven") is None
    assert cell.plan(schema, "flap=b cup=oven", "cup=table") is None
    assert cell.plan(schema, "flap=b", "cup=shelf") == ["move the cup to the shelf"]


@pytest.mark.parametrize("counts_in", [{"blank": "chuck", "shaft": "chuck"}, {}])
def test_a_machine_runs_shut_is_loaded_open_and_holds_one_part(counts_in):
    cell = Written(
        counts_in=counts_in, infeed="0 1 2", blank="0 1", shaft="0 1", outfeed="0 1 2", door="open shut"
    )
    job = [
        "load: infeed=1 blank=1",
        "close the door: door=shut",
        "run: blank=0 shaft=1",
        "open the door: door=open",
    ]
    cell.record("infeed=2", *job, "unload: shaft=0 outfeed=1", times=3)
    plan = cell.plan(cell.learn(), "infeed=1 shaft=1 door=shut", "infeed=0 outfeed=1")
    assert plan == ["open the door", "unload", "load", "close the door", "run"]


def test_failed_steps_show_what_a_habit_would_hide():
    cell = Written("pan", "hook stove", flame="off on")
    cell.record("", "put the pan on the stove: pan=stove", "ignite: flame=on", times=5)
    assert cell.plan(cell.learn(), "", "flame=on") == ["ignite"]
    assert cell.plan(cell.record("", "ignite: failed", times=2).learn(), "", "flame=on") is None


def test_coincidences_in_play_bind_nothing():
    rng, cell = np.random.default_rng(0), Written(**dict.fromkeys("pqrs", "x y z"))
    for _ in range(25):
        state, steps = dict(zip("pqrs", rng.choice(list("xyz"), 4, p=[0.6, 0.2, 0.2]), strict=True)), []
        start = " ".join(f"{name}={value}" for name, value in state.items())
        for name in rng.choice(list(state), 4):
            state[name] = rng.choice([value for value in "xyz" if value != state[name]])
            steps.append(f"set {name} to {state[name]}: {name}={state[name]}")
        cell.record(start, *steps)
    domain = ground(cell.learn())
    distant = [
        rule.certainty
        for skill in domain.skills
        for rule in (*skill.rules, *skill.doubts)
        if domain.facts[rule.facts[0]].thing != domain.facts[skill.result].thing
    ]
    assert 0 < max(distant) < 0.2


def test_a_lid_binds_what_leaves_its_bin_although_no_name_says_so():
    truth = cells.truth_of("vials")
    traces = truth.traces(random_play(truth.world, 60, 8, 0))
    numbers = {name: f"s{number}" for number, name in enumerate(truth.world.skills)}
    cell = Written(
        **{
            name: " ".join(one.values).replace("look ", "")
            for name, one in zip("rbgl", traces.variables, strict=True)
        }
    )
    cell.transitions = [replace(step, skill=numbers[step.skill]) for step in traces.transitions]
    shut = truth.numbers(("tray", "tray", "tray", "closed"))[-1]
    plan = cell.plan(cell.learn(), f"r=spinner g=tray l={shut}", "r=tray")
    assert plan == [numbers[name] for name in ("open lid", "move red vial to tray", "close lid")]


def test_a_part_that_is_not_in_the_scene_cannot_be_moved_and_nobody_is_asked():
    cell = Written("bolt nut", "start box absent")
    cell.record("nut=absent", "put the bolt in the box: bolt=box", times=3).record(
        "", "put the nut in the box: nut=box"
    )
    cell.variables = [one.model_copy(update={"values": ("start", "box", ABSENT)}) for one in cell.variables]
    schema = cell.learn()
    assert (5,) in [rule.facts for rule in cell.skill(schema, "put the nut in the box").rules]
    assert not any(ABSENT in question.text for question in questions(schema)) and ABSENT not in schema.places


def test_compartments_that_each_held_one_item_take_no_second():
    truth, traces = cells.jobs("packing")
    request = ("back_left", "source", "source", "source"), ("back_left", "back_left", "source", "source"), 0
    ((outcome, _),) = truth.outcomes(learn_schema(traces, Knowledge(any_arguments=True)), [request])
    assert outcome == "refused"


def test_one_misread_frame_makes_no_room():
    cell = Written("bolt nut", "left right jig")
    job = "put the bolt in the jig: bolt=jig", "put the nut in the left: nut=left"
    cell.record("nut=right", *job, times=5)
    cell.record("nut=jig bolt=jig", "put the nut in the left: nut=left")
    schema = cell.learn()
    assert cell.plan(schema, "nut=right", "bolt=jig") == ["put the bolt in the jig"]
    assert cell.plan(schema, "nut=jig", "bolt=jig") is None


def test_a_slip_is_no_precondition():
    cell = Written(a="x y", b="x y").record("", "do a: failed", "do a: a=y").record("b=y", "do a: a=y")
    assert cell.plan(cell.learn(), "", "a=y") == ["do a"]


def test_a_place_that_nothing_ever_left_keeps_what_it_has():
    cell = Written("vial", "start rack waste")
    cell.record("", "move the vial to the rack: vial=rack", "discard the vial: vial=waste", times=3)
    assert cell.plan(cell.learn(), "vial=waste", "vial=rack") is None


def test_a_tool_must_be_in_the_hand_and_a_door_needs_it_empty():
    cell = Written("sponge", "sink gripper", table="dirty clean", door="open shut")
    job = (
        "pick up the sponge: sponge=gripper",
        "wipe: table=clean",
        "put it in the sink: sponge=sink",
        "shut: door=shut",
    )
    schema = cell.record("", *job, times=3).learn()
    assert cell.plan(schema, "", "table=clean") == ["pick up the sponge", "wipe", "put it in the sink"]
    assert cell.plan(schema, "sponge=gripper", "door=shut") == [
        "put it in the sink",
        "shut",
        "pick up the sponge",
    ]
