"""ROS bags, read without ROS: folder -> parts -> messages -> a camera's frames."""

from cefito_core.data.media.bags.frames import read_bag_frames

__all__ = ["read_bag_frames"]
