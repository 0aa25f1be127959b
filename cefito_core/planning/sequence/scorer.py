"""The sequence model's networks as typed calls. `learning/sequence/graphs.py` defines what they compute."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cefito_core.planning.graphs import Graphs

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
OnDevice = Any  # a graph's output that is only ever passed to another call


class Cache(NamedTuple):
    """The keys and values of a batch of prefixes, one token to a row.

    inherited: the tokens of their parents. added: those of their last step.
    rows: [prefixes, tokens], where each prefix's tokens lie in `inherited` followed by `added`.
    misses: [prefixes, size], predicted state less goal, scaled so that its squared length is the energy
    up to a constant. Bundles of format 1 do not give it.
    """

    inherited: OnDevice
    added: OnDevice
    rows: Ints
    misses: OnDevice = None


class Ranked(NamedTuple):
    """The best children of one call, best first, as numbers in the batch, and their energies."""

    children: Ints
    energies: Floats


class Scorer:
    """The predictor and the proposal, for one `start` and `goal`, each [1, latent].

    proposal_width: the size of the proposal's hidden state; 0 without a proposal.
    """

    def __init__(self, graphs: Graphs, start: Floats, goal: Floats, skills: int, proposal_width: int) -> None:
        self._graphs, self._start, self._goal = graphs, start, goal
        self._stop, self._proposal_width = skills, proposal_width
        self._target: OnDevice = None

    def predict_empty(self) -> tuple[Floats, Cache]:
        """The empty plan's energy [1], and its cache. Call this before `predict`."""
        energy, token, self._target = self._graphs.run("predictor_start", self._start, self._goal)
        return energy, Cache(token, token, np.zeros((1, 1), np.int64))

    def predict(
        self, cache: Cache, parents: Ints, skills: Ints, cost: Floats, energy_weight: float
    ) -> tuple[Ranked, Cache]:
        """Add each of `skills` [p, siblings] to its row of `parents` [p], and run the predictor.

        The p·siblings children are ranked by `energy_weight`·energy + `cost`. Those that `cost` is
        too short to cover are padding, and are left out of both results.
        """
        (_, siblings), past, count = skills.shape, cache.rows.shape[1], len(cost)
        if self._graphs.fixed_shapes:
            distinct, skill_index = skills.ravel(), np.arange(skills.size)
        else:
            distinct, skill_index = np.unique(skills, return_inverse=True)
        padded_cost = np.full(skills.size, np.inf, np.float32)
        padded_cost[:count] = cost
        best, energies, inherited, added, *misses = self._graphs.run(
            "predictor",
            cache.inherited,
            cache.added,
            cache.rows[parents],
            distinct,
            skill_index.reshape(skills.shape),
            np.array([past // 2]),
            visibility(past, siblings),
            self._target,
            padded_cost,
            np.array([energy_weight], np.float32),
        )
        rows = _child_rows(len(parents), siblings, past)[:count]
        return Ranked(best[best < count], energies[best < count]), Cache(inherited, added, rows, *misses)

    def propose_first(self) -> tuple[Floats, OnDevice]:
        """`propose` for the empty plan. The stop symbol also begins a plan."""
        blank = np.zeros((1, self._proposal_width), np.float32)
        return self.propose(blank, np.zeros(1, np.int64), np.array([self._stop]))

    def propose(self, hidden: OnDevice, parents: Ints, skills: Ints) -> tuple[Floats, OnDevice]:
        """Add `skills` [n] to rows `parents` [n] of `hidden`.

        Returns -log q of each next skill and, last, of stopping, [n, skills + 1], and the new hidden states.
        """
        if not self._proposal_width:
            return np.broadcast_to(np.float32(0), (len(parents), self._stop + 1)), None
        cost, hidden = self._graphs.run("proposal", self._start, self._goal, hidden, parents, skills)
        return cost, hidden


@functools.lru_cache(maxsize=64)
def _child_rows(parents: int, siblings: int, past: int) -> Ints:
    child = np.arange(parents * siblings)[:, None]
    return np.hstack([child // siblings * past + np.arange(past), parents * past + 2 * child + (0, 1)])


@functools.lru_cache(maxsize=256)
def visibility(past: int, siblings: int) -> Floats:
    """The attention bias [siblings, 2, past + 2·siblings] for their (skill, mask) token pairs.

    Each token sees the parent's tokens and, causally, its own pair; never a sibling's.
    """
    own = np.kron(np.eye(siblings), np.tril(np.ones((2, 2))))
    seen = np.hstack([np.ones((2 * siblings, past)), own])
    return np.where(seen, 0, -1e4).astype(np.float32).reshape(siblings, 2, -1)
