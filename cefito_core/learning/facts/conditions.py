"""The candidates for preconditions, and the families of them that one rule can cover."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from cefito_core.learning.facts.arguments import Phrase, word_kinds
from cefito_core.learning.facts.steps import Flags, Ints

_MOST_PAIRS = 150_000
_MOST_ARGUMENTS = 3


@dataclass(frozen=True)
class Conditions:
    """Each is a skill with two literals that may hinder it. Literal f is fact f, literal `facts` + f its
    opposite, and the last literal always holds: it is the second one of a condition on one fact.

    skill, first, second: [conditions], sorted by skill.
    family: [ways, conditions]. One way to generalise in each row; equal numbers are one rule.
    kind: [families], equal for rules that are about equally likely beforehand.
    """

    skill: Ints
    first: Ints
    second: Ints
    family: Ints
    kind: Ints


def list_conditions(
    skills: Sequence[Phrase], facts: Sequence[Phrase], thing_of: Ints, changes: Flags, holds: Flags
) -> Conditions:
    """thing_of: [facts]. changes: [skills, things], what each skill changes. holds: [states, facts]."""
    together = holds.T.astype(np.float32) @ holds > 0
    words = {word: n for n, word in enumerate(sorted({w for p in (*skills, *facts) for w in p.arguments}))}
    of_skill, of_fact = _arguments(skills, words), _arguments(facts, words)
    count, touched = len(facts), changes[:, thing_of]
    related = touched | _share_a_word(of_skill, of_fact)
    # Of two facts, the opposite of one is the other.
    literals = np.concatenate([np.arange(count), count + np.flatnonzero(np.bincount(thing_of)[thing_of] > 2)])
    singles = [
        (np.full(len(literals), s), literals, np.full(len(literals), 2 * count)) for s in range(len(skills))
    ]
    pairs = list(
        _pairs(related, touched, _share_a_word(of_fact, of_fact), of_fact[:, 0] < 0, thing_of, together)
    )
    skill, first, second = (np.concatenate(column) for column in zip(*singles, *pairs, strict=True))
    order = np.argsort(skill, kind="stable")
    skill, first, second = skill[order], first[order], second[order]

    templates = {template: n for n, template in enumerate({p.template: 0 for p in (*skills, *facts)})}
    skill_form, fact_form = (np.array([templates[p.template] for p in part]) for part in (skills, facts))
    literal_form = np.concatenate([fact_form, fact_form + len(templates), [-1]])
    of_literal = np.vstack([of_fact, of_fact, np.full(of_fact.shape[1], -1)])
    used = np.hstack([of_skill[skill], of_literal[first], of_literal[second]])
    used = used[:, (used >= 0).any(axis=0)]
    equal = np.column_stack([skill, *((used == used[:, [n]]).argmax(axis=1) for n in range(used.shape[1]))])[
        :, 1:
    ]
    shape = _mix(skill_form[skill], literal_form[first], literal_form[second], *equal.T, *(used >= 0).T)
    kinds = word_kinds(skills)
    kind_of = np.array([*(kinds.get(word, -2) for word in words), -1])
    typed = _mix(shape, *kind_of[used].T)

    # A rule holds for all arguments, for all of a kind, with one or two of them fixed, for all skills that
    # change the same things, or for one skill and its facts alone.
    fixed = [places for size in (1, 2) for places in combinations(range(used.shape[1]), size)]
    fixed = fixed if len(skill) <= 2 * _MOST_PAIRS else fixed[: used.shape[1]]
    alike = np.unique(changes, axis=0, return_inverse=True)[1].ravel()
    ways = [
        shape,
        typed,
        *(_mix(typed, *used[:, places].T) for places in fixed),
        _mix(alike[skill], first, second),
    ]
    ways.append(np.arange(len(skill), dtype=np.uint64))
    near = np.column_stack([related, related, np.ones(len(skills), bool)])
    sort = (second < 2 * count) + 2 * (near[skill, first] & near[skill, second]) + 4 * (first >= count)
    return Conditions(skill, first, second, *_number_families(ways, sort))


def _pairs(
    related: Flags, touched: Flags, linked: Flags, plain: Flags, thing_of: Ints, together: Flags
) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Pairs of facts, such as "red is in the spinner and the lid is closed". The first is about the skill.

    Where these are too many, the first is one that the skill changes, and the second shares a word with it.
    """
    few = related.sum() * len(thing_of) <= _MOST_PAIRS
    # In a large world, pairs that were never seen together, such as two parts in one slot, are left out.
    possible = (thing_of[:, None] != thing_of) & (few | ((linked | plain) & together))
    for skill, firsts in enumerate(related if few else touched):
        allowed = firsts[:, None] & possible
        first, second = allowed.nonzero()
        yield np.full(len(first), skill), first, second


def _number_families(ways: Sequence[NDArray[np.uint64]], sort: Ints) -> tuple[Ints, Ints]:
    """A family with the same members as a wider one is left out, as -1."""
    marks = np.random.default_rng(0).random(len(sort))
    families, kinds, total, known = [], [], 0, np.zeros(0)
    for way, keys in enumerate(ways):
        _, member, family = np.unique(keys, return_index=True, return_inverse=True)
        content, sizes = np.bincount(family, marks), np.bincount(family)
        is_last = way == len(ways) - 1
        new = is_last | (~np.isin(content, known) & (sizes > 1))
        families.append(np.where(new, total + new.cumsum() - 1, -1)[family])
        width = 2 if is_last else 0 if way < 2 else 1
        kinds.append(8 * width + sort[member[new]])
        total, known = total + int(new.sum()), np.concatenate([known, content[new]])
    return np.array([family for family in families if family.max() >= 0]), np.concatenate(kinds)


def _arguments(phrases: Sequence[Phrase], words: dict[str, int]) -> Ints:
    """[phrases, most arguments], padded with -1."""
    rows = ([words[word] for word in phrase.arguments] + [-1] * _MOST_ARGUMENTS for phrase in phrases)
    return np.array([row[:_MOST_ARGUMENTS] for row in rows])


def _share_a_word(first: Ints, second: Ints) -> Flags:
    same = (first[:, None, :, None] == second[None, :, None, :]) & (first >= 0)[:, None, :, None]
    return np.asarray(same.any(axis=(2, 3)))


def _mix(*columns: NDArray[np.generic]) -> NDArray[np.uint64]:
    """One hash for each row of these columns."""
    key = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        key = (
            (key ^ (key >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
            + column.astype(np.uint64)
            + np.uint64(7)
        )
    return key
