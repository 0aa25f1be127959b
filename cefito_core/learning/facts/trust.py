"""How far each thing and each skill can be trusted, measured on the validation episodes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import log_softmax

from cefito_core.domain.ground import Thing
from cefito_core.learning.facts.arguments import Phrase
from cefito_core.learning.facts.discovery import Discovery
from cefito_core.learning.facts.grids import Grids
from cefito_core.learning.facts.replay import Replay
from cefito_core.learning.facts.steps import Floats, Steps

FEWEST_EXAMPLES = 5
_TEMPERATURES = (1.0, 1.25, 1.5, 2.0, 3.0, 5.0)
_FAINTEST = (-7.0, -1.0)


def judge_things(found: Discovery, steps: Steps, played: Replay) -> list[Thing]:
    """A thing is blind where its changes are missed, or where it seems to change by itself."""
    checked, things = steps.validation & played.counted, []
    fleeting = [
        (played.values[steps.before, number] < len(part.facts)).mean() < 0.02
        for number, part in enumerate(found.parts)
    ]
    for number, part in enumerate(found.parts):
        acts, right = played.changes[steps.skill, number], played.right[:, number]
        blind = ""
        for among, least, what in ((acts, 0.7, "changed"), (~acts, 0.85, "stayed")):
            count, good = int((checked & among).sum()), int((checked & among & right).sum())
            if count - good > 1 and good < least * count:
                blind = f"it {what} as predicted in only {good} of {count} validation steps"
        shown = acts & played.counted
        if not (checked & acts).any() and shown.sum() >= FEWEST_EXAMPLES and right[shown].mean() < 0.7:
            blind = "its changes are not recognised even in the training episodes"
        # One such thing may be a task's last step. Most of them cannot be.
        if fleeting[number] and 2 * sum(fleeting) > len(fleeting):
            blind = "no step starts with it done, so the reader may see only where the arm stopped"
        # A misread frame spoils the step before it and the step after it.
        wrong = (checked & ~right).sum() / 2 + 0.25 / len(found.parts)
        things.append(
            Thing(name=part.name, reliability=round(1 - wrong / (checked.sum() + 1), 4), blind=blind)
        )
    return things


def invisible_things(found: Discovery, things: Sequence[Thing], grids: Grids, steps: Steps) -> set[int]:
    """Blind things whose skills, such as `wait`, change the picture least, and nowhere steadily."""
    change = {}
    for skill in np.flatnonzero(steps.examples >= FEWEST_EXAMPLES):
        some = np.flatnonzero((steps.skill == skill) & ~steps.failed)[:100]
        change[int(skill)] = grids.change(steps, some).flatten(1)
    seen = [
        change[s]
        for part, t in zip(found.parts, things, strict=True)
        if not t.blind
        for s in part.own
        if s in change
    ]
    if not seen:
        return set()
    usual = torch.stack([cells.median(dim=0).values for cells in seen]).median(dim=0).values
    faintest = min(float(cells.mean()) for cells in seen)
    quiet = {
        s
        for s, cells in change.items()
        if cells.mean() < faintest and (cells.median(dim=0).values <= 3 * usual).all()
    }
    return {
        n for n, part in enumerate(found.parts) if things[n].blind and part.own and quiet.issuperset(part.own)
    }


def judge_skills(phrases: Sequence[Phrase], steps: Steps, played: Replay) -> list[tuple[float, str]]:
    """Each skill's reliability, and its fault if it has one."""
    examples, support = steps.examples, _support(phrases, steps)
    judged = []
    for skill, changes in enumerate(played.changes):
        own = (steps.skill == skill) & played.counted
        right, checked = np.asarray(played.right[:, changes].all(axis=1)), own & steps.validation
        fault = ""
        if support[skill] < FEWEST_EXAMPLES:
            fault = f"it was demonstrated only {examples[skill]} time{'s' * int(examples[skill] != 1)}"
        elif not changes.any():
            fault = "it changes nothing that the camera shows"
        elif 2 * right[own].sum() < own.sum() or (
            checked.sum() > 2 and 2 * right[checked].sum() < checked.sum()
        ):
            fault = "its result was not recognised in most of its steps"
        # Misreadings hit all skills alike, and count with the things. What is left is this skill's own doing.
        missed = (own & ~played.explained).sum() - own.sum() * (~played.explained[played.counted]).mean()
        # After n examples, a precondition that none of them showed still holds in about 1/n of the states.
        risk = max(0.0, missed - 1) / (own.sum() + 1) + 0.4 / (support[skill] + 1)
        judged.append((round(max(0.0, 1 - risk), 4), fault))
    return judged


def fit_temperature(found: Discovery, steps: Steps) -> float:
    frames = steps.frames_in(steps.validation)

    def error(temperature: float) -> float:
        shares = (
            log_softmax(found.logits[frames][:, p.all_facts] / temperature, axis=1) for p in found.parts
        )
        pairs = zip(shares, found.beliefs, strict=True)
        return -sum(float(share[belief[frames, : share.shape[1]] > 0.5].sum()) for share, belief in pairs)

    return min(_TEMPERATURES, key=error)


def faintest_logits(found: Discovery) -> Floats:
    """[facts]: well under the logits of nearly all frames in which the fact holds."""
    faintest = np.full(len(found.facts), _FAINTEST[1], np.float32)
    for fact in np.flatnonzero(found.holds.any(axis=0)):
        faintest[fact] = np.quantile(found.logits[found.holds[:, fact], fact], 0.03) - 2
    return faintest.clip(*_FAINTEST)


def _support(phrases: Sequence[Phrase], steps: Steps) -> list[int]:
    """A skill's examples, or those of its rarest argument in its template, which the reader shares."""
    examples = steps.examples
    shared: Counter[tuple[str, int, str]] = Counter()
    for phrase, count in zip(phrases, examples, strict=True):
        shared.update({(phrase.template, *argument): count for argument in enumerate(phrase.arguments)})
    return [
        int(
            min(
                (shared[(phrase.template, *argument)] for argument in enumerate(phrase.arguments)),
                default=count,
            )
        )
        for phrase, count in zip(phrases, examples, strict=True)
    ]
