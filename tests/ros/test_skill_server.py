"""`SkillServer` as a user's subclass meets it. The example's own test covers signals and overlap."""

import threading

import pytest
from action_msgs.msg import GoalStatus
from cefito.action import ExecuteSkill
from rclpy.action import ActionClient
from rclpy.node import Node

from cefito_ros.skills import SkillServer


class Arm(SkillServer):
    """Skill "block" waits for `halt` alone, as a motion call into a driver does."""

    def __init__(self, **options):
        super().__init__(**options)
        self.events, self.halted, self.brakes_work = [], threading.Event(), True

    def run(self, name, should_stop):
        self.events.append(name)
        if name == "drop":
            raise ValueError("the gripper slipped")
        if name == "block":
            self.halted.wait()
            self.events.append(f"one more command, should_stop: {should_stop()}")

    def halt(self):
        self.events.append("halt")
        self.halted.set()
        if not self.brakes_work:
            raise OSError("no answer from the driver")


@pytest.fixture
def arm(probe, namespace):
    return probe.also_spin(Arm(namespace=namespace))


def send(probe, skill):
    return probe.send_goal(ExecuteSkill, "execute_skill", ExecuteSkill.Goal(action=skill))


def cancel_block(probe, arm):
    handle = send(probe, "block")
    probe.until(lambda: "block" in arm.events)
    handle.cancel_goal_async()
    return probe.outcome_of(handle)


def test_a_skill_that_raises_has_failed_and_is_halted_and_the_next_one_runs(probe, arm):
    response = probe.outcome_of(send(probe, "drop"))
    assert (response.status, response.result.message) == (GoalStatus.STATUS_ABORTED, "the gripper slipped")
    assert probe.outcome_of(send(probe, "wave")).status == GoalStatus.STATUS_SUCCEEDED
    assert arm.events == ["drop", "halt", "wave"]


def test_halt_interrupts_a_blocked_skill_and_has_the_last_word(probe, arm):
    assert cancel_block(probe, arm).status == GoalStatus.STATUS_CANCELED
    assert arm.events == ["block", "halt", "one more command, should_stop: True", "halt"]


def test_no_skill_follows_a_halt_that_failed(probe, arm):
    arm.brakes_work = False
    assert "no answer from the driver" in cancel_block(probe, arm).result.message
    assert not send(probe, "wave").accepted


def test_a_skill_is_halted_when_its_client_goes_away(probe, arm, namespace):
    client = ActionClient(probe.also_spin(Node("client", namespace=namespace)), ExecuteSkill, "execute_skill")
    probe.until(client.server_is_ready)
    probe.result_of(client.send_goal_async(ExecuteSkill.Goal(action="block")))
    probe.spin_for(0.2)
    assert arm.events == ["block"]
    client.destroy()
    probe.until(lambda: arm.events.count("halt") == 2)
