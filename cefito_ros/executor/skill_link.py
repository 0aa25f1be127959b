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
from cefito_ros.runtime.call import GHOST_NOTE, Call, servers_of
from cefito_ros.runtime.lease import Renewer

_ACTIVE = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING)


class SkillLink:
    def __init__(self, node: Node) -> None:
        self._node = node
        self.name = str(node.resolve_service_name("execute_skill"))
        self.renewer = Renewer(node, self.name)
        self.client = ActionClient(node, ExecuteSkill, self.name)
        self._own: deque[bytes] = deque(maxlen=64)
        self.canceling: set[bytes] = set()  # the goals last reported so, whoever canceled them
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
        sent = SentSkill(self, goal)
        self._own.append(sent.goal_id)
        return sent

    def _note_status(self, message: GoalStatusArray) -> None:
        active = (goal.goal_info.goal_id for goal in message.status_list if goal.status in _ACTIVE)
        canceling = (goal for goal in message.status_list if goal.status == GoalStatus.STATUS_CANCELING)
        self.canceling = {bytes(goal.goal_info.goal_id.uuid) for goal in canceling} or self.canceling
        if any(bytes(goal_id.uuid) not in self._own for goal_id in active):
            self._busy_servers = self.servers()
        elif self._busy_servers:
            self._busy_servers, self._others_ended = set(), time.monotonic()


class SentSkill:
    """The policy's `SkillCall`."""

    def __init__(self, link: SkillLink, goal: Any) -> None:
        self.holding = False
        self._link, self._lease_s = link, goal.lease_s
        self._call = Call(link.client, goal, self._note_feedback, self._hold_lease)
        self.goal_id = self._call.goal_id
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

    @property
    def interrupted(self) -> bool:
        call = self._call
        told = call.canceled or self.goal_id in self._link.canceling
        return not call.cancel_wanted and (told or getattr(call.result, "interrupted", False))

    @property
    def halt_failed(self) -> bool:
        return bool(getattr(self._call.result, "halt_failed", False))

    def cancel(self) -> None:
        self._call.cancel()

    def _note_feedback(self, feedback: Any) -> None:
        self.holding = feedback.holding

    def _hold_lease(self) -> None:
        call = self._call
        self._link.renewer.hold(self.goal_id, self._lease_s, lambda: not (call.done or call.cancel_wanted))
