"""Labels for the reader, from `steps.csv` alone.

At first only a skill's own result is known, around its step. Once the things and the effects are known,
every step tells about every frame of its episode.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cefito_core.learning.facts.arguments import Phrase, words_of
from cefito_core.learning.facts.fitting import Labels
from cefito_core.learning.facts.steps import Flags, Floats, Ints, Steps
from cefito_core.learning.facts.things import Part

_FADING = (0.6, 0.4, 0.25)  # the weight of a result one, two and three steps later
_SURPRISE = 0.01  # that a step does something else than its skill says
# Nats from one frame. At first the steps overrule the reader; once it is good, it overrules a wrong label.
_EARLY_EVIDENCE, _LATE_EVIDENCE = 4.0, 7.0
_SURE = 0.9


def first_labels(steps: Steps, results: Ints, facts: Sequence[Phrase]) -> Labels:
    """A result does not hold before its step and holds after it, and probably for a few steps more.

    Without the later frames a fact would come to mean "was just put there".
    """
    holds, weight = (np.zeros((len(steps.frames), len(facts)), np.float32) for _ in range(2))
    result, rivals = np.where(steps.failed, -1, results[steps.skill]), _may_clear(facts)
    for step in np.flatnonzero(result >= 0):
        fact = result[step]
        for value, direction, frames in ((0, -1, steps.before), (1, 1, steps.after)):
            for lag, trust in enumerate((1.0, *_FADING)):
                other = step + direction * lag
                if not 0 <= other < len(steps) or steps.place[other] != steps.place[step] + direction * lag:
                    break
                if lag and result[other] >= 0 and rivals[fact, result[other]]:
                    break
                if trust > weight[frames[other], fact]:
                    holds[frames[other], fact], weight[frames[other], fact] = value, trust
    return Labels(holds, weight, results[:, None] == np.arange(len(facts)), results)


def follow(part: Part, logits: Floats, steps: Steps, *, settled: bool) -> Floats:
    """[frames, values]: the probability of each value, given the reader and all steps of the episode.

    settled: it has been decided whether "none of them" occurs. Until then any episode may start so.
    """
    count = len(part.facts) + 1
    rest = logits[:, part.rest] if part.rest is not None else np.zeros(len(logits))
    scores = np.column_stack([logits[:, part.facts], rest])
    possible = np.append(np.ones(count - 1), part.rest is not None)
    start = possible if settled or part.toggled else np.append(np.ones(count - 1), max(possible[-1], 0.1))
    scores = np.where(start > 0, scores, -np.inf)
    most = _LATE_EVIDENCE if settled else _EARLY_EVIDENCE
    evidence = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -most))
    jump = _SURPRISE * possible / possible.sum()
    moves = np.eye(count)[np.vstack([part.table, np.arange(count)])]
    for skill in part.own:
        moves[skill, part.table[skill, 0], part.table[skill, 0]] = 0.05  # its result seldom holds already
    moves, move_of = moves + jump, np.where(steps.failed, -1, steps.skill)

    # Forward and backward through all episodes at once. Between two steps, the scene may be disturbed.
    rounds = [np.flatnonzero(steps.place == place) for place in range(steps.place.max() + 1)]
    is_new = (steps.place == 0) | (steps.before != np.roll(steps.after, 1))
    seen_before, seen_after = np.where(is_new[:, None], evidence[steps.before], 1), evidence[steps.after]
    early, late = np.empty((2, len(steps), count))
    for place, now in enumerate(rounds):
        early[now] = _shares(
            seen_before[now] * (late[now - 1] + is_new[now, None] * jump if place else start)
        )
        late[now] = _shares(np.einsum("ni,nij->nj", early[now], moves[move_of[now]]) * seen_after[now])
    ahead = np.ones((len(steps), count))
    for place, now in reversed(list(enumerate(rounds))):
        back = _shares(np.einsum("nij,nj->ni", moves[move_of[now]], ahead[now] * seen_after[now]))
        early[now], late[now] = _shares(early[now] * back), _shares(late[now] * ahead[now])
        if place:
            back = back * seen_before[now]
            ahead[now - 1] = back + is_new[now, None] * (back @ jump)[:, None]
    belief = np.empty((len(logits), count), np.float32)
    belief[steps.before], belief[steps.after] = early, late
    return belief


def full_labels(parts: Sequence[Part], beliefs: Sequence[Floats], facts: int, steps: Steps) -> Labels:
    """Label each thing wherever `follow` is sure of it."""
    holds, weight = (np.zeros((len(beliefs[0]), facts), np.float32) for _ in range(2))
    may_appear = np.zeros((len(parts[0].table), facts), bool)
    for part, belief in zip(parts, beliefs, strict=True):
        columns = np.array(part.all_facts)
        known = belief[:, : len(columns)]
        holds[:, columns] = known > 0.5
        weight[:, columns] = known.max(axis=1, keepdims=True) > _SURE
        if part.rest is None:
            # That the reader sees none of the facts counts only where a later step bears it out.
            earlier = steps.frames_before(part.own)
            weight[np.ix_(earlier[belief[earlier, -1] > _SURE], columns)] = 1
            if len(columns) == 1:  # with no rival to hold it back, it would spread over the other episodes
                episode = np.cumsum(steps.place == 0)
                shown = np.isin(episode, episode[np.isin(steps.skill, part.own)])
                weight[np.ix_(np.setdiff1d(np.arange(len(weight)), steps.frames_in(shown)), columns)] = 0
        # A fact that holds in few frames would otherwise be cheapest to overlook.
        rarity = np.clip(((1 - known.mean(axis=0)) / (known.mean(axis=0) + 1e-3)) ** 0.5, 1, 6)
        weight[:, columns] *= np.where(known > 0.5, rarity, 1)
        skills, values = ((part.table != np.arange(belief.shape[1])) & (part.table < len(columns))).nonzero()
        may_appear[skills, columns[part.table[skills, values]]] = True
    return Labels(holds, weight, may_appear)


def _may_clear(facts: Sequence[Phrase]) -> Flags:
    """[facts, facts]: by their names, the two may be about the same thing."""
    words = [set(words_of(fact.name)[1:]) for fact in facts]
    counts = Counter(word for own in words for word in own)
    about = [
        {fact.subject} if fact.arguments else {word for word in own if 2 * counts[word] <= len(facts) + 2}
        for fact, own in zip(facts, words, strict=True)
    ]
    related = np.array([[bool(first & second) for second in about] for first in about], bool)
    return related.reshape(len(facts), len(facts)) | np.eye(len(facts), dtype=bool)


def _shares(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
