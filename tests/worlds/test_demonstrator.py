"""Jobs are done the shortest way, in one order, with the operator's habits."""

import pytest

from cefito_core import CefitoError
from cefito_core.data.table.reading import read_dataset
from cefito_core.worlds import make_world, recording
from cefito_core.worlds.demonstrator import demonstrate, plan_jobs
from cefito_core.worlds.world import meets
from tests.worlds.test_worlds import cheapest_cost


@pytest.mark.parametrize(
    "name", ["vials", "kitchen", "trays", "gripper", "panel", "drawers", "sorting", "packing", "franka"]
)
def test_every_job_is_done_the_shortest_way(name):
    world = make_world(name)
    done = list(plan_jobs(world, len(world.jobs), 0))
    assert {task for task, _, _ in done} == set(world.jobs)
    for task, start, skills in done:
        goal = world.goal(world.jobs[task])
        assert meets(world.run(start, skills), goal)
        assert 3 <= len(skills) == cheapest_cost(world, start, goal, {}) <= 10
        assert start in world.tidy_states() or not world.tidy


def test_parts_are_moved_in_a_favourite_order():
    world = make_world("trays")
    for _, _, skills in plan_jobs(world, 10, 0):
        packed = [world.skills.index(skill) for skill in skills if skill.endswith("in the box.")]
        assert packed == sorted(packed)


def test_the_operator_keeps_a_habit_that_the_lathe_does_not_need():
    world, valves = make_world("lathe"), set()
    for _, state, skills in plan_jobs(world, 10, 0):
        for skill in skills:
            valves |= {world.value(state, "valve")} if skill == "load the chuck" else set()
            state = world.after(state, skill)
    assert valves == {"closed"}
    assert world.after(("1", "0", "empty", "open", "open"), "load the chuck") == (
        "0",
        "0",
        "blank",
        "open",
        "open",
    )


def test_jobs_are_recorded_with_their_names(tmp_path):
    world = make_world("panel")  # whose skills have commas
    recording.write_dataset(demonstrate(world, 2, 0), tmp_path / "data")
    episodes = read_dataset(tmp_path / "data").episodes
    recorded = [(episode.task, [step.action for step in episode.steps]) for episode in episodes]
    assert recorded == [(task, skills) for task, _, skills in plan_jobs(world, 2, 0)]


def test_a_world_without_jobs_says_so():
    with pytest.raises(CefitoError, match="no jobs"):
        next(demonstrate(make_world("tokens"), 1, 0))


@pytest.mark.parametrize(("name", "place"), [("gripper", "grey mat"), ("packing", "back left compartment")])
def test_a_gripper_holds_one_object_and_so_does_a_place(name, place):
    world = make_world(name)
    start = {"gripper": ("brown", "pink", "black", "grey"), "packing": (*["source"] * 3, "back_left")}[name]
    first, second, _, last = world.skills[:4]
    (put,) = (skill for skill in world.skills if skill.endswith(place))
    assert [world.run(start, skills) for skills in ([put], [first, second], [first, put])] == [None] * 3
    assert world.run(start, [last, put]) == start
