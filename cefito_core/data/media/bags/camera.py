"""A bag's camera: which topic it is, when it has frames, and their pixels."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cefito_core.data.limits import TIME_ROUNDING_S
from cefito_core.data.media.bags.bag import Bag
from cefito_core.data.media.bags.messages import Picture, kind_of, picture_of
from cefito_core.data.media.bags.stream import Stream
from cefito_core.data.media.hdr import frame_rgb
from cefito_core.data.media.pixels import (
    decode_compressed,
    decode_raw,
    is_depth,
    lost_its_colour,
    video_codec,
)
from cefito_core.data.media.timing import Warn, gap_message, stale_after
from cefito_core.errors import DataError

# Of 255. Ten metres in millimetres reach 39, and the whole range of a 12-bit sensor 15.
_NEARLY_BLACK = 48
_TRANSPORT = re.compile(r"/(compressed|ffmpeg|foxglove|h264|zstd)$")


class Camera:
    """One image topic. Frames are asked for in ascending order."""

    def __init__(self, bag: Bag, topic: str, warn: Warn) -> None:
        self.topic = topic
        self.source = f"{topic} in '{bag.path}'"
        self._bag, self._warn = bag, warn
        self._entries = bag.entries(topic, "raw", "compressed")
        self._said: set[str] = set()
        self.times = [entry.time_s for entry in self._entries]
        self.stale_s = stale_after(float(np.median(np.diff(self.times))) if len(self.times) > 1 else 0.0)
        if jump := bag.clock_jump(topic):
            warn(
                None,
                f"The clock of {self.source} jumps back from {jump[0]:.1f} s to {jump[1]:.1f} s, as when a "
                "simulator restarts, so two runs are mixed there. Record each run in a bag of its own.",
            )

    def newest(self, time: float) -> int:
        """The index of the last message by then, or of the first if there is none yet."""
        return max(bisect_right(self.times, time + TIME_ROUNDING_S) - 1, 0)

    def gap(self, time: float, index: int) -> str | None:
        """What is wrong with taking frame `index` for `time`, if anything."""
        if abs(time - self.times[index]) <= self.stale_s:
            return None
        following = self.times[index + 1] if index + 1 < len(self.times) else None
        return gap_message(self.source, time, self.times[index], following)

    def frame(self, index: int) -> tuple[int, NDArray[np.uint8]]:
        """The picture as RGB, with the index of the message that it is from.

        The two indexes differ in a video stream, where a message need not give a frame.
        """
        if self._stream:
            index, frame = self._stream.frame_at(index)
            return index, frame_rgb(frame)
        picture = self._picture(index)
        if picture.layout is None or picture.label.lower() in ("jpeg", "jpg", "mjpeg", "png"):
            rgb = decode_compressed(picture.label, picture.data)
        else:
            rgb = decode_raw(picture.label, *picture.layout, picture.data)
        self._judge(picture, rgb)
        return index, rgb

    def holds_depth(self) -> bool:
        sample = self._sample
        return bool(sample and (is_depth(sample.label) or (_has_16_bits(sample) and self._named_depth)))

    @property
    def _named_depth(self) -> bool:
        return "depth" in self.topic.lower()

    @cached_property
    def _sample(self) -> Picture | None:
        """The first sound message."""
        for index in range(min(len(self._entries), 10)):
            try:
                if (picture := self._picture(index)).data:
                    return picture
            except DataError:
                continue
        return None

    @cached_property
    def _stream(self) -> Stream | None:
        codec = self._sample and video_codec(self._sample.label, self._sample.data)
        return Stream(codec, len(self._entries), self._picture) if codec else None

    def _picture(self, index: int) -> Picture:
        entry = self._entries[index]
        message = self._bag.message(entry)
        try:
            return picture_of(entry.channel, message)
        except (AttributeError, TypeError, ValueError) as error:  # JSON promises no field.
            raise DataError(f"The message is no {entry.channel.type} ({error}).") from error

    def _judge(self, picture: Picture, rgb: NDArray[np.uint8]) -> None:
        """Catch what decodes without a fault and yet is not the scene."""
        doubt = None
        if _has_16_bits(picture):
            top = np.percentile(rgb[::4, ::4], 90)
            grey = np.array_equal(rgb[..., 0], rgb[..., 2])
            if grey and self._named_depth and top < _NEARLY_BLACK:
                raise DataError(
                    f"{picture.label!r} is a depth image here, which would read as black. "
                    "Use the camera's colour topic."
                )
            if top < _NEARLY_BLACK:
                doubt = (
                    "has 16-bit pictures that read as nearly black. It is depth in millimetres, or a sensor "
                    "of 10 or 12 bits. Use a colour topic, or have the driver publish 8 bits."
                )
            elif grey and self._named_depth:
                doubt = "seems to be depth, which is read as a grey picture. Use the camera's colour topic."
        elif lost_its_colour(picture.label, rgb):
            doubt = (
                "is a colour camera's Bayer picture, but was made grey for JPEG. To keep the colours, "
                "record the debayered topic, or set the publisher's `jpeg_compress_bayer`."
            )
        if doubt and doubt not in self._said:
            self._said.add(doubt)
            self._warn(None, f"{self.source} {doubt}")


def colour_topics(bag: Bag) -> list[str]:
    """One topic for each camera: no depth, and no second transport of the same pictures."""
    cameras = [Camera(bag, topic, lambda *_: None) for topic in bag.topics("raw", "compressed")]
    transports: dict[str, list[Camera]] = defaultdict(list)
    for camera in cameras:
        if not camera.holds_depth():
            transports[_TRANSPORT.sub("", camera.topic)].append(camera)
    chosen = []
    for same in transports.values():
        # The raw topic sorts first and is the best, unless the recorder could not keep up with it.
        most = max(len(camera.times) for camera in same)
        chosen.append(next(camera.topic for camera in same if len(camera.times) >= 0.9 * most))
    return chosen


def choose_camera(bag: Bag, wanted: str | None, how_to_choose: str, warn: Warn) -> Camera:
    """The image topic `wanted`, or that of the only colour camera."""
    topics = bag.topics("raw", "compressed")
    if not topics:
        raise _no_camera(bag)
    if wanted is None and len(topics) > 1:
        colour = colour_topics(bag)
        # Stored tables name no topic for a bag with one of ROS's own image types, whatever else it holds.
        standard = {channel.topic for channel in bag.channels() if channel.type.startswith("sensor_msgs")}
        if len(preferred := [topic for topic in colour if topic in standard] or colour) == 1:
            wanted = preferred[0]
    return Camera(bag, bag.choose(topics, wanted, "camera", how_to_choose), warn)


def _no_camera(bag: Bag) -> DataError:
    channels = bag.channels()
    if empty := [channel.topic for channel in channels if kind_of(channel) in ("raw", "compressed")]:
        return DataError(
            f"bag '{bag.path}' has no messages on {', '.join(empty)}. Check that the camera runs, and that "
            "the recorder's QoS matches it."
        )
    likely = [c for c in channels if any(word in c.type.lower() for word in ("image", "video", "theora"))]
    held = ", ".join(f"{c.topic} ({c.type}, {c.encoding})" for c in (likely or channels)[:8])
    return DataError(
        f"bag '{bag.path}' has no Image or CompressedImage messages, only {held}. Record the camera; if one "
        "of these is it, play the bag and record what `ros2 run image_transport republish` makes of it."
    )


def _has_16_bits(picture: Picture) -> bool:
    deep_png = picture.data.startswith(b"\x89PNG") and picture.data[24:25] == b"\x10"
    return deep_png or picture.label.partition(";")[0].strip().endswith("16")
