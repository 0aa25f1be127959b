"""All of a node's cameras, with their frames paired by time."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from builtin_interfaces.msg import Time
from numpy.typing import NDArray
from pydantic import Field
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import Image

from cefito_core.data.names import clean_name, name_key
from cefito_core.errors import SettingsError
from cefito_core.execution.stillness import is_still
from cefito_ros.runtime.camera import Camera, Shot
from cefito_ros.runtime.freezing import CameraNoise, NoiseDetector
from cefito_ros.runtime.parameters import NodeSettings

UNNAMED = ""  # the one camera of a dataset or a bundle that names none
_ONCE = " Read at configure, or at the recorder's start."


class CameraSettings(NodeSettings):
    cameras: list[str] = Field(
        [], description="Several cameras: NAME=TOPIC for each, or NAME for the topic NAME/image." + _ONCE
    )
    image_transport: Literal["raw", "compressed"] = Field(
        "raw", description="Subscribe to image or to image/compressed." + _ONCE
    )
    image_reliability: Literal["best_effort", "reliable"] = Field(
        "best_effort",
        description="best_effort hears every camera; reliable loses no frames but needs a reliable camera."
        + _ONCE,
    )
    camera_noise: CameraNoise = Field(
        "auto",
        description="Equal frames from a camera with noise mean that it has frozen; auto finds out." + _ONCE,
    )
    max_camera_delay_s: float = Field(
        10.0, ge=0, le=3600, description="An older stamp is from another clock; 0 ignores stamps." + _ONCE
    )
    max_camera_skew_s: float = Field(
        0.5, ge=0, le=3600, description="Frames of several cameras belong together this far apart." + _ONCE
    )


@dataclass(frozen=True)
class View:
    """One frame of each camera, by the camera's name. Views of the same frames are equal."""

    shots: Mapping[str, Shot]

    @property
    def pictures(self) -> dict[str, NDArray[np.uint8]]:
        """uint8 RGB, [height, width, 3]. Raises DataError."""
        return {name: shot.rgb for name, shot in self.shots.items()}

    @property
    def received(self) -> float:
        """When its last frame arrived, as a `time.monotonic()` value."""
        return max(shot.received for shot in self.shots.values())

    @property
    def stamp(self) -> Time:
        """That of the frame taken first."""
        return min(self.shots.values(), key=lambda shot: shot.taken_ns).message.header.stamp

    @property
    def frame_id(self) -> str:
        return str(next(iter(self.shots.values())).message.header.frame_id)

    @property
    def delay_s(self) -> float:
        """The longest that a frame took to arrive, as far as the stamps tell."""
        return max(shot.received_ns - shot.taken_ns for shot in self.shots.values()) / 1e9


class Cameras:
    """Use it from the thread that spins the node. topics: from `camera_topics`.

    noise: what is known of each topic's noise; it is kept up to date. A camera that has frozen by now would
    pass for a simulator without it.
    """

    def __init__(
        self,
        node: Node,
        topics: Mapping[str, str],
        settings: CameraSettings,
        on_frame: Callable[[], None],
        noise: dict[str, NoiseDetector],
    ) -> None:
        self._on_frame, self._max_skew_s = on_frame, settings.max_camera_skew_s
        self.by_name = {
            name: Camera(
                node,
                settings.image_transport,
                noise.setdefault(topic, NoiseDetector(settings.camera_noise)),
                name=topic,
                reliable=settings.image_reliability == "reliable",
                max_delay_s=settings.max_camera_delay_s,
                on_frame=self._receive,
            )
            for name, topic in topics.items()
        }

    def close(self) -> None:
        for camera in self.by_name.values():
            camera.close()

    def peek(self) -> View | None:
        """The newest frames that belong together and are not known to be bad. Decodes nothing."""
        view = self._nearest()
        return view if view and _skew_s(view) <= self._max_skew_s else None

    def fresh(self, timeout_s: float) -> View | None:
        """The newest frames whose pictures can be read; None if there is a `problem`."""
        while view := self.peek():
            if all(self.by_name[name].prove(shot) for name, shot in view.shots.items()):
                self._forget_before(view)
                return view if self.is_fresh(timeout_s) else None
        return None

    def is_fresh(self, timeout_s: float) -> bool:
        return all(camera.is_fresh(timeout_s) for camera in self.by_name.values()) and bool(self.peek())

    def last_seen(self, view: View) -> float:
        """When the scene was last seen as `view` shows it, as a `time.monotonic()` value."""
        newest = self.fresh(math.inf)
        if newest and all(is_still(view.pictures[name], rgb) for name, rgb in newest.pictures.items()):
            return newest.received
        return view.received

    def heard(self) -> float:
        """The last frame of the camera that has been silent longest, as a `time.monotonic()` value."""
        newest = (camera.peek() for camera in self.by_name.values())
        return min(shot.received if shot else -np.inf for shot in newest)

    def furthest_behind(self) -> str:
        """The camera whose newest frame was taken first. Each must have sent one."""
        return min(self.by_name, key=lambda name: self.by_name[name].shots[-1].taken_ns)

    def problem(self, timeout_s: float) -> str | None:
        """Which cameras have sent no good frame in the last `timeout_s` and why; None if all is well."""
        problems = [
            f"Camera {name!r}: {problem}" if name else problem
            for name, camera in self.by_name.items()
            if (problem := camera.problem(timeout_s))
        ]
        if not problems and (view := self._nearest()) and _skew_s(view) > self._max_skew_s:
            problems = [
                f"Camera {self.furthest_behind()!r} is more than {self._max_skew_s:g} s behind the others. "
                "Check its driver and its clock, or raise max_camera_skew_s."
            ]
        return " ".join(problems) or None

    def _nearest(self) -> View | None:
        """The newest frame of the camera that is furthest behind, and the others' nearest to it."""
        if not all(camera.shots for camera in self.by_name.values()):
            return None
        moment = self.by_name[self.furthest_behind()].shots[-1].taken_ns
        return View(
            {
                name: min(reversed(camera.shots), key=lambda shot: abs(shot.taken_ns - moment))
                for name, camera in self.by_name.items()
            }
        )

    def _receive(self) -> None:
        # A compressed frame may prove corrupt, so those before it stay until it is decoded.
        view = self._nearest()
        if view and all(isinstance(shot.message, Image) for shot in view.shots.values()):
            self._forget_before(view)
        self._on_frame()

    def _forget_before(self, view: View) -> None:
        for name, shot in view.shots.items():
            self.by_name[name].forget_before(shot)


def camera_topics(entries: Sequence[str], names: Sequence[str] | None = None) -> dict[str, str]:
    """Each camera's topic, from the parameter `cameras`. Raises SettingsError.

    names: the cameras that a bundle or a dataset has; None takes those of the entries.
    """
    parts = (entry.rpartition("=") if "=" in entry else (entry, "", "") for entry in entries if entry)
    given = [(clean_name(name.removesuffix(":")), topic.strip()) for name, _, topic in parts]
    chosen = {name_key(name): topic for name, topic in given}
    if len(chosen) < len(given) or UNNAMED in chosen:
        raise SettingsError(f"Parameter 'cameras' is {list(entries)}. Give each camera one name of its own.")
    names = [name for name, _ in given] if names is None else names
    if unknown := [name for name, _ in given if name_key(name) not in map(name_key, names)]:
        known = f"The cameras are {', '.join(names)}." if names else "There is one only: set image:=TOPIC."
        raise SettingsError(f"Parameter 'cameras' names an unknown camera, {unknown[0]!r}. {known}")
    topics = {
        name: chosen.get(name_key(name)) or (f"{_topic_word(name)}/image" if len(names) > 1 else "image")
        for name in names or [UNNAMED]
    }
    if len(set(topics.values())) < len(topics):
        raise SettingsError(f"Two cameras share a topic: {topics}. Set 'cameras' to NAME=TOPIC for each.")
    for topic in topics.values():
        try:
            validate_topic_name(topic)
        except InvalidTopicNameException as error:
            raise SettingsError(f"Parameter 'cameras': {error}") from error
    return topics


def _topic_word(name: str) -> str:
    word = "_".join(re.findall(r"[A-Za-z0-9]+", name))
    return word if word[:1].isalpha() else f"camera{word}"


def _skew_s(view: View) -> float:
    moments = [shot.taken_ns for shot in view.shots.values()]
    return (max(moments) - min(moments)) / 1e9
