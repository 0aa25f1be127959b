"""Whether the bundle is usable, and what to record next."""

from __future__ import annotations

import numpy as np

from cefito_core.bundle.verdict import Verdict
from cefito_core.domain.ground import Domain
from cefito_core.domain.schema import Suspect
from cefito_core.learning.facts.replay import Replay
from cefito_core.learning.facts.steps import Steps

FEWEST_CHECKS = 12
_LEAST_EXPLAINED = 0.75
_ENOUGH_EXAMPLES = 20
_MOST_ADVICE = 12
_MOST_SUSPECTS = 200


def give_verdict(domain: Domain, steps: Steps, played: Replay) -> Verdict:
    readable = np.array([not thing.blind for thing in domain.things])
    checked = steps.validation & played.counted & played.changes[steps.skill][:, readable].any(axis=1)
    count, right = int(checked.sum()), int(played.right[checked][:, readable].all(axis=1).sum())
    blind = ", ".join(repr(thing.name) for thing in domain.things if thing.blind)
    unplanned = ", ".join(repr(skill.name) for skill in domain.skills if skill.fault)
    advice = _advice(domain)
    usable = False
    if 3 * readable.sum() < 2 * len(readable):
        summary = f"{(~readable).sum()} of the {len(readable)} things in the scene cannot be read."
        advice.insert(
            0, "Record at least twice as many episodes, with a fixed camera that shows every result."
        )
    elif count < FEWEST_CHECKS:
        summary = f"There are only {count} validation steps, too few to tell whether it has learned."
        advice.insert(0, f"Record more episodes, until there are {15 * FEWEST_CHECKS} steps or more.")
    else:
        usable = right >= _LEAST_EXPLAINED * count
        summary = f"It predicts {right} of {count} validation steps"
        summary += f", with {len(domain.facts)} facts about {len(readable)} things."
        if not usable:
            advice.insert(0, "Record more episodes, and check that the camera did not move.")
        if blind:
            summary += f" It cannot read {blind}, so it refuses goals that depend on that."
        if unplanned:
            summary += f" It never plans {unplanned}."
    suspects = _suspects(steps, played) if usable else ()
    return Verdict(
        usable=usable, summary=summary, record_next=tuple(advice[:_MOST_ADVICE]), suspects=suspects
    )


def _advice(domain: Domain) -> list[str]:
    """Skills that are never planned, then unread things, open preconditions and rare skills."""
    rarest = sorted(domain.skills, key=lambda skill: skill.examples)
    advice = [
        f"Record {skill.name!r} in varied situations: {skill.fault}." for skill in rarest if skill.fault
    ]
    advice += [
        f"Show {thing.name!r} larger or more often: {thing.blind}." for thing in domain.things if thing.blind
    ]
    open_rules = [
        (rule, skill) for skill in rarest for rule in (*skill.doubts, *skill.rules) if rule.certainty < 0.9
    ]
    for rule, skill in sorted(open_rules, key=lambda entry: abs(entry[0].certainty - 0.5))[:5]:
        situation = " and ".join(repr(domain.facts[fact].name) for fact in rule.facts)
        advice.append(f"Try {skill.name!r} in the situation after {situation}: it may or may not run there.")
    weak = (skill for skill in rarest if not skill.fault and skill.examples < _ENOUGH_EXAMPLES)
    return advice + [f"Record more of {skill.name!r}: it has {skill.examples} examples." for skill in weak]


def _suspects(steps: Steps, played: Replay) -> tuple[Suspect, ...]:
    """Steps that look like another skill, then those in which nothing changes."""
    idle = (played.values[steps.before] == played.values[steps.after]).all(axis=1)
    idle &= ~steps.failed & played.changes[steps.skill].any(axis=1)
    return tuple(
        Suspect(
            line=steps.recorded[step].line,
            episode=steps.recorded[step].episode,
            label=steps.recorded[step].skill,
            looks_like=steps.skills[played.looks_like[step]] if played.looks_like[step] >= 0 else "",
        )
        for step in [*np.flatnonzero(played.looks_like >= 0), *np.flatnonzero(idle)][:_MOST_SUSPECTS]
    )
