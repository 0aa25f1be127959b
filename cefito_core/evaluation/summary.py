"""The figures of an evaluation, as `cefito evaluate --json` prints them. Rates are in percent."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from cefito_core.evaluation import metrics
from cefito_core.evaluation.intervals import bootstrap_interval, rate_interval
from cefito_core.evaluation.scoring import Evaluation, Outcome
from cefito_core.planning.plan import Status

REFUSALS = (Status.UNFAMILIAR_SCENE, Status.UNCERTAIN)
_METRICS = {"success_rate": metrics.success, "mean_accuracy": metrics.accuracy, "set_iou": metrics.set_iou}


def summarise(evaluation: Evaluation) -> dict[str, Any]:
    """docs/evaluation.md explains each key."""
    outcomes = evaluation.outcomes
    scores = {key: [metric(o.best.actions, o.shown) for o in outcomes] for key, metric in _METRICS.items()}
    right = scores["success_rate"]
    rivals = {
        name: [metrics.success(o.baselines[name], o.shown) for o in outcomes]
        for name in outcomes[0].baselines
    }
    leads = {name: [a - b for a, b in zip(right, hits, strict=True)] for name, hits in rivals.items()}
    accepted = [is_right(outcome) for outcome in outcomes if outcome.status not in REFUSALS]
    return {
        "format_version": 1,
        **{key: percent(values) for key, values in scores.items()},
        "windows": len(outcomes),
        "episodes": len({outcome.window.episode.name for outcome in outcomes}),
        "baselines": {name: percent(hits) for name, hits in rivals.items()},
        "intervals": {key: _interval(values, outcomes) for key, values in (scores | rivals).items()},
        "lead_intervals": {name: _interval(lead, outcomes, is_rate=False) for name, lead in leads.items()},
        "refusals": {status.value: percent([o.status == status for o in outcomes]) for status in REFUSALS},
        "success_rate_when_not_refused": percent(accepted) if accepted else None,
        "proven_optimal": percent([outcome.optimal for outcome in outcomes]),
        "confidence_auroc": metrics.auroc([outcome.best.confidence for outcome in outcomes], right),
        "bitwise_iou_of_action_numbers": _bitwise_iou(evaluation),
        "by_length": _by_length(outcomes),
        "by_action": _by_action(outcomes),
        "steps_given": evaluation.steps_given,
        "bundle_id": evaluation.bundle_id,
        "device": evaluation.device,
        "notes": evaluation.notes,
    }


def is_right(outcome: Outcome) -> bool:
    return bool(metrics.success(outcome.best.actions, outcome.shown))


def percent(values: Sequence[float]) -> float:
    return round(100 * float(np.mean(values)), 2)


def _interval(
    values: Sequence[float], outcomes: list[Outcome], *, is_rate: bool = True
) -> list[float] | None:
    method = rate_interval if is_rate else bootstrap_interval
    interval = method(values, [outcome.group for outcome in outcomes])
    return [round(100 * end, 2) for end in interval] if interval else None


def _success(outcomes: list[Outcome]) -> dict[str, Any]:
    right = [is_right(outcome) for outcome in outcomes]
    return {"windows": len(outcomes), "success_rate": percent(right), "interval": _interval(right, outcomes)}


def _by_length(outcomes: list[Outcome]) -> dict[str, dict[str, Any]]:
    figures = {}
    for length in sorted({len(outcome.shown) for outcome in outcomes}):
        some = [outcome for outcome in outcomes if len(outcome.shown) == length]
        rivals = {name: percent([o.baselines[name] == o.shown for o in some]) for name in some[0].baselines}
        figures[str(length)] = _success(some) | {"baselines": rivals}
    return figures


def _by_action(outcomes: list[Outcome]) -> dict[str, dict[str, Any]]:
    showing = defaultdict(list)
    for outcome in outcomes:
        for action in set(outcome.shown):
            showing[action].append(outcome)
    return {
        action: _success(some) | {"recall": percent([action in outcome.best.actions for outcome in some])}
        for action, some in sorted(showing.items())
    }


def _bitwise_iou(evaluation: Evaluation) -> float | None:
    """Defined only for plans of the demonstrated length, and actions that the bundle has numbered."""
    numbers = {action: number for number, action in enumerate(evaluation.actions)}
    if not evaluation.steps_given or any(a not in numbers for o in evaluation.outcomes for a in o.shown):
        return None
    plans = (
        ([numbers[a] for a in o.best.actions], [numbers[a] for a in o.shown]) for o in evaluation.outcomes
    )
    return percent([metrics.bitwise_iou_of_action_numbers(planned, shown) for planned, shown in plans])
