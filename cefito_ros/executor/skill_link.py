"""The executor's side of `execute_skill`: its own skills, and whether anyone else's runs."""

from __future__ import annotations

import math
import time
from collections import deque
from typing import Any

from action_msgs.msg import GoalStatus, GoalStatusArray
from cefito.action import ExecuteSkill
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.qos import qos_profile_action_status_default

from cefito_core.execution.endings import Ending, RunEnded
from cefito_ros.runtime.call import Call

_ACTIVE = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING)
# DDS lists a process that was killed until its lease has run out.
GHOST_NOTE = "One that was killed counts for up to 20 s."


def servers_of(node: Node, action: str) -> set[bytes]:
    """One id for each server of the action with this full name. A restarted server has a new id."""
    return {
        bytes(info.endpoint_gid) for info in node.get_publishers_info_by_topic(f"{action}/_action/status")
    }


class SkillLink:
    def __init__(self, node: Node) -> None:
        self._node = node
        self.name = str(node.resolve_service_name("execute_skill"))
        self.client = ActionClient(node, ExecuteSkill, self.name)
        self._own: deque[bytes] = deque(maxlen=64)
        self._busy_servers: set[bytes] = set()  # with a skill that someone else sent
        self._others_ended = -math.inf
        node.create_subscription(
            GoalStatusArray,
            f"{self.name}/_action/status",
            self._note_status,
            qos_profile_action_status_default,
        )

    def servers(self) -> set[bytes]:
        return servers_of(self._node, self.name)

    def obstacle(self) -> RunEnded | None:
        servers = self.servers()
        if not servers or not self.client.server_is_ready():
            message = f"No server on {self.name}. Start yours, or remap this name to it."
        elif len(servers) > 1:
            message = f"Several servers on {self.name} would each run the skill. Keep one. {GHOST_NOTE}"
        else:
            return None
        return RunEnded(Ending.NO_SKILL_SERVER, message)

    def others_ended(self) -> float:
        """As in `Robot`. It covers the skill of an executor that was killed and has been started again."""
        if self._busy_servers and not self._busy_servers & self.servers():
            self._busy_servers, self._others_ended = set(), time.monotonic()
        return math.inf if self._busy_servers else self._others_ended

    def start(self, goal: Any) -> SentSkill:
        call = Call(self.client, goal)
        self._own.append(call.goal_id)
        return SentSkill(self, call)

    def _note_status(self, message: GoalStatusArray) -> None:
        active = (goal.goal_info.goal_id for goal in message.status_list if goal.status in _ACTIVE)
        if any(bytes(goal_id.uuid) not in self._own for goal_id in active):
            self._busy_servers = self.servers()
        elif self._busy_servers:
            self._busy_servers, self._others_ended = set(), time.monotonic()


class SentSkill:
    """The policy's `SkillCall`."""

    def __init__(self, link: SkillLink, call: Call) -> None:
        self._link, self._call = link, call
        self._sent_to = link.servers()

    @property
    def done(self) -> bool:
        if self._call.accepted is None:
            # A goal without an answer cannot be canceled. It is over once another server has taken its place.
            servers = self._link.servers()
            return bool(servers) and not servers & self._sent_to
        return self._call.done

    @property
    def lost(self) -> bool:
        return not self._link.client.server_is_ready() or not self._link.servers() & self._sent_to

    @property
    def rejected(self) -> bool:
        return not self._call.accepted

    @property
    def failure(self) -> str | None:
        return None if self._call.succeeded else getattr(self._call.result, "message", "")

    def cancel(self) -> None:
        self._call.cancel()
