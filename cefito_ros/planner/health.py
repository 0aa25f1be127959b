"""What the planner reports on `/diagnostics`."""

from __future__ import annotations

import time

from cefito import msg
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from cefito_core import Planner
from cefito_ros.planner.goals import GoalTopics
from cefito_ros.planner.messages import describe
from cefito_ros.planner.topic import PlanTopic
from cefito_ros.runtime.camera import Camera
from cefito_ros.runtime.cameras import Cameras

_RECENT_FAULT_S = 5.0


def camera_statuses(cameras: Cameras, timeout_s: float) -> list[DiagnosticStatus]:
    """`camera` for all together and, where there are several, `camera NAME` for each."""
    if len(cameras.by_name) == 1:
        return [_camera_status("camera", camera, timeout_s) for camera in cameras.by_name.values()]
    problem = cameras.problem(timeout_s)
    level = DiagnosticStatus.ERROR if problem else DiagnosticStatus.OK
    each = [_camera_status(f"camera {name}", camera, timeout_s) for name, camera in cameras.by_name.items()]
    return [_status("camera", level, problem or "Frames are arriving."), *each]


def _camera_status(name: str, camera: Camera, timeout_s: float) -> DiagnosticStatus:
    level, message = DiagnosticStatus.OK, "Frames are arriving."
    if problem := camera.problem(timeout_s):
        level, message = DiagnosticStatus.ERROR, problem
    elif time.monotonic() - camera.last_fault_at < _RECENT_FAULT_S:
        level, message = DiagnosticStatus.WARN, f"Skipped a frame. {camera.last_fault}"
    frame = camera.peek()
    return _status(
        name,
        level,
        message,
        topic=camera.topic,
        frames_received=camera.frames_received,
        frames_skipped=camera.frames_skipped,
        frames_repeated=camera.frames_repeated,
        delay_s=f"{(frame.received_ns - frame.taken_ns) / 1e9:.2f}" if frame else "",
        frame_age_s=f"{time.monotonic() - frame.received:.2f}" if frame else "",
    )


def goal_status(goals: GoalTopics) -> DiagnosticStatus:
    problem = goals.problem() or goals.fault
    level = DiagnosticStatus.WARN if problem else DiagnosticStatus.OK
    return _status(
        "goal", level, problem or "A goal is set.", goal_id=goals.current.id if goals.current else ""
    )


def planner_status(
    planner: Planner | None, topic: PlanTopic, *, broken: bool, fault: str
) -> DiagnosticStatus:
    """broken: the last configure failed. fault: why a new bundle was not taken."""
    plan = topic.latest
    level = DiagnosticStatus.WARN
    if broken or fault or topic.failed:
        level = DiagnosticStatus.ERROR
    elif plan.status in (msg.Plan.PLANNED, msg.Plan.GOAL_REACHED):
        level = DiagnosticStatus.OK
    return _status(
        "planner",
        level,
        fault or describe(plan),
        model=planner.model if planner else "",
        device=planner.device if planner else "",
        device_note=planner.device_note if planner else "",
        bundle_id=topic.bundle_id,
        latency_s=f"{plan.latency_s:.4f}" if topic.standing else "",
    )


def _status(name: str, level: bytes, message: str, **values: object) -> DiagnosticStatus:
    pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
    return DiagnosticStatus(name=name, level=level, message=message, values=pairs)
