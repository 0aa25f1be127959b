"""Opaque drawers through the real nodes."""

import pytest
from sensor_msgs.msg import Image

from cefito_core import Planner
from cefito_ros.runtime.images import to_image
from tests.planning.facts import believed
from tests.ros.executor.rig import Result, ending, send
from tests.ros.robot import ScriptedSkills


@pytest.fixture
def state(probe, planner, monkeypatch):
    """The cell's true state, which a camera films and the skills change."""
    cell = believed.drawers(one_open=True)
    state, camera = cell.state(bolt="bottom", nut="middle"), probe.create_publisher(Image, "image", 1)
    monkeypatch.setattr(Planner, "load", lambda *_, **__: cell.planner)
    planner()
    probe.create_timer(0.03, lambda: camera.publish(to_image(cell.picture(state))))
    ScriptedSkills(probe, lambda skill: state.update(cell.run(state, [skill])))
    return state


def test_the_executor_opens_drawers_to_find_parts_and_remembers_where_it_put_them(probe, executor, state):
    executor()
    dry = ending(probe, send(probe, wants=["stow parts"], dry_run=True), Result.DRY_RUN)
    assert dry.plan.reveal.startswith("open") and dry.plan.actions == []
    result = ending(probe, send(probe, wants=["stow parts"]))
    assert (state["bolt"], state["nut"], state["top"]) == ("top", "top", "closed")
    assert (result.executed_actions[-1], result.failed_actions) == ("close top", [])


def test_it_opens_no_drawer_that_is_forbidden(probe, executor, state):
    executor(max_refusals=1)
    goal = send(probe, wants=["move bolt to table"], forbidden_actions=["open bottom"])
    result = probe.outcome_of(goal).result
    assert result.outcome in (Result.UNCERTAIN, Result.UNFAMILIAR_SCENE)
    assert state["bottom"] == "closed"
