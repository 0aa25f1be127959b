"""Learn the reader, the things and the effects together.

A reader trained on each skill's own result is rough, but good enough to show which facts exclude each other.
Those things then label whole episodes, the reader learns from these labels, and so on.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cefito_core.console import console
from cefito_core.learning.facts.arguments import Phrase, parse_names, result_name
from cefito_core.learning.facts.effects import count_effects, starts_elsewhere
from cefito_core.learning.facts.fitting import fit_reader, read_all
from cefito_core.learning.facts.grids import Grids
from cefito_core.learning.facts.labels import first_labels, follow, full_labels
from cefito_core.learning.facts.reader import Reader
from cefito_core.learning.facts.steps import Flags, Floats, Ints, Steps
from cefito_core.learning.facts.things import Part, group_facts, merge_equal_results
from cefito_core.learning.facts.toggles import Toggle, find_toggles

_SECOND_CHANCES = 3
_MISSED = 0.2
_BELIEVED = 0.9


@dataclass(frozen=True)
class Discovery:
    """results: [skills], each one's fact, or -1. logits: [frames, facts]. beliefs: `follow` of each part."""

    facts: list[Phrase]
    results: Ints
    parts: list[Part]
    logits: Floats
    beliefs: list[Floats]

    @cached_property
    def holds(self) -> Flags:
        """[frames, facts]: the reader and the steps of the episode together leave little doubt of it."""
        holds = np.zeros(self.logits.shape, bool)
        for part, belief in zip(self.parts, self.beliefs, strict=True):
            holds[:, part.all_facts] = belief[:, : len(part.all_facts)] > _BELIEVED
        return holds

    def keeping(self, things: Sequence[int]) -> Discovery:
        """Only these things, and only their facts."""
        parts = [self.parts[thing] for thing in things]
        used = sorted(fact for part in parts for fact in part.all_facts)
        new = {fact: number for number, fact in enumerate(used)}
        return Discovery(
            [self.facts[fact] for fact in used],
            np.array([new.get(fact, -1) for fact in self.results]),
            [
                replace(p, facts=[new[f] for f in p.facts], rest=None if p.rest is None else new[p.rest])
                for p in parts
            ],
            self.logits[:, used],
            [self.beliefs[thing] for thing in things],
        )


def discover(reader: Reader, grids: Grids, steps: Steps, updates: Sequence[int]) -> Discovery:
    """Train `reader` in one round for each of `updates`."""
    toggles = find_toggles(grids, steps)
    named, results = _results(steps.skills, {skill for toggle in toggles for skill in toggle.skills})
    toggled = [_toggled_part(toggle, number, len(named), steps) for number, toggle in enumerate(toggles)]
    base = named + [_unnamed(f"{part.name}, state {state}") for part in toggled for state in "AB"]
    bits = np.array([side for toggle in toggles for side in (~toggle.on, toggle.on)], np.float32)
    bits = bits.reshape(-1, len(steps.frames)).T

    labels, fresh = first_labels(steps, results, base), not reader.parts
    labels.holds[:, len(named) :], labels.weight[:, len(named) :], labels.may_appear[:, len(named) :] = (
        bits,
        0.3,
        True,
    )
    facts, parts = list(base), list(toggled)
    for number, count in enumerate(updates):
        console.print(f"Training the reader, round {number + 1} of {len(updates)}.")
        reader.set_facts(facts)
        fit_reader(reader, grids, steps, labels, count, fresh=fresh and not number)
        logits, left = read_all(reader, grids), len(updates) - 1 - number
        for _ in range(_SECOND_CHANCES if not number else 0):
            if not (lost := _lost(logits, steps, results)).any():
                break
            console.print(f"Training again for the results of {lost.sum()} skills.")
            fit_reader(
                reader,
                grids,
                steps,
                replace(labels, results=np.where(lost, results, -1), lost=True),
                count,
                fresh=False,
            )
            logits = read_all(reader, grids)
        if not left:
            break
        results = merge_equal_results(logits > 0, steps, results)
        parts = [
            Part.of(group, results, steps.skills) for group in group_facts(logits > 0, steps, results, facts)
        ]
        facts, logits, settled = list(base), logits[:, : len(base)], left == 1
        for part in parts:
            # "None of them" comes as late as it can, for it would excuse a reader that misses a fact.
            alone = len(part.facts) == 1 and (settled or steps.repeats(part.own))
            if alone or (settled and starts_elsewhere(part, logits, steps)):
                part.rest = len(facts)
                facts.append(_unnamed(_rest_name(part, facts)))
        logits = np.pad(logits, ((0, 0), (0, len(facts) - len(base))))
        parts += toggled
        for part in parts:
            count_effects(part, logits, steps)
        labels = full_labels(
            parts, [follow(part, logits, steps, settled=settled) for part in parts], len(facts), steps
        )
    for part in parts:
        count_effects(part, logits, steps)
    beliefs = [follow(part, logits, steps, settled=True) for part in parts]
    return Discovery(facts, results, parts, logits, beliefs).keeping(range(len(parts)))


def _lost(logits: Floats, steps: Steps, results: Ints) -> Flags:
    """[skills]: the reader misses the skill's result in many of its training steps."""
    among = np.flatnonzero((results[steps.skill] >= 0) & ~steps.failed & ~steps.validation)
    skill, fact = steps.skill[among], results[steps.skill[among]]
    appears = (logits[steps.before[among], fact] < 0) & (logits[steps.after[among], fact] > 0)
    missed, shown = (np.bincount(some, minlength=len(results)) for some in (skill[~appears], skill))
    return np.asarray(missed > 2 + _MISSED * shown)


def _results(skills: Sequence[str], toggling: set[int]) -> tuple[list[Phrase], Ints]:
    """One fact for each distinct result, named after its first skill, and each skill's fact."""
    keys = [None if number in toggling else result_name(skill) for number, skill in enumerate(skills)]
    distinct = list(dict.fromkeys(key for key in keys if key is not None))
    facts = [replace(phrase, name=skills[keys.index(phrase.name)]) for phrase in parse_names(distinct)]
    return facts, np.array([-1 if key is None else distinct.index(key) for key in keys])


def _toggled_part(toggle: Toggle, number: int, named: int, steps: Steps) -> Part:
    name = f"switch {number + 1} (toggled by {steps.skills[toggle.skills[0]]})"
    table = np.tile(np.arange(3), (len(steps.skills), 1))
    return Part(name, [named + 2 * number, named + 2 * number + 1], table, toggled=True)


def _rest_name(part: Part, facts: Sequence[Phrase]) -> str:
    return (
        f"not {facts[part.facts[0]].name}" if len(part.facts) == 1 else f"{part.name} where no skill puts it"
    )


def _unnamed(name: str) -> Phrase:
    return Phrase(name, name)
