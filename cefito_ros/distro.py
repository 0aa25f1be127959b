"""Whether this ROS is new enough. It imports nothing that an older one lacks."""

from __future__ import annotations

import inspect
import os


def problem() -> str | None:
    """Why the nodes cannot run on the rclpy in use, with the fix; None if they can."""
    from rclpy.node import Node

    # Of the calls that the nodes use, this one came last. ROS_DISTRO may be that of another installation.
    if "autostart" in inspect.signature(Node.create_timer).parameters:
        return None
    name = os.environ.get("ROS_DISTRO", "").title() or "this installation"
    return (
        f"CEFITO's nodes need ROS 2 Jazzy or Lyrical, and the rclpy of {name} is older. "
        "Run them in a Jazzy container; `cefito plan` and the library need no ROS."
    )
