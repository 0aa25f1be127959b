"""ROS bags, read without ROS: folder -> parts -> messages -> a camera's frames.

Only the camera's topic and text topics are decoded. Each time a bag is opened, a file compressed as a whole
and a `.db3` with a journal are copied to the temporary folder, and an MCAP without indexes is read through
(`mcap recover` writes a copy with them). A video topic with B-frames is decoded from its beginning.
"""

from cefito_core.data.media.bags.frames import read_bag_frames

__all__ = ["read_bag_frames"]
