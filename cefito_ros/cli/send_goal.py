"""Publishing one goal picture from a process that then ends."""

from __future__ import annotations

import os
import time

import numpy as np
import rclpy
from numpy.typing import NDArray
from rclpy.duration import Duration
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image

from cefito_core.errors import CefitoError
from cefito_ros.runtime.images import to_image


def send_goal(rgb: NDArray[np.uint8], topic: str, timeout_s: float) -> None:
    """Return once a planner has acknowledged the picture, uint8 RGB. Raises CefitoError if none does."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        _send(Node(f"cefito_goal_{os.getpid()}", start_parameter_services=False), rgb, topic, timeout_s)
    except InvalidTopicNameException as error:
        raise CefitoError(f"--topic: {error}") from error
    finally:
        rclpy.try_shutdown()


def _send(node: Node, rgb: NDArray[np.uint8], topic: str, timeout_s: float) -> None:
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    publisher = node.create_publisher(Image, topic, latched)

    def planner_listens() -> bool:
        # A viewer on the topic is no planner; the planner's mark is its latched subscription.
        listeners = node.get_subscriptions_info_by_topic(publisher.topic_name)
        matched = publisher.get_subscription_count() >= len(listeners)
        return matched and any(info.qos_profile.durability == latched.durability for info in listeners)

    end = time.monotonic() + timeout_s
    while not planner_listens():
        if time.monotonic() > end:
            others = [name for name, _ in node.get_topic_names_and_types() if name.endswith("/goal_image")]
            others = [name for name in others if name != publisher.topic_name]
            advice = f"Try --topic {others[0]}." if others else "Start it, and check ROS_DOMAIN_ID."
            raise CefitoError(f"No planner listens on {publisher.topic_name}. {advice}")
        time.sleep(0.05)
    message = to_image(rgb)
    message.header.stamp = node.get_clock().now().to_msg()
    publisher.publish(message)
    if not publisher.wait_for_all_acked(Duration(seconds=max(end - time.monotonic(), 10))):
        raise CefitoError(f"The picture on {publisher.topic_name} was not acknowledged. Send it again.")
