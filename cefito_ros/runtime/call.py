"""One goal sent to an action server, polled instead of waited for."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from typing import Any

from action_msgs.msg import GoalStatus
from action_msgs.srv import CancelGoal
from rclpy.action import ActionClient
from rclpy.node import Node
from unique_identifier_msgs.msg import UUID

# DDS lists a process that was killed until its own lease has run out.
GHOST_NOTE = "One that was killed counts for up to 20 s."


def servers_of(node: Node, action: str) -> set[bytes]:
    """One id for each server of the action with this full name. A restarted server has a new id."""
    return {
        bytes(info.endpoint_gid) for info in node.get_publishers_info_by_topic(f"{action}/_action/status")
    }


class Call:
    """Use it from the thread that spins the node: rclpy's action client is not thread-safe.

    accepted: None until the server has answered.
    result: None until the goal has ended, and for good if it was rejected or the server forgot it.
    """

    def __init__(
        self,
        client: ActionClient,
        goal: Any,
        on_feedback: Callable[[Any], None] | None = None,
        on_accept: Callable[[], None] | None = None,
    ) -> None:
        self.goal_id = uuid.uuid4().bytes
        self.accepted: bool | None = None
        self.done = False
        self.succeeded = self.canceled = False
        self.result: Any = None
        self._handle: Any = None
        self._on_accept = on_accept
        self.cancel_wanted = False
        relay = None if on_feedback is None else lambda message: on_feedback(message.feedback)
        sent = client.send_goal_async(goal, feedback_callback=relay, goal_uuid=UUID(uuid=list(self.goal_id)))
        sent.add_done_callback(self._answered)

    def cancel(self) -> None:
        """Ask the server to stop, now or as soon as it accepts the goal."""
        self.cancel_wanted = True
        if self.accepted and not self.done:
            self._handle.cancel_goal_async().add_done_callback(self._cancel_answered)

    def _answered(self, future: Any) -> None:
        self._handle = future.result()
        self.accepted = bool(self._handle.accepted)
        if not self.accepted:
            self.done = True
            return
        self._handle.get_result_async().add_done_callback(self._ended)
        if self.cancel_wanted:
            self.cancel()
        elif self._on_accept:
            self._on_accept()

    def _ended(self, future: Any) -> None:
        response = future.result()
        self.result = response.result
        self.succeeded = response.status == GoalStatus.STATUS_SUCCEEDED
        self.canceled = response.status == GoalStatus.STATUS_CANCELED
        self.done = True

    def _cancel_answered(self, future: Any) -> None:
        # A server that was restarted will never send the result.
        if future.result().return_code == CancelGoal.Response.ERROR_UNKNOWN_GOAL_ID:
            self.done = True
