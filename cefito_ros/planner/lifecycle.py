"""What the planner's transitions need: its bundle, and a guard against requests that rclpy cannot take."""

from __future__ import annotations

from collections.abc import Callable

from lifecycle_msgs.srv import ChangeState
from rclpy.lifecycle import LifecycleNode

from cefito_core import Planner
from cefito_core.errors import BundleError, SettingsError
from cefito_ros.planner.settings import PlannerSettings


def load_planner(settings: PlannerSettings) -> Planner:
    if not settings.bundle:
        raise SettingsError("The parameter 'bundle' is not set. Set it to a folder from `cefito train`.")
    planner = Planner.load(
        settings.bundle,
        settings.device,
        threads=settings.threads or None,
        fp16=settings.fp16,
        tensorrt=settings.tensorrt,
    )
    if planner.manifest.kind != "pictures":
        raise BundleError(
            f"{settings.bundle} was trained on features. A camera needs one trained on pictures."
        )
    return planner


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
