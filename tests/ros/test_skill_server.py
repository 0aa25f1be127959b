"""`SkillServer` as a user's subclass meets it. The example's own test covers signals and overlap."""

import threading

import pytest
from action_msgs.msg import GoalStatus
from cefito.action import ExecuteSkill
from rclpy.action import ActionClient
from rclpy.node import Node
from unique_identifier_msgs.msg import UUID

from cefito_ros.skills import SkillServer


class Arm(SkillServer):
    """Skill "block" waits for `halt` alone, as a motion call into a driver does."""

    def __init__(self, blocking=("block",), **options):
        super().__init__(**options)
        self.blocking = blocking
        self.events, self.halted, self.brakes_work = [], threading.Event(), True

    def run(self, name, should_stop):
        self.events.append(name)
        if name == "drop":
            raise ValueError("the gripper slipped")
        if name in self.blocking:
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


def send(probe, skill, **fields):
    return probe.send_goal(ExecuteSkill, "execute_skill", ExecuteSkill.Goal(action=skill, **fields))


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
    response = cancel_block(probe, arm)
    assert "no answer from the driver" in response.result.message
    assert (response.status, response.result.halt_failed) == (GoalStatus.STATUS_ABORTED, True)
    assert not send(probe, "wave").accepted


def test_a_skill_is_halted_when_its_client_goes_away(probe, arm, namespace):
    client = ActionClient(probe.also_spin(Node("client", namespace=namespace)), ExecuteSkill, "execute_skill")
    probe.until(client.server_is_ready)
    probe.result_of(client.send_goal_async(ExecuteSkill.Goal(action="block")))
    probe.spin_for(0.2)
    assert arm.events == ["block"]
    client.destroy()
    probe.until(lambda: arm.events.count("halt") == 2)


def test_a_leased_goal_whose_sender_has_left_never_starts(probe, arm):
    """As when a busy server accepts it late."""
    response = probe.outcome_of(send(probe, "wave", lease_s=0.1))
    assert (response.status, response.result.interrupted, arm.events) == (GoalStatus.STATUS_ABORTED, True, [])


def test_only_its_own_renewals_keep_a_skill_running(probe, arm):
    renewals = probe.create_publisher(UUID, "execute_skill/lease", 10)
    handle = send(probe, "block", lease_s=1.0)
    probe.until(lambda: renewals.publish(handle.goal_id) or arm.events)
    probe.until(lambda: renewals.publish(UUID()) or arm.halted.is_set())
    assert "lease" in probe.outcome_of(handle).result.message


def test_a_node_that_is_destroyed_halts_its_skill(probe, arm):
    """As when an error in one of its callbacks ends `main`."""
    send(probe, "block")
    probe.until(lambda: arm.events)
    probe.spinner.remove_node(arm)
    arm.destroy_node()
    assert "halt" in arm.events
