"""`cefito_recorder`: writes a dataset on the live robot, from its camera and a topic of step names.

A name on `step` ends the step under way and starts the next. An empty name also ends the episode.
"""

from __future__ import annotations

import fcntl
import os
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from PIL import Image
from pydantic import Field
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from cefito_core.data.limits import MAX_EPISODE_STEPS, MAX_NAME_LENGTH
from cefito_core.data.names import clean_name
from cefito_core.data.table.rows import is_feature_file
from cefito_core.data.table.writing import append_steps, column_values
from cefito_core.errors import DataError, SettingsError
from cefito_core.files import atomic_file
from cefito_ros.runtime.camera import Camera, Frame
from cefito_ros.runtime.parameters import NodeSettings, Parameters
from cefito_ros.runtime.spin import run_node


class RecorderSettings(NodeSettings):
    dataset: str = Field("", description="The dataset's folder; an existing one grows. Read at start.")
    task: str = Field("", max_length=MAX_NAME_LENGTH, description="The task of the episodes from now on.")
    image_transport: Literal["raw", "compressed"] = Field(
        "raw", description="Subscribe to image or to image/compressed. Read at start."
    )
    image_reliability: Literal["best_effort", "reliable"] = Field(
        "best_effort", description="best_effort hears every camera. Read at start."
    )
    frame_timeout_s: float = Field(
        2.0, ge=0.01, le=3600, description="A step boundary needs a frame received this recently."
    )


@dataclass(frozen=True)
class _Step:
    """The step under way. `before` is written once the step has ended, unless an earlier one wrote it."""

    episode: str
    task: str
    number: int
    action: str
    before: Frame


class RecorderNode(Node):
    """Keyword arguments are those of `Node`."""

    def __init__(self, **options: Any) -> None:
        super().__init__("cefito_recorder", **options)
        self._arguments = Parameters(self, RecorderSettings)
        settings = self._arguments.current
        self._folder = _claim(settings.dataset)
        reliable = settings.image_reliability == "reliable"
        self._camera = Camera(self, settings.image_transport, reliable=reliable, on_frame=self._announce)
        self._step: _Step | None = None
        self._announced = False
        self._topic = self.create_subscription(String, "step", self._receive, 100).topic_name
        self.create_service(Trigger, "discard_step", self._discard)
        self.create_timer(5.0, self._watch_camera)

    def finishing(self) -> bool:
        if self._step:
            self.get_logger().warning(f"Dropped {self._step.action!r}: it had not ended.")
        return False

    def _receive(self, message: String) -> None:
        ended, self._step = self._step, None
        action = clean_name(message.data)
        if not ended and not action:
            return
        frame = self._camera.newest()
        problem = self._camera.problem(self._arguments.current.frame_timeout_s)
        if problem or frame is None:
            # With a step missing, the ones around it no longer follow each other: the episode ends here.
            lost = [name for name in (ended and ended.action, action) if name]
            self.get_logger().error(f"Not recorded: {lost}. {problem}")
            return
        if ended:
            self._save(ended, frame)
        if not action:
            self.get_logger().info("Episode ended.")
        elif len(action) > MAX_NAME_LENGTH:
            self.get_logger().error(
                f"Not recording {action[:40]!r}: shorten it to {MAX_NAME_LENGTH} characters."
            )
        else:
            self._step = self._begin(action, frame, ended)
            self.get_logger().info(f"Recording {action!r}.")

    def _begin(self, action: str, frame: Frame, previous: _Step | None) -> _Step:
        if previous and previous.number < MAX_EPISODE_STEPS:
            return _Step(previous.episode, previous.task, previous.number + 1, action, frame)
        episode = f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}"
        return _Step(episode, clean_name(self._arguments.current.task), 1, action, frame)

    def _save(self, step: _Step, after: Frame) -> None:
        """Pictures first and the row last, so that a crash never leaves a row without its pictures."""
        paths = [
            self._folder / "frames" / step.episode / f"{n:04d}.png" for n in (step.number - 1, step.number)
        ]
        row: dict[str, str | Path] = {"episode": step.episode, "action": step.action}
        row |= {"before": paths[0], "after": paths[1]} | ({"task": step.task} if step.task else {})
        try:
            for path, frame in zip(paths, (step.before, after), strict=True):
                if not path.exists():
                    with atomic_file(path) as draft:
                        Image.fromarray(frame.rgb).save(draft, compress_level=1)
            append_steps(self._folder, [row])
        except OSError as error:  # stop, rather than let someone demonstrate into nothing
            raise DataError(f"Cannot write to {self._folder}: {error}. Earlier steps are safe.") from error
        self.get_logger().info(f"Saved step {step.number} of episode {step.episode}: {step.action!r}.")

    def _discard(self, _: Any, response: Any) -> Any:
        step, self._step = self._step, None
        response.success = step is not None
        response.message = (
            f"Dropped {step.action!r} and ended the episode." if step else "No step is under way."
        )
        self.get_logger().info(response.message)
        return response

    def _announce(self) -> None:
        if not self._announced:
            self._announced = True
            self.get_logger().info(f"Ready: publish step names on {self._topic}. Writing to {self._folder}.")

    def _watch_camera(self) -> None:
        if problem := self._camera.problem(self._arguments.current.frame_timeout_s):
            self._announced = False
            self.get_logger().warning(problem, throttle_duration_sec=30)


def _claim(dataset: str) -> Path:
    """The dataset's folder, locked until this process ends: two recorders would drop each other's rows."""
    if not dataset or dataset.lower().endswith(".csv"):
        raise SettingsError(f"Parameter 'dataset' is {dataset!r}, not a folder. Set dataset:=FOLDER.")
    folder = Path(dataset).expanduser().resolve()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        raise DataError(f"Another recorder writes to {folder}. Stop it, or set another dataset.") from error
    except OSError as error:
        raise DataError(f"Parameter 'dataset' must name a folder to write to: {error}") from error
    if not os.access(folder, os.W_OK):
        raise DataError(f"Parameter 'dataset' names {folder}, which is read-only. Choose another folder.")
    if any(is_feature_file(Path(name)) for name in column_values(folder, "recording")):
        raise DataError(f"{folder} holds features, and a dataset holds one kind. Set another dataset.")
    return folder


def main() -> None:
    run_node(RecorderNode)


if __name__ == "__main__":
    main()
