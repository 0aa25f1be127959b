"""The figures of an evaluation, as `cefito evaluate --json` prints them. Rates are in percent."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from cefito_core.evaluation import metrics
from cefito_core.evaluation.intervals import bootstrap_interval, rate_interval
from cefito_core.evaluation.scoring import Answer, Evaluation, ScoredWindow
from cefito_core.planning.plan import Status

REFUSALS = (Status.UNFAMILIAR_SCENE, Status.UNCERTAIN)
_ANSWERS = get_args(Answer)
_METRICS = {"success_rate": metrics.success, "mean_accuracy": metrics.accuracy, "set_iou": metrics.set_iou}


def summarise(evaluation: Evaluation) -> dict[str, Any]:
    """docs/evaluation.md explains each key."""
    scored = evaluation.scored
    scores = {key: [metric(o.best.actions, o.shown) for o in scored] for key, metric in _METRICS.items()}
    right = scores["success_rate"]
    rivals = {
        name: [metrics.success(o.baselines[name], o.shown) for o in scored] for name in scored[0].baselines
    }
    leads = {name: [a - b for a, b in zip(right, hits, strict=True)] for name, hits in rivals.items()}
    accepted = [matches(case) for case in scored if case.plan.status not in REFUSALS]
    return {
        "format_version": 1,
        "model": evaluation.model,
        "verdict": evaluation.verdict and evaluation.verdict.model_dump(mode="json"),
        "answers": _answers(scored),
        "answer_intervals": {
            kind: _interval([o.answer == kind for o in scored], scored) for kind in _ANSWERS
        },
        "refusal_causes": dict(Counter(o.plan.cause for o in scored if o.answer == "refused").most_common()),
        **{key: percent(values) for key, values in scores.items()},
        "windows": len(scored),
        "episodes": len({case.window.episode.name for case in scored}),
        "baselines": {name: percent(hits) for name, hits in rivals.items()},
        "intervals": {key: _interval(values, scored) for key, values in (scores | rivals).items()},
        "lead_intervals": {name: _interval(lead, scored, is_rate=False) for name, lead in leads.items()},
        "refusals": {status.value: percent([o.plan.status == status for o in scored]) for status in REFUSALS},
        "success_rate_when_not_refused": percent(accepted) if accepted else None,
        "proven_optimal": percent([case.optimal for case in scored]),
        "confidence_auroc": metrics.auroc([case.best.confidence for case in scored], right),
        "bitwise_iou_of_action_numbers": _bitwise_iou(evaluation),
        "by_length": _by_length(scored),
        "by_action": _by_action(scored),
        "steps_given": evaluation.steps_given,
        "bundle_id": evaluation.bundle_id,
        "device": evaluation.device,
        "notes": evaluation.notes,
    }


def matches(case: ScoredWindow) -> bool:
    return bool(metrics.success(case.best.actions, case.shown))


def percent(values: Sequence[float]) -> float:
    return round(100 * float(np.mean(values)), 2)


def _interval(
    values: Sequence[float], scored: list[ScoredWindow], *, is_rate: bool = True
) -> list[float] | None:
    method = rate_interval if is_rate else bootstrap_interval
    interval = method(values, [case.group for case in scored])
    return [round(100 * end, 2) for end in interval] if interval else None


def _answers(scored: list[ScoredWindow]) -> dict[str, float]:
    return {kind: percent([case.answer == kind for case in scored]) for kind in _ANSWERS}


def _success(scored: list[ScoredWindow]) -> dict[str, Any]:
    right = [matches(case) for case in scored]
    return {
        "windows": len(scored),
        "success_rate": percent(right),
        "interval": _interval(right, scored),
        "answers": _answers(scored),
    }


def _by_length(scored: list[ScoredWindow]) -> dict[str, dict[str, Any]]:
    figures = {}
    for length in sorted({len(case.shown) for case in scored}):
        some = [case for case in scored if len(case.shown) == length]
        rivals = {name: percent([o.baselines[name] == o.shown for o in some]) for name in some[0].baselines}
        figures[str(length)] = _success(some) | {"baselines": rivals}
    return figures


def _by_action(scored: list[ScoredWindow]) -> dict[str, dict[str, Any]]:
    showing = defaultdict(list)
    for case in scored:
        for action in set(case.shown):
            showing[action].append(case)
    return {
        action: _success(some) | {"recall": percent([action in case.best.actions for case in some])}
        for action, some in sorted(showing.items())
    }


def _bitwise_iou(evaluation: Evaluation) -> float | None:
    """Defined only for plans of the demonstrated length, and actions that the bundle has numbered."""
    numbers = {action: number for number, action in enumerate(evaluation.actions)}
    if not evaluation.steps_given or any(a not in numbers for o in evaluation.scored for a in o.shown):
        return None
    if any(len(case.best.actions) != len(case.shown) for case in evaluation.scored):
        return None
    plans = (([numbers[a] for a in o.best.actions], [numbers[a] for a in o.shown]) for o in evaluation.scored)
    return percent([metrics.bitwise_iou_of_action_numbers(planned, shown) for planned, shown in plans])
