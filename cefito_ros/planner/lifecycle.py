"""A guard against lifecycle requests that rclpy cannot take."""

from __future__ import annotations

from collections.abc import Callable

from lifecycle_msgs.srv import ChangeState
from rclpy.lifecycle import LifecycleNode


def survive_invalid_transitions(node: LifecycleNode) -> None:
    """rclpy raises out of the executor on a transition that the state does not offer.

    https://github.com/ros2/rclpy/issues/1209
    """
    service = next(service for service in node.services if service.srv_type is ChangeState)
    change: Callable[..., ChangeState.Response] = service.callback

    def guarded(request: ChangeState.Request, response: ChangeState.Response) -> ChangeState.Response:
        try:
            return change(request, response)
        except RuntimeError:
            node.get_logger().warning(f"Transition {request.transition.id} is not possible in this state.")
            return ChangeState.Response(success=False)

    service.callback = guarded
