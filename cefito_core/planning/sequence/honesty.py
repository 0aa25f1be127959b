"""Whether to act on what the sequence model saw and found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cefito_core.bundle.calibration import Calibration
from cefito_core.bundle.confidence import confidence
from cefito_core.planning.graphs import Graphs
from cefito_core.planning.observation import Observation
from cefito_core.planning.plan import Candidate, Plan, Status
from cefito_core.planning.sequence.places import DetailedObservation, where_they_differ, where_unusual
from cefito_core.planning.sequence.tree import Scored


class Recalled(NamedTuple):
    """Start and goal, compared with each other and with the states of training.

    same: they show one state. unseen: `start`, `goal`, both or neither.
    unreachable: both are known, and no recorded steps lead from the one to the other.
    step_cost: [steps, skills], a simple probe's opinion, which search adds to its own.
    unexplained: a sentence on what the pictures show and their learned states do not; else empty.
    """

    same: bool = False
    unseen: tuple[str, ...] = ()
    unreachable: bool = False
    step_cost: NDArray[np.float32] | None = None
    unexplained: str = ""


def observe(
    calibration: Calibration, outputs: Sequence[NDArray[np.float32]], cameras: Sequence[str]
) -> Observation:
    """From the outputs of the graph `encoder`."""
    latent, strangeness, *places = (output[0] for output in outputs)
    limits = calibration.strangeness_limits
    familiar = limits is None or bool((strangeness <= limits).all())
    if not places:
        return Observation(latent, familiar)
    return DetailedObservation(latent, familiar, details=places[0], usual=places[1], cameras=cameras)


def recall(calibration: Calibration, graphs: Graphs, start: Observation, goal: Observation) -> Recalled:
    if (known := calibration.experience) is None:
        return Recalled()
    distances, step_cost = graphs.run("recall", start.latent[None], goal.latent[None])
    from_start, from_goal, states_apart, latents_apart, steps_apart = distances.tolist()
    unseen = tuple(end for end, gap in (("start", from_start), ("goal", from_goal)) if gap > known.same_state)
    close = states_apart <= known.same_state
    # Away from the training data, the learned space may have dropped the very thing that differs.
    same = close and latents_apart <= known.same_latent if unseen else close or steps_apart == 0
    unexplained = _unexplained(start, goal, same, unseen)
    unreachable = not unseen and not same and steps_apart < 0
    return Recalled(same and not unexplained, unseen, unreachable, step_cost, unexplained)


def _unexplained(start: Observation, goal: Observation, same: bool, unseen: Sequence[str]) -> str:
    if same and (where := where_they_differ(start, goal)):
        return f"Start and goal differ {where}, in a way that no recorded skill explains."
    unusual = [
        f"The {end} is like a state that training showed, but differs from it {where}."
        for end, seen in (("start", start), ("goal", goal))
        if end not in unseen and (where := where_unusual(seen))
    ]
    alike = same and len(unusual) + len(unseen) == 2  # neither is as training showed, and they agree
    return unusual[0] if unusual and not alike else ""


def plan_confidence(calibration: Calibration, plan: Scored, skills: Sequence[str], ends: Recalled) -> float:
    """The probability that `plan`, whose steps are named `skills`, leads from start to goal."""
    alone = confidence(calibration.confidence, plan.energy, plan.surprise, len(skills))
    if (known := calibration.experience) is None:
        return alone
    if not skills or ends.unreachable or ends.unexplained:
        return known.reached_confidence if ends.same else 0.0
    return known.confidence(alone, skills, bool(ends.unseen))


def decide(
    calibration: Calibration,
    start: Observation,
    goal: Observation,
    ends: Recalled,
    candidates: Sequence[Candidate],
    optimal: bool,
    needed: float,
) -> Plan:
    """The best candidate as a plan, or a refusal. `needed` is the lowest confidence to act on."""
    best, known = candidates[0], calibration.experience
    if strange := [name for name, seen in (("start", start), ("goal", goal)) if not seen.familiar]:
        reason = f"Nothing in the training data looks like the {' or the '.join(strange)}."
        return Plan(Status.UNFAMILIAR_SCENE, energy=best.energy, reason=reason, cause="camera")
    falsely_reached = known is not None and not best.actions and not ends.same
    if best.confidence >= needed and not falsely_reached:
        return Plan.of(candidates, optimal)
    refusal = Plan.doubted(best, optimal, needed)
    if known is None:
        return refusal
    if ends.unexplained:
        reason = f"{ends.unexplained} Check what lies there, or record steps that lead to it."
        return replace(refusal, reason=reason, cause="unseen")
    if ends.unreachable:
        reason = "No recorded steps lead from the start's state to the goal's. If some can, record them."
        return replace(refusal, reason=reason, cause="unreachable")
    if seldom := [skill for skill in best.actions if skill in known.seldom]:
        reason = (
            f"The best plan needs {seldom[0]!r}, which training showed only {known.seldom[seldom[0]]} "
            "time(s). Record more of it."
        )
        return replace(refusal, reason=reason, cause="seldom")
    if ends.unseen and (falsely_reached or known.unseen_confidence < needed):
        reason = (
            f"Training did not show the state of the {' or the '.join(ends.unseen)}, or something is out of "
            "place there. Record it, or train recipe facts, which plans in new states."
        )
        return replace(refusal, reason=reason, cause="unseen")
    if falsely_reached:
        reason = "Start and goal differ, but no skill is expected to bring them closer."
        return replace(refusal, reason=reason, cause="unreachable")
    return refusal
