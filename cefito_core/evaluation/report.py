"""One HTML page that needs no other file, no network and no script."""

from __future__ import annotations

import base64
import io
from collections import Counter, defaultdict
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cefito_core.data.episodes import Dataset, Frame, Step
from cefito_core.data.media.frames import read_frames
from cefito_core.data.names import name_key
from cefito_core.domain.schema import Suspect
from cefito_core.evaluation import metrics
from cefito_core.evaluation.scoring import Evaluation, ScoredWindow
from cefito_core.evaluation.summary import matches, percent
from cefito_core.files import atomic_file

_SUSPECTS = 40
_REASONS = 5
_MISTAKES = 12
_MISTAKES_PER_EPISODE = 2
_CONFIDENCE_BINS = 10
_THUMBNAIL_PIXELS = (320, 240)


def write_report(evaluation: Evaluation, figures: dict[str, Any], path: Path) -> None:
    """figures: the result of `summarise`."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = files("cefito_core.evaluation").joinpath("report.html.jinja").read_text("utf-8")
    dataset, mistakes = evaluation.dataset, worst_mistakes(evaluation.scored)
    suspects = find_suspects(dataset, evaluation.verdict.suspects if evaluation.verdict else ())
    frames = [frame for case in mistakes for frame in (case.window.start, case.window.goal)]
    frames += [frame for _, step in suspects if step for frame in (step.before, step.after)]
    page = environment.from_string(template).render(
        figures=figures,
        dataset=dataset.path.resolve().parent.name,
        bins=confidence_bins(evaluation.scored),
        suspects=suspects,
        refusals=Counter(case.plan.reason for case in evaluation.scored if case.plan.reason).most_common(
            _REASONS
        ),
        mistakes=mistakes,
        pictures=_thumbnails(dataset, frames),
    )
    with atomic_file(path) as draft:
        draft.write_text(page, "utf-8", errors="replace")


def find_suspects(dataset: Dataset, suspects: Sequence[Suspect]) -> list[tuple[Suspect, Step | None]]:
    """The first few, each with its step, or None if its line no longer holds that episode and skill."""
    steps = {(s.line, name_key(e.name), name_key(s.action)): s for e in dataset.episodes for s in e.steps}
    return [(s, steps.get((s.line, name_key(s.episode), name_key(s.label)))) for s in suspects[:_SUSPECTS]]


def worst_mistakes(scored: list[ScoredWindow]) -> list[ScoredWindow]:
    """Wrong plans that a robot would have carried out come first, the surest and least alike ahead.

    A plan that only drops or reorders steps may be just as valid, so it comes later. One episode's windows
    repeat a mistake, so each episode gives only a few.
    """

    def harm(case: ScoredWindow) -> tuple[bool, bool, float, float]:
        planned, confidence = case.best.actions, case.best.confidence
        is_shortcut = bool(planned) and Counter(planned) <= Counter(case.shown)
        unlike = 1 - metrics.set_iou(planned, case.shown)
        return case.answer == "wrong", not is_shortcut, confidence * unlike, confidence

    taken: dict[int, list[ScoredWindow]] = defaultdict(list)
    for case in sorted(
        (case for case in scored if case.answer != "right" and not matches(case)), key=harm, reverse=True
    ):
        taken[case.group].append(case)
    kept = (case for some in taken.values() for case in some[:_MISTAKES_PER_EPISODE])
    return sorted(kept, key=harm, reverse=True)[:_MISTAKES]


def confidence_bins(scored: list[ScoredWindow]) -> list[dict[str, float]]:
    """For each tenth of confidence that has plans: its range, their number, mean confidence and success."""
    binned = defaultdict(list)
    for case in scored:
        binned[min(int(case.best.confidence * _CONFIDENCE_BINS), _CONFIDENCE_BINS - 1)].append(case)
    return [
        {
            "low": index / _CONFIDENCE_BINS,
            "high": (index + 1) / _CONFIDENCE_BINS,
            "windows": len(some),
            "confidence": float(np.mean([case.best.confidence for case in some])),
            "success_rate": percent([matches(case) or case.answer == "right" for case in some]),
        }
        for index, some in sorted(binned.items())
    ]


def _thumbnails(dataset: Dataset, frames: list[Frame]) -> dict[Frame, dict[str, str]]:
    """For each frame, each camera's picture as a `data:` address."""
    if dataset.kind != "pictures":
        return {}
    return {
        frame: {camera: _address(rgb) for camera, rgb in (seen if dataset.cameras else {"": seen}).items()}
        for frame, seen in read_frames(dataset, frames)
    }


def _address(rgb: NDArray[np.uint8]) -> str:
    image, jpeg = Image.fromarray(rgb), io.BytesIO()
    image.thumbnail(_THUMBNAIL_PIXELS)
    image.save(jpeg, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
