"""`cefito_recorder`: writes a dataset on the live robot, from its cameras and a topic of step names.

A name on `step` ends the step under way and starts the next. An empty name also ends the episode.
"""

from __future__ import annotations

import fcntl
import os
import time
import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from PIL import Image
from pydantic import Field
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from cefito_core.data.limits import MAX_EPISODE_STEPS, MAX_NAME_LENGTH
from cefito_core.data.names import clean_name
from cefito_core.data.table.rows import is_feature_file
from cefito_core.data.table.writing import append_steps, check_cameras, column_values
from cefito_core.errors import DataError, SettingsError
from cefito_core.files import atomic_file
from cefito_ros.runtime.cameras import Cameras, CameraSettings, View, camera_topics
from cefito_ros.runtime.parameters import Parameters
from cefito_ros.runtime.spin import run_node

_FRAMES = "frames"
_NOTABLE_DELAY_S = 0.5


class RecorderSettings(CameraSettings):
    dataset: str = Field("", description="The dataset's folder; an existing one grows. Read at start.")
    task: str = Field("", max_length=MAX_NAME_LENGTH, description="The task of the episodes from now on.")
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
    before: View
    failed: bool = False


class RecorderNode(Node):
    """Keyword arguments are those of `Node`."""

    def __init__(self, **options: Any) -> None:
        super().__init__("cefito_recorder", **options)
        self._arguments = Parameters(self, RecorderSettings)
        settings = self._arguments.current
        topics = camera_topics(settings.cameras)
        self._folder = _claim(settings.dataset, [name for name in topics if name])
        self._cameras = Cameras(self, topics, settings, self._announce, noise={})
        self._step: _Step | None = None
        self._announced = False
        self._topic = self.create_subscription(String, "step", self._receive, 100).topic_name
        self.create_service(Trigger, "discard_step", self._discard)
        self.create_service(Trigger, "fail_step", self._fail)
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
        timeout_s = self._arguments.current.frame_timeout_s
        view = self._cameras.fresh(timeout_s)
        problem = self._cameras.problem(timeout_s)
        # A camera that has just frozen is not stale yet, but would show the step as having done nothing.
        if view and ended and any(shot is ended.before.shots[name] for name, shot in view.shots.items()):
            name = self._cameras.furthest_behind()
            problem = (
                f"{f'Camera {name!r}' if name else 'The camera'} has sent no new frame since the step began."
            )
        if problem or view is None:
            # With a step missing, the ones around it no longer follow each other: the episode ends here.
            lost = [name for name in (ended and ended.action, action) if name]
            self.get_logger().error(f"Not recorded: {lost}. {problem}")
            return
        if view.delay_s > _NOTABLE_DELAY_S:
            self.get_logger().warning(
                f"By their stamps, frames arrive {view.delay_s:.1f} s late. Unless it is the camera's clock "
                "that is behind, wait that long after each skill before you name the next.",
                throttle_duration_sec=60,
            )
        if ended:
            self._save(ended, view)
        if not action:
            self.get_logger().info("Episode ended.")
        elif len(action) > MAX_NAME_LENGTH:
            self.get_logger().error(
                f"Not recording {action[:40]!r}: shorten it to {MAX_NAME_LENGTH} characters."
            )
        else:
            self._step = self._begin(action, view, ended)
            self.get_logger().info(f"Recording {action!r}.")

    def _begin(self, action: str, view: View, previous: _Step | None) -> _Step:
        if previous and previous.number < MAX_EPISODE_STEPS:
            return _Step(previous.episode, previous.task, previous.number + 1, action, view)
        episode = f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}"
        return _Step(episode, clean_name(self._arguments.current.task), 1, action, view)

    def _save(self, step: _Step, after: View) -> None:
        """Pictures first and the row last, so that a crash never leaves a row without its pictures."""
        row: dict[str, str | Path] = {"episode": step.episode, "action": step.action}
        row |= ({"task": step.task} if step.task else {}) | ({"outcome": "failed"} if step.failed else {})
        folder = self._folder / _FRAMES / step.episode
        try:
            for end, number, view in (
                ("before", step.number - 1, step.before),
                ("after", step.number, after),
            ):
                for index, (camera, shot) in enumerate(view.shots.items()):
                    path = folder / (f"{number:04d}-{index}.png" if camera else f"{number:04d}.png")
                    row[f"{end}:{camera}" if camera else end] = path
                    if not path.exists():
                        with atomic_file(path) as draft:
                            Image.fromarray(shot.rgb).save(draft, compress_level=1)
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

    def _fail(self, _: Any, response: Any) -> Any:
        step = self._step = replace(self._step, failed=True) if self._step else None
        response.success = step is not None
        response.message = f"Marked {step.action!r} as failed." if step else "No step is under way."
        self.get_logger().info(response.message)
        return response

    def _announce(self) -> None:
        if not self._announced and self._cameras.is_fresh(self._arguments.current.frame_timeout_s):
            self._announced = True
            self.get_logger().info(f"Ready: publish step names on {self._topic}. Writing to {self._folder}.")

    def _watch_camera(self) -> None:
        if problem := self._cameras.problem(self._arguments.current.frame_timeout_s):
            self._announced = False
            self.get_logger().warning(problem, throttle_duration_sec=30)


def _claim(dataset: str, cameras: list[str]) -> Path:
    """The dataset's folder, claimed until this process ends: two recorders would write each step twice."""
    if not dataset or dataset.lower().endswith(".csv"):
        raise SettingsError(f"Parameter 'dataset' is {dataset!r}, not a folder. Set dataset:=FOLDER.")
    folder = Path(dataset).expanduser().resolve()
    try:
        (folder / _FRAMES).mkdir(parents=True, exist_ok=True)
        # Not the folder's own lock, which each writer of the table takes for a moment.
        fcntl.flock(os.open(folder / _FRAMES, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        raise DataError(f"Another recorder writes to {folder}. Stop it, or set another dataset.") from error
    except OSError as error:
        raise DataError(f"Parameter 'dataset' must name a folder to write to: {error}") from error
    if not os.access(folder, os.W_OK):
        raise DataError(f"Parameter 'dataset' names {folder}, which is read-only. Choose another folder.")
    if any(is_feature_file(Path(name)) for name in column_values(folder, "recording")):
        raise DataError(f"{folder} holds features, and a dataset holds one kind. Set another dataset.")
    check_cameras(folder, cameras)
    return folder


def main() -> None:
    run_node(RecorderNode)


if __name__ == "__main__":
    main()
