"""The last step of an exhaustive search, for only the children that are likely to win.

The last step is nine tenths of the work. A skill moves similar states in similar ways, so once a sample
of its children is scored, a kernel regression can guess where the others end. The most promising are
scored, and the guess improves. Every score is exact, but the best plan can be missed.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from cefito_core.planning.sequence.scorer import Floats, Ints
from cefito_core.planning.sequence.tree import Prefixes, Tree

_SAMPLE = 24  # children of each skill in the first sample, unless there are fewer prefixes
# The budget of children to score. Learning the skills takes the same sample however many prefixes there are.
_SHARE = 0.2  # of the sampled prefixes' children,
_FEWEST_CHILDREN = 2.2  # or this many for each of them, the sample's own included,
_FURTHER_SHARE = 0.08  # and of the other prefixes' children
_ROUNDS = 4  # of guessing, after the first sample
_FEWEST_PREFIXES = 64
_FEWEST_SKILLS = 8
_SAME_STEP = 0.3  # how alike two prefixes are for each step that they share
_RIDGE = 0.3


def can_screen(prefixes: Prefixes, skills: Ints) -> bool:
    """Whether there is enough to learn from, and enough to leave out."""
    enough = len(prefixes.actions) >= max(_FEWEST_PREFIXES, 4 * len(skills)) and len(skills) >= _FEWEST_SKILLS
    return enough and prefixes.cache.misses is not None


def screen_last_step(tree: Tree, prefixes: Prefixes, skills: Ints) -> None:
    """Offer `tree` the promising among the children that `skills` make of `prefixes`."""
    before, cost = prefixes.cache.misses.numpy(), tree.bounds(prefixes)[:, skills]
    kernel, scored = _likeness(before, prefixes.actions), np.zeros(cost.shape, bool)
    after = np.zeros((len(skills), *before.shape), np.float32)
    steps = np.broadcast_to(prefixes.actions[:, None], (*cost.shape, prefixes.actions.shape[1]))
    contents = np.sort(np.dstack([steps, np.broadcast_to(skills, cost.shape)]))

    def score(parents: Ints, columns: Ints) -> None:
        children = tree.grow(prefixes, parents, skills[columns, None], len(parents))
        after[columns, parents], scored[parents, columns] = children.cache.misses.numpy(), True

    sample = np.sort(np.random.default_rng(0).permutation(len(before))[: _SAMPLE * len(skills)])
    # Along diagonals, so that each skill follows every other about equally often.
    score(sample, (sample + sample // len(skills)) % len(skills))
    budget = len(sample) * max(_SHARE * len(skills), _FEWEST_CHILDREN)
    budget += (len(before) - len(sample)) * _FURTHER_SHARE * len(skills)
    for left in range(_ROUNDS, 0, -1):
        guess = tree.query.energy_weight * _guess_energy(before, after, scored, kernel) + cost
        # Steps often commute, so another order of a good plan is good more often than the guess says.
        for plan in tree.leaders:
            if len(plan.actions) == contents.shape[2]:
                guess[(contents == sorted(plan.actions)).all(axis=2)] = -np.inf
        guess[scored] = np.inf
        count = int(budget - scored.sum()) // left
        score(*np.divmod(np.sort(np.argpartition(guess.ravel(), count)[:count]), len(skills)))


def _likeness(states: Floats, steps: Ints) -> Floats:
    """A kernel [prefixes, prefixes]: constant, linear and Gaussian in their states, and by shared steps."""
    centred = states - states.mean(axis=0)
    products = centred @ centred.T
    products /= products.diagonal().mean() + 1e-12
    distances = products.diagonal()[:, None] + products.diagonal() - 2 * products
    shared = (steps[:, None] == steps).sum(axis=2)
    return np.asarray(3 + products + np.exp(-distances) + _SAME_STEP * shared, np.float32)


def _guess_energy(before: Floats, after: Floats, scored: NDArray[np.bool_], kernel: Floats) -> Floats:
    """[prefixes, skills], up to a constant. `after` [skills, prefixes, size] is known where `scored`."""
    samples = [np.flatnonzero(column) for column in scored.T]
    # How much of a prefix's own state shows in its children: little, unless every length was trained.
    centred = [before[rows] - before[rows].mean(axis=0) for rows in samples]
    carried = sum(np.vdot(x, ends[rows]) for x, ends, rows in zip(centred, after, samples, strict=True))
    kept = before * (carried / (sum(np.vdot(x, x) for x in centred) + 1e-12))
    energies = []
    for ends, rows in zip(after, samples, strict=True):
        moves = ends[rows] - kept[rows]
        usual = moves.mean(axis=0)
        inverse = np.linalg.inv(kernel[np.ix_(rows, rows)] + _RIDGE * np.eye(len(rows), dtype=np.float32))
        guessed = kernel[:, rows] @ inverse @ (moves - usual)
        guessed += kept
        guessed += usual
        energies.append(np.einsum("ps,ps->p", guessed, guessed))
    return np.stack(energies, axis=1)
