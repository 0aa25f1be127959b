"""The policy without ROS, looking through real bundles of both kinds."""

import pytest

from cefito_core import Planner
from cefito_core.execution.endings import Ending
from cefito_core.execution.robot import Order
from cefito_core.execution.simulation import PlannedSimulation
from tests import toy
from tests.execution.cell import GOAL, START
from tests.planning.facts import believed, scripted


class Toy:
    """The door sticks once."""

    def __init__(self):
        self.state, self.sticks = START, True

    def perform(self, skill):
        if skill == "open door" and self.sticks:
            self.sticks = False
        else:
            self.state = toy.apply(self.state, skill) or self.state

    def robot(self, bundle, goal):
        return PlannedSimulation(
            Planner.load(bundle, "cpu"), goal, lambda: toy.picture(self.state), self.perform
        )


@pytest.mark.parametrize("model", ["facts", "sequence"])
def test_it_reaches_the_goal_although_a_skill_does_nothing(model, toy_bundle, tmp_path):
    scene, bundle = Toy(), scripted.write_bundle(tmp_path) if model == "facts" else toy_bundle
    summary = scene.robot(bundle, toy.picture(GOAL, seed=99)).pursue(Order())
    assert (summary.ending, scene.state) == (Ending.GOAL_REACHED, GOAL)
    assert summary.started.count("open door") == 2
    assert model == "sequence" or summary.failed == ["open door"]


def test_exploring_never_runs_a_skill_that_is_declared_irreversible(tmp_path):
    bundle = scripted.write_bundle(tmp_path, scripted.domain(switch_lamp_on={"irreversible": True}))
    robot = Toy().robot(bundle, None)
    robot.settings = robot.settings.model_copy(update={"allow_exploring": True})
    summary = robot.pursue(Order(max_skills=40, explore=True))
    assert (summary.ending, len(summary.started)) == (Ending.EXPLORED, 40)
    assert "switch lamp on" not in summary.started


@pytest.mark.parametrize("one_open", [False, True])
@pytest.mark.parametrize(("bolt", "nut"), [("top", "bottom"), ("bottom", "middle"), ("table", "middle")])
def test_parts_are_found_in_opaque_drawers_and_remembered_once_those_are_closed(one_open, bolt, nut):
    cell = believed.drawers(one_open)
    state = cell.state(bolt=bolt, nut=nut)

    def perform(skill):
        after = cell.run(state, [skill])
        assert after, f"{skill} cannot run in {state}"
        state.update(after)

    robot = PlannedSimulation(cell.planner, ["stow parts"], lambda: cell.picture(state), perform)
    summary = robot.pursue(Order())
    assert (summary.ending, summary.failed) == (Ending.GOAL_REACHED, []), summary
    assert (state["bolt"], state["nut"], state["top"]) == ("top", "top", "closed")
    state["nut"] = "bottom"  # between two goals, unseen
    assert (robot.pursue(Order()).ending, state["nut"]) == (Ending.GOAL_REACHED, "top")
