"""Everything that is wrong with a dataset, found in one pass."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path

from rich.progress import track

from cefito_core.console import console
from cefito_core.data.episodes import Dataset, Frame, frames_of
from cefito_core.data.media.frames import scan_frames
from cefito_core.data.problems import Problem
from cefito_core.data.splits import split_episodes
from cefito_core.data.table.reading import scan_dataset
from cefito_core.data.weaknesses import find_weaknesses
from cefito_core.errors import DataError


@dataclass(frozen=True)
class Findings:
    """Errors stop training; warnings weaken it. `dataset` holds the rows that could be read."""

    dataset: Dataset
    errors: list[Problem]
    warnings: list[Problem]

    def counts(self) -> dict[str, int | str]:
        """`cameras` and `failed_steps` are there only for a dataset that has any."""
        episodes = self.dataset.episodes
        failed = sum(step.failed for episode in episodes for step in episode.steps)
        optional = {"cameras": len(self.dataset.cameras), "failed_steps": failed}
        return {
            "kind": self.dataset.kind,
            "episodes": len(episodes),
            "steps": sum(len(episode.steps) for episode in episodes),
            "actions": len({step.action for episode in episodes for step in episode.steps}),
            "tasks": len({episode.task for episode in episodes}),
            **{key: count for key, count in optional.items() if count},
        }


def check_dataset(path: Path) -> Findings:
    """Read the table and decode every frame that it names."""
    dataset, errors = scan_dataset(path)
    frames = frames_of(dataset.episodes)
    digests: dict[Frame, tuple[bytes, ...]] = {}
    warnings = list(dataset.warnings)
    for frame, content in track(
        scan_frames(dataset, frames, warnings.append),
        "Reading frames",
        len(frames),
        console=console,
        transient=True,
    ):
        if isinstance(content, Problem):
            errors.append(content)
        else:
            views = content.values() if dataset.cameras else [content]
            digests[frame] = tuple(hashlib.sha256(view.tobytes()).digest() for view in views)
    warnings = [*dict.fromkeys(warnings), *find_weaknesses(dataset, digests)]
    if not errors:
        try:
            split_episodes(dataset, seed=0)
        except DataError as error:  # Only a warning: such a dataset can still be evaluated on, or grow.
            warnings.append(Problem(None, str(error).removeprefix(f"{dataset.path}: ")))
    errors, warnings = (sorted(part, key=lambda problem: problem.line or 0) for part in (errors, warnings))
    return Findings(dataset, errors, warnings)
