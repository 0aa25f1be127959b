"""Put a trained sequence model to the validation episodes: what it may be trusted with, and its verdict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch

from cefito_core.bundle.calibration import Experience
from cefito_core.bundle.manifest import Manifest
from cefito_core.console import console
from cefito_core.data.episodes import Episode, cut_windows, frames_of
from cefito_core.learning.sequence.answers import ask, fit_answers, held_out_confidence
from cefito_core.learning.sequence.details import Details, fit_details
from cefito_core.learning.sequence.graphs import TorchGraphs
from cefito_core.learning.sequence.latents import Latents
from cefito_core.learning.sequence.model import Model
from cefito_core.learning.sequence.probes import Cases, fit_probes
from cefito_core.learning.sequence.recall import Recall
from cefito_core.learning.sequence.states import KnownStates
from cefito_core.learning.sequence.threshold import choose_threshold
from cefito_core.learning.sequence.verdict import give_verdict
from cefito_core.planning.planner import Planner

_VALIDATION_WINDOWS = 200
_VALIDATION_SEQUENCES = 100_000  # bounds the time that an exhaustive search takes for the figure
_FEWEST_EXAMPLES = 3
_GAINS = (1.0, 4.0, 1000.0)  # at the last, the probe decides alone


def judge(
    manifest: Manifest,
    model: Model,
    latents: Latents,
    train: Sequence[Episode],
    val: Sequence[Episode],
    earlier: Manifest | None = None,
) -> Manifest:
    """`manifest` with its validation figures, and with a proposal also its experience and verdict.

    It gives `model` its `recall` and `details`. `earlier` is the bundle that training went on from.
    """
    if not manifest.planning.proposal:  # as published: it never refuses, and each search is exhaustive
        return manifest.model_copy(update={"validation": exact_matches(manifest, model, latents, val)})
    known = KnownStates(model.state, latents, train, val)
    # With the length given, the windows asked are just what users will ask, so the fit to them is enough.
    only_as_shown = manifest.settings["refuse_unfamiliar"] and not manifest.needs_steps
    steps_apart = known.steps_apart if only_as_shown else known.steps_apart.abs()
    model.recall = Recall(known.centres, steps_apart, torch.zeros(manifest.max_steps, len(manifest.actions)))
    model.details = _details(manifest, latents, known, [*train, *val])
    manifest = _with(manifest, known.experience)
    figures = exact_matches(manifest, model, latents, val)
    if manifest.needs_steps:
        figures = _blend(manifest, model, latents, train, val, figures)
    answers = ask(Planner(manifest, TorchGraphs(model)), latents, known, train, val)
    experience = known.experience.model_copy(update={"seldom": _seldom(manifest.actions, train, earlier)})
    confidence = held_out_confidence(experience, answers, only_as_shown)
    experience = fit_answers(experience, answers, only_as_shown)
    lowest = manifest.planning.min_confidence  # 0 asks for a bundle that answers whatever it doubts
    threshold = choose_threshold(answers, confidence, lowest) if lowest else 0.0
    verdict, shares = give_verdict(answers, confidence, experience, lowest, threshold)
    planning = manifest.planning.model_copy(update={"min_confidence": threshold or lowest})
    return _with(manifest, experience).model_copy(
        update={"validation": figures | shares, "verdict": verdict, "planning": planning}
    )


def exact_matches(
    manifest: Manifest, model: Model, latents: Latents, val: Sequence[Episode]
) -> dict[str, float]:
    """In percent, on a sample of validation windows whose length is given."""
    planner = Planner(manifest, TorchGraphs(model))
    windows = cut_windows(val, manifest.min_steps, manifest.max_steps)
    sequences = (
        1 if manifest.planning.proposal else max(map(len, manifest.tasks.values())) ** manifest.max_steps
    )
    count = min(len(windows), _VALIDATION_WINDOWS, _VALIDATION_SEQUENCES // sequences)
    matches = []
    for index in np.random.default_rng(0).permutation(len(windows))[:count]:
        window = windows[index]
        best = planner.rank(latents.seen(window.start), latents.seen(window.goal), len(window.steps))[0][0]
        matches.append(tuple(best.actions) == window.actions)
    return {"success_rate": 100 * float(np.mean(matches)), "windows": count} if matches else {}


def _details(
    manifest: Manifest, latents: Latents, known: KnownStates, episodes: Sequence[Episode]
) -> Details | None:
    frames, steps = frames_of(episodes), [step for episode in episodes for step in episode.steps]
    details = fit_details(latents.grid, len(manifest.cameras) or 1, steps, known.pairs_of_one_state(frames))
    if details is not None and manifest.settings["refuse_unfamiliar"]:
        details.learn_usual(latents.grid, known.frames_by_state(frames))
    return details


def _blend(
    manifest: Manifest,
    model: Model,
    latents: Latents,
    train: Sequence[Episode],
    val: Sequence[Episode],
    alone: dict[str, float],
) -> dict[str, float]:
    """Add the probe and gain that match most validation windows, if any beats the networks `alone`."""
    assert model.recall is not None
    if alone["success_rate"] == 100:
        return alone
    steps, skills = manifest.max_steps, manifest.actions
    learned, checked = (Cases.of(cut_windows(part, steps, steps), latents, skills) for part in (train, val))
    tried = []
    for name, probe in fit_probes(learned, checked, len(skills)).items():
        for gain in _GAINS:
            model.recall.probe, probe.gain[0] = probe, gain
            tried.append((exact_matches(manifest, model, latents, val), name, probe, gain))
    figures, name, probe, gain = max(tried, key=lambda trial: trial[0]["success_rate"])
    if figures["success_rate"] <= alone["success_rate"]:
        model.recall.probe = None
        return alone
    model.recall.probe, probe.gain[0] = probe, gain
    console.print(
        f"Blending in {name} at weight {gain:g}: {figures['success_rate']:.1f}% of the validation windows "
        f"match, against {alone['success_rate']:.1f}% without."
    )
    return figures


def _seldom(skills: Sequence[str], train: Sequence[Episode], earlier: Manifest | None) -> dict[str, int]:
    counts = Counter(step.action for episode in train for step in episode.steps)
    trusted = set(earlier.actions) if earlier else set()
    if earlier and earlier.calibration and earlier.calibration.experience:
        trusted -= earlier.calibration.experience.seldom.keys()
    return {s: counts[s] for s in skills if counts[s] < _FEWEST_EXAMPLES and s not in trusted}


def _with(manifest: Manifest, experience: Experience) -> Manifest:
    assert manifest.calibration is not None
    calibration = manifest.calibration.model_copy(update={"experience": experience})
    return manifest.model_copy(update={"calibration": calibration})
