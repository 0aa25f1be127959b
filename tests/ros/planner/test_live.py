"""What the node remembers from frame to frame, what it shows a viewer, and taking a new bundle."""

import shutil

import pytest
from cefito.msg import Facts, Goal, Plan, PlannerInfo
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CameraInfo
from visualization_msgs.msg import Marker, MarkerArray

from cefito_core import Planner
from tests.data.command import cefito
from tests.planning.facts import believed, scripted
from tests.ros.planner.rig import image
from tests.ros.probe import LATCHED

__all__ = ["cefito"]


@pytest.fixture
def cell(monkeypatch):
    cell = believed.drawers()
    monkeypatch.setattr(Planner, "load", lambda *_, **__: cell.planner)
    return cell


def test_facts_hold_steady_behind_the_arm_and_in_a_closed_drawer(planner, rig, probe, cell):
    planner(replan_rate_hz=100)
    facts = probe.collect(Facts, "facts")
    rig.stream(image(cell.picture(bolt="top", top="open", nut="jig")))
    probe.until(lambda: facts and facts[-1].readable)
    facts.clear()
    for second, nut in enumerate((believed.UNSEEN, believed.COVERED, "jig"), start=1):
        rig.frame = image(cell.picture(bolt="top", nut=nut), second)
        probe.until(lambda second=second: facts and facts[-1].frame_stamp.sec == second)
    for message in facts:
        holding = {fact.skill for fact in message.facts if fact.probability > 0.9}
        assert holding >= {"move bolt to top", "move nut to jig"}

    rig.frame = image(cell.picture(bolt="top", nut="table"), 9)
    probe.until(lambda: facts[-1].frame_stamp.sec == 9)
    assert "move nut to jig" not in {fact.skill for fact in facts[-1].facts if fact.probability > 0.5}


def test_the_plan_topic_remembers_too_but_not_across_a_time_without_frames(planner, rig, probe, cell):
    planner()
    probe.create_publisher(Goal, "plan/goal", LATCHED).publish(Goal(wants=["move bolt to top", "close top"]))
    rig.stream(image(cell.picture(bolt="top", top="open")))
    rig.next_plan(actions=["close top"])
    rig.frame = image(cell.picture(bolt="top"))
    rig.next_plan(Plan.GOAL_REACHED)
    closed, rig.frame = rig.frame, None
    rig.set("frame_timeout_s", 0.3)
    probe.spin_for(0.8)
    rig.frame = closed
    assert rig.next_plan().actions[0].startswith("open")


def test_markers_show_objects_places_and_the_next_step_where_the_camera_sees_them(planner, rig, probe, cell):
    planner()
    arrays, lens = probe.collect(MarkerArray, "markers"), probe.create_publisher(CameraInfo, "camera_info", 1)
    probe.create_publisher(Goal, "plan/goal", LATCHED).publish(Goal(wants=["move bolt to jig"]))
    rig.stream(image(cell.picture()))

    def labels():
        markers = arrays[-1].markers if arrays else []
        return {(m.ns, m.text): m.pose.position for m in markers if m.type == Marker.TEXT_VIEW_FACING}

    step = "next step", "Next: move bolt to jig"
    probe.until(lambda: step in labels())
    jig = next(mark for mark in cell.planner.layout(cell.picture()) if mark.name == "jig")
    assert labels()[step].x == labels()["places", "jig"].x == pytest.approx(jig.x - 0.5)
    assert labels()["objects", "bolt"].x == labels()["places", "table"].x
    first, *rest = arrays[-1].markers
    assert first.action == Marker.DELETEALL and len({m.id for m in (first, *rest)}) == 1 + len(rest)
    assert all(m.header.frame_id == "camera" and m.color.a and m.pose.orientation.w == 1 for m in rest)

    info = CameraInfo(width=640, height=480, k=[500.0, 0.0, 300.0, 0.0, 500.0, 240.0, 0.0, 0.0, 1.0])
    probe.until(lambda: lens.publish(info) or labels()[step].x == pytest.approx((640 * jig.x - 300) / 500))
    rig.transition("deactivate")
    probe.until(lambda: not labels())


def test_an_amended_bundle_is_taken_without_a_restart(planner, rig, probe, cefito, tmp_path):
    rules = scripted.domain(switch_lamp_off={"fault": "it was seen once", "examples": 1})
    folder, infos = (
        scripted.write_bundle(tmp_path / "bundle", rules),
        probe.collect(PlannerInfo, "planner_info", LATCHED),
    )
    planner(bundle=str(folder))
    first = rig.run()
    assert "open door" in first.actions and first.irreversible == ["switch lamp on"]
    assert probe.until(lambda: infos and infos[-1].irreversible) == ["switch lamp on"]

    (tmp_path / "skills.yaml").write_text("irreversible: [open door]")
    assert cefito("amend", folder, tmp_path / "skills.yaml", "--out", folder).status == 0
    amended = Planner.load(folder, "cpu").bundle_id
    assert amended != first.bundle_id
    assert sorted(rig.next_plan(bundle_id=amended).irreversible) == ["open door", "switch lamp on"]
    probe.until(lambda: infos[-1].bundle_id == amended)
    assert sorted(infos[-1].irreversible) == ["open door", "switch lamp on"]


def test_a_damaged_bundle_is_not_taken_but_one_is_whose_copy_ends_later(planner, rig, tmp_path):
    planner(bundle=str(scripted.write_bundle(tmp_path / "bundle")))
    first = rig.run()
    whole = scripted.write_bundle(tmp_path / "whole", scripted.domain(open_door={"cost": 2}))
    copy = shutil.copytree(whole, tmp_path / "copy")
    (copy / "encoder.onnx").write_bytes(b"")
    stereo = scripted.write_bundle(tmp_path / "stereo", cameras=("a", "b"))
    for bundle, words in [(stereo, "other cameras"), (copy, "encoder.onnx")]:
        rig.set("bundle", str(bundle))
        assert rig.diagnosis("planner", words).level == DiagnosticStatus.ERROR
        rig.next_plan(bundle_id=first.bundle_id)
    shutil.copy(whole / "encoder.onnx", copy)
    rig.next_plan(bundle_id=Planner.load(whole, "cpu").bundle_id)
