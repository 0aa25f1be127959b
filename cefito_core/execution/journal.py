"""Saving runs as a dataset, so that the next bundle can learn from what worked and what did not."""

from __future__ import annotations

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from cefito_core.data.limits import MAX_EPISODE_STEPS
from cefito_core.data.table.reading import DEFAULT_TASK
from cefito_core.data.table.rows import is_feature_file
from cefito_core.data.table.writing import append_steps, check_cameras, column_values
from cefito_core.errors import CefitoError
from cefito_core.execution.endings import Ending, RunEnded
from cefito_core.execution.robot import Look
from cefito_core.files import atomic_file


@dataclass
class _Episode:
    """last: the look after its last step. files: that look's pictures, by camera."""

    name: str
    task: str
    last: Look
    files: dict[str, Path]
    steps: int = 0


class Journal:
    """Adds steps to the dataset in `folder`, each as soon as it has been judged.

    heard_failure: the skill server has reported a failure, so its "done" means something.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.heard_failure = False
        self._episode: _Episode | None = None

    def check(self, look: Look) -> None:
        """End the run now if a step from `look` could not be saved, rather than after the robot has moved."""
        with self._ending_the_run():
            if not look.frames:
                raise CefitoError("the planner sends no frames. Use cefito_planner, or set no dataset")
            if any(is_feature_file(Path(name)) for name in column_values(self.folder, "recording")):
                raise CefitoError("it holds features, not pictures. Set another dataset")
            (self.folder / "frames").mkdir(parents=True, exist_ok=True)
            check_cameras(self.folder, [camera for camera in look.frames if camera])

    def add(self, before: Look, skill: str, after: Look, worked: bool | None) -> None:
        """A step that could not be judged is left out, and ends its episode."""
        episode, self._episode = self._episode, None
        if worked is None or not after.frames:
            return
        with self._ending_the_run():
            # Between two steps there may be further looks. Another plan then means that the scene changed.
            if not episode or episode.last.skills != before.skills or episode.steps >= MAX_EPISODE_STEPS:
                name = f"run-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}"
                episode = _Episode(name, before.task, before, self._save(before, name, 0))
            episode.steps += 1
            files = self._save(after, episode.name, episode.steps)
            row: dict[str, str | Path] = {"episode": episode.name, "action": skill}
            for end, paths in (("before", episode.files), ("after", files)):
                row |= {f"{end}:{camera}" if camera else end: path for camera, path in paths.items()}
            row |= {"task": episode.task} if episode.task not in ("", DEFAULT_TASK) else {}
            row["outcome"] = "" if worked else "failed"
            append_steps(self.folder, [row])
        episode.last, episode.files, self._episode = after, files, episode

    def end_episode(self) -> None:
        self._episode = None

    def _save(self, look: Look, episode: str, step: int) -> dict[str, Path]:
        """Pictures go first and the row last, so that a crash never leaves a row without its pictures."""
        files = {}
        for number, (camera, rgb) in enumerate(look.frames.items()):
            files[camera] = self.folder / "frames" / episode / f"{step:04d}_{number}.png"
            with atomic_file(files[camera]) as draft:
                Image.fromarray(rgb).save(draft, compress_level=1)
        return files

    @contextmanager
    def _ending_the_run(self) -> Iterator[None]:
        try:
            yield
        except (OSError, CefitoError) as error:
            message = (
                f"Cannot save the run in {self.folder}: {str(error).rstrip('.')}. Earlier steps are safe."
            )
            raise RunEnded(Ending.RECORDING_FAILED, message) from error
