"""Refusals that name the thing or the skill, in the dataset's words."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from cefito_core.domain.ground import Domain, State
from cefito_core.domain.rules import simplest
from cefito_core.planning.facts.explain import listed
from cefito_core.planning.facts.goal import Target, either
from cefito_core.planning.facts.reading import Reading, Unknown
from cefito_core.planning.plan import Plan, Status


def refuse(cause: str, reason: str) -> Plan:
    unreadable = cause in ("covered", "camera", "unseen")
    return Plan(Status.UNFAMILIAR_SCENE if unreadable else Status.UNCERTAIN, reason=reason, cause=cause)


def unreadable(
    domain: Domain, cameras: Sequence[str], reading: Reading, side: str, things: Collection[int] | None = None
) -> Plan | None:
    """What stands against reading a picture, which is called `side`; with `things`, against reading those."""
    odd = reading.belief.disturbance
    unseen = [domain.things[thing].name for thing in reading.unseen if things is None or thing in things]
    if odd and (things is None or odd.cause == "camera" or any(thing in things for thing in odd.variables)):
        picture = f"the {side} from camera {cameras[odd.camera]}" if cameras else f"the {side}"
        if odd.cause == "camera":
            question = "Is it another camera, has the camera moved, or has the light changed?"
            return refuse(
                "camera",
                f"Nothing in the training data looks like {picture}. {_ended(odd.detail or question)}",
            )
        return refuse(
            "covered",
            f"Something that training never showed, such as a hand, is at the {odd.detail} of {picture}."
            + (f" It does not show {listed(unseen)} in any known place." if unseen else ""),
        )
    return refuse("unseen", _missing(side, unseen)) if unseen else None


def not_known(domain: Domain, reading: Reading, unknowns: Sequence[Unknown], side: str) -> Plan:
    """The refusal of an answer that depends on `unknowns` of the `start` or `goal`."""
    missing, sentences, cause = [], [], "doubt"
    for thing, facts, _ in unknowns:
        name = domain.things[thing].name
        hidden = [f for f in facts if reading.belief.hidden[f] and reading.belief.probabilities[f]]
        if thing in reading.unseen:
            missing.append(name)
        elif reading.state[thing] in hidden:
            cause = "unseen"
            sentences.append(f"The {side} picture hides {name}: it may be that {either(domain, hidden)}.")
        else:
            likeliest = either(domain, [reading.state[thing]])
            chance = f"{likeliest} is {reading.sureness[thing]:.0%} likely"
            sentences.append(f"The {side} picture does not show {name} clearly: {chance}.")
    if missing:
        cause, sentences = "unseen", [_missing(f"{side} picture", missing), *sentences]
    return refuse(cause, " ".join([*sentences, "The answer depends on that."]))


def _missing(side: str, names: Sequence[str]) -> str:
    return (
        f"The {side} does not show {listed(names)} in any way that training did: missing, dropped, or hidden."
    )


def blind(domain: Domain, target: Target) -> Plan | None:
    """The refusal of a goal that includes a thing which the bundle cannot read."""
    for number in sorted(target.things):
        thing = domain.things[number]
        if thing.blind:
            advice = " To leave it out, say what the goal is about." * (number in target.pictured)
            return refuse("seldom", f"This bundle cannot read {thing.name}: {_ended(thing.blind)}{advice}")
    return None


def flaws(domain: Domain) -> list[str]:
    """For each skill, why it is never planned; empty for a usable one."""
    reasons = []
    for skill in domain.skills:
        needed = [domain.things[domain.facts[fact].thing] for rule in skill.rules for fact in rule.facts]
        unread = [f"it depends on {t.name}, which cannot be read: {t.blind}" for t in needed if t.blind]
        reasons.append(skill.fault or next(iter(unread), ""))
    return reasons


def needs_flawed(names: Sequence[str], flaw: str) -> Plan:
    """The first of `names` has the `flaw`; any others have it too."""
    first, *others = (f'"{name}"' for name in names)
    more = f" The same goes for {listed(others)}." if others else ""
    return refuse("seldom", f"The goal needs {first}, which is never planned: {_ended(flaw)}{more}")


def unreachable(domain: Domain, start: State, target: Target, things: Sequence[int]) -> Plan:
    """`things` are the one or two that were proved to be at fault; none if only the whole goal was."""
    names = [domain.things[thing].name for thing in things]
    wishes = [target.wish(domain, thing) for thing in things]
    if len(things) == 1:
        now = domain.facts[start[things[0]]].name
        why = _obstacle(domain, start, target, things[0])
        return refuse("unreachable", f'No skills take {names[0]} from "{now}" to {wishes[0]}.{why}')
    if things and all(thing in target.asked for thing in things):
        one, other = (target.asked[thing] for thing in things)
        return refuse("contradiction", f'"{one}" and "{other}" contradict each other: no plan leaves both.')
    if things:
        both = listed(f"{name} as {wish}" for name, wish in zip(names, wishes, strict=True))
        return refuse("unreachable", f"No skills leave {both} together.")
    return refuse("unreachable", f"No skills bring {differing(domain, start, target)} to the goal together.")


def _obstacle(domain: Domain, start: State, target: Target, thing: int) -> str:
    """A sentence on what now stops the skill that would set the thing right, if a rule does."""
    wanted = {fact for fact in domain.facts_of(thing) if target.accepted[fact]}
    stopped = [
        (facts, skill.name)
        for skill in domain.skills
        if wanted.intersection(skill.sets)
        for facts in simplest(domain, skill.rules)
        if domain.holds(start, facts)
    ]
    if not stopped:
        return ""
    # A rule on the thing itself is the likeliest dead end; other things can usually be moved.
    facts, name = min(stopped, key=lambda one: (one[0] != (start[thing],), len(one[0])))
    held = listed(f'"{domain.facts[fact].name}"' for fact in facts)
    return f' "{name}" cannot start with {held} holding.'


def differing(domain: Domain, start: State, target: Target) -> str:
    """The names of the things that are not yet as wanted."""
    return listed([domain.things[thing].name for thing in target.wrong(start)] or ["the scene"])


def _ended(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."
