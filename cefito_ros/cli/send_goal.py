"""Publishing one goal from a process that then ends."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from typing import Any

import rclpy
from cefito import msg
from cefito.action import PlanFor
from rclpy.action import ActionClient, get_action_server_names_and_types_by_node
from rclpy.duration import Duration
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Header

from cefito_core.bundle.preprocess import in_camera_order
from cefito_core.errors import CefitoError
from cefito_core.planning.request import needs_facts
from cefito_ros.planner.goals import Pictures
from cefito_ros.runtime.call import Call
from cefito_ros.runtime.cameras import UNNAMED
from cefito_ros.runtime.images import to_image
from cefito_ros.runtime.qos import LATCHED

_PATIENCE_S = 10.0  # for each further step, once the planner has been found
_MISTAKES = (PlanFor.Result.UNKNOWN_ACTION, PlanFor.Result.INVALID_REQUEST)


def send_goal(
    pictures: Pictures, wants: Sequence[str], about: Sequence[str], topic: str, timeout_s: float
) -> str:
    """Return the topic used, once a planner has acknowledged the goal. Raises CefitoError if none does.

    topic: the planner's `goal_image`. Anything but one picture goes on the `plan/goal` of that planner.
    """
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = Node(f"cefito_goal_{os.getpid()}", start_parameter_services=False)
        end, header = time.monotonic() + timeout_s, Header(stamp=node.get_clock().now().to_msg())
        images = [msg.CameraImage(camera=name, image=to_image(rgb, header)) for name, rgb in pictures.items()]
        planner = _find_planner(node, node.resolve_topic_name(topic), end)
        if info := _read_info(node, planner, time.monotonic() + _PATIENCE_S):
            _check(info, pictures, wants, about)
            if wants:
                _check_wants(node, planner, wants)
        if list(pictures) == [UNNAMED] and not (wants or about):
            return _send(node, images[0].image, topic, end)
        message = msg.Goal(images=images, wants=wants, about=about)
        return _send(node, message, f"{planner.node_namespace.rstrip('/')}/plan/goal", end)
    except InvalidTopicNameException as error:
        raise CefitoError(f"--topic: {error}") from error
    finally:
        rclpy.try_shutdown()


def _find_planner(node: Node, topic: str, end: float) -> Any:
    """A viewer on the topic is no planner; the planner's mark is its latched subscription."""
    while True:
        for listener in node.get_subscriptions_info_by_topic(topic):
            # Its node becomes known a moment after the subscription.
            if listener.qos_profile.durability == LATCHED.durability and listener.node_namespace[:1] == "/":
                return listener
        if time.monotonic() > end:
            names = [name for name, _ in node.get_topic_names_and_types()]
            others = [name for name in names if name.endswith("/goal_image") and name != topic]
            advice = f"Try --topic {others[0]}." if others else "Start it, and check ROS_DOMAIN_ID."
            raise CefitoError(f"No planner listens on {topic}. {advice}")
        time.sleep(0.05)


def _read_info(node: Node, planner: Any, end: float) -> msg.PlannerInfo | None:
    """None where the planner has no bundle yet, or tells nothing about it."""
    heard: list[msg.PlannerInfo] = []
    subscribed = False
    while not heard and time.monotonic() < end:
        published = node.get_publisher_names_and_types_by_node(planner.node_name, planner.node_namespace)
        for name, types in published:
            if "cefito/msg/PlannerInfo" in types and not subscribed:
                node.create_subscription(msg.PlannerInfo, name, heard.append, LATCHED)
                subscribed = True
        rclpy.spin_once(node, timeout_sec=0.05)
    return heard[-1] if heard and heard[-1].bundle_id else None


def _check(info: msg.PlannerInfo, pictures: Pictures, wants: Sequence[str], about: Sequence[str]) -> None:
    """Tell of a mistake here, where it was typed, and leave the planner the goal that it has."""
    if (wants or about) and info.model != "facts":
        raise needs_facts("--want" if wants else "--about")
    if pictures:
        in_camera_order(pictures, tuple(info.cameras))


def _check_wants(node: Node, planner: Any, wants: Sequence[str]) -> None:
    """Only the bundle knows what can be wanted. `plan_for` checks that before it minds the deadline."""
    end, call, client = time.monotonic() + _PATIENCE_S, None, None
    while not (call and call.done) and time.monotonic() < end:
        if client is None:
            served = get_action_server_names_and_types_by_node(
                node, planner.node_name, planner.node_namespace
            )
            names = [name for name, types in served if "cefito/action/PlanFor" in types]
            client = ActionClient(node, PlanFor, names[0]) if names else None
        elif call is None and client.server_is_ready():
            call = Call(client, PlanFor.Goal(wants=wants, deadline=Duration(nanoseconds=1).to_msg()))
        rclpy.spin_once(node, timeout_sec=0.05)
    if call and call.result and call.result.error_code in _MISTAKES:
        raise CefitoError(call.result.error_message)


def _send(node: Node, message: Any, topic: str, end: float) -> str:
    publisher = node.create_publisher(type(message), topic, LATCHED)
    name, end = str(publisher.topic_name), max(end, time.monotonic() + _PATIENCE_S)
    _find_planner(node, name, end)
    while publisher.get_subscription_count() < len(node.get_subscriptions_info_by_topic(name)):
        if time.monotonic() > end:
            raise CefitoError(
                f"Not every subscriber of {name} can be reached. Check their QoS and the network."
            )
        time.sleep(0.05)
    publisher.publish(message)
    if not publisher.wait_for_all_acked(Duration(seconds=max(end - time.monotonic(), _PATIENCE_S))):
        raise CefitoError(f"The goal on {name} was not acknowledged. Send it again.")
    return name
