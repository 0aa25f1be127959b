"""One HTML page that needs no other file, no network and no script."""

from __future__ import annotations

import base64
import io
from collections import Counter, defaultdict
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from cefito_core.data.episodes import Frame
from cefito_core.data.media.frames import read_frames
from cefito_core.evaluation import metrics
from cefito_core.evaluation.scoring import Evaluation, Outcome
from cefito_core.evaluation.summary import REFUSALS, is_right, percent
from cefito_core.files import atomic_file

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
    mistakes = worst_mistakes(evaluation.outcomes)
    page = environment.from_string(template).render(
        figures=figures,
        dataset=evaluation.dataset.path.resolve().parent.name,
        bins=confidence_bins(evaluation.outcomes),
        mistakes=mistakes,
        pictures=_thumbnails(evaluation, mistakes),
    )
    with atomic_file(path) as draft:
        draft.write_text(page, "utf-8", errors="replace")


def worst_mistakes(outcomes: list[Outcome]) -> list[Outcome]:
    """Wrong plans that a robot would have carried out come first, the surest and least alike ahead.

    A plan that only drops or reorders steps may be just as valid, so it comes later. One episode's windows
    repeat a mistake, so each episode gives only a few.
    """

    def harm(outcome: Outcome) -> tuple[bool, bool, float, float]:
        planned, confidence = outcome.best.actions, outcome.best.confidence
        is_shortcut = bool(planned) and Counter(planned) <= Counter(outcome.shown)
        unlike = 1 - metrics.set_iou(planned, outcome.shown)
        return outcome.status not in REFUSALS, not is_shortcut, confidence * unlike, confidence

    taken: dict[int, list[Outcome]] = defaultdict(list)
    for outcome in sorted((outcome for outcome in outcomes if not is_right(outcome)), key=harm, reverse=True):
        taken[outcome.group].append(outcome)
    kept = (outcome for some in taken.values() for outcome in some[:_MISTAKES_PER_EPISODE])
    return sorted(kept, key=harm, reverse=True)[:_MISTAKES]


def confidence_bins(outcomes: list[Outcome]) -> list[dict[str, float]]:
    """For each tenth of confidence that has plans: its range, their number, mean confidence and success."""
    binned = defaultdict(list)
    for outcome in outcomes:
        binned[min(int(outcome.best.confidence * _CONFIDENCE_BINS), _CONFIDENCE_BINS - 1)].append(outcome)
    return [
        {
            "low": index / _CONFIDENCE_BINS,
            "high": (index + 1) / _CONFIDENCE_BINS,
            "windows": len(some),
            "confidence": float(np.mean([outcome.best.confidence for outcome in some])),
            "success_rate": percent([is_right(outcome) for outcome in some]),
        }
        for index, some in sorted(binned.items())
    ]


def _thumbnails(evaluation: Evaluation, mistakes: list[Outcome]) -> dict[Frame, str]:
    if evaluation.dataset.kind != "pictures":
        return {}
    frames = [frame for outcome in mistakes for frame in (outcome.window.start, outcome.window.goal)]
    addresses = {}
    for frame, rgb in read_frames(evaluation.dataset, frames):
        image, jpeg = Image.fromarray(rgb), io.BytesIO()
        image.thumbnail(_THUMBNAIL_PIXELS)
        image.save(jpeg, "JPEG", quality=85)
        addresses[frame] = f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
    return addresses
