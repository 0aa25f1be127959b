"""The tree of action prefixes for one request. Children reuse their parent's keys and values.

A plan's score is  β·energy - log q(actions, stop) + λ·steps - log p(task).  No term is negative and
all but the energy only grow along a prefix, so a prefix's cost bounds every plan that starts with it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cefito_core.planning.graphs import BEST_K, Graphs

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Query:
    """One search, in action and task numbers.

    start, goal: [1, latent]. allowed: [tasks, actions]. task_cost: [tasks], -log p.
    proposal_width: the size of the proposal's hidden state; 0 without a proposal.
    preferred: a plan whose score is lowered by `preference`, so that near-equal plans do not flip.
    poll: called before each batch; it raises to end the search.
    """

    start: Floats
    goal: Floats
    allowed: NDArray[np.bool_]
    task_cost: Floats
    shortest: int
    longest: int
    energy_weight: float
    length_penalty: float
    proposal_width: int
    preferred: tuple[int, ...] | None = None
    preference: float = 0.0
    poll: Callable[[], None] = lambda: None


class Scored(NamedTuple):
    """A complete plan. `surprise` is the largest -log q among its steps and its stop."""

    score: float
    actions: tuple[int, ...]
    task: int
    energy: float
    surprise: float


@dataclass(frozen=True)
class Prefixes:
    """n prefixes of t steps. `hidden`, `older` and `newer` stay on the device."""

    actions: Ints  # [n, t]
    cost: Floats  # [n], the proposal's and the length's
    surprise: Floats  # [n]
    task_cost: Floats  # [n, tasks], infinite where the task lacks one of the actions
    next_cost: Floats  # [n, actions + 1], -log q of each next action and, last, of stopping
    hidden: Any
    older: Any
    newer: Any
    rows: Ints  # [n, 2t + 1], where each token's keys and values lie in `older` followed by `newer`


class Tree:
    """Grows prefixes, and keeps in `leaders` the best complete plans that it has met."""

    def __init__(self, graphs: Graphs, query: Query) -> None:
        self.query = query
        self.leaders: list[Scored] = []
        self.fixed_shapes = graphs.fixed_shapes
        self._graphs = graphs
        self._barred = np.where(query.allowed, 0, np.inf).astype(np.float32)
        self._stop = query.allowed.shape[1]  # also the proposal's first input
        self._target: Any = None

    @property
    def best_score(self) -> float:
        return self.leaders[0].score if self.leaders else np.inf

    def root(self) -> Prefixes:
        """The empty prefix."""
        query, zero = self.query, np.zeros(1, np.float32)
        query.poll()
        energy, cache, self._target = self._graphs.run("predictor_start", query.start, query.goal)
        blank = np.zeros((1, query.proposal_width), np.float32)
        next_cost, hidden = self._propose(blank, np.zeros(1, np.int64), np.array([self._stop]))
        actions, rows = np.zeros((1, 0), np.int64), np.zeros((1, 1), np.int64)
        root = Prefixes(actions, zero, zero, query.task_cost[None], next_cost, hidden, cache, cache, rows)
        self._offer(root, self._final_cost(root), np.zeros(1, np.int64), energy)
        return root

    def bounds(self, prefixes: Prefixes) -> Floats:
        """[n, actions]: no plan that starts with prefix and action scores lower."""
        task_cost = (prefixes.task_cost[:, :, None] + self._barred).min(axis=1)
        bounds: Floats = prefixes.next_cost[:, :-1] + task_cost
        bounds += prefixes.cost[:, None] + self.query.length_penalty
        preferred, depth = self.query.preferred, prefixes.actions.shape[1]
        if preferred and depth < len(preferred):
            on_the_way = (prefixes.actions == preferred[:depth]).all(axis=1)
            bounds[on_the_way, preferred[depth]] -= self.query.preference
        return bounds

    def grow(self, prefixes: Prefixes, parents: Ints, actions: Ints, pad_to: int) -> Prefixes:
        """Score the children that `actions` [p, a] make of `parents` [p], and return them, [p·a].

        Where shapes must be fixed, the last parent is repeated up to `pad_to` and never offered.
        """
        query, real, fan = self.query, actions.size, actions.shape[1]
        query.poll()
        if self.fixed_shapes:
            padded = np.minimum(np.arange(pad_to), len(parents) - 1)
            parents, actions = parents[padded], actions[padded]
            distinct, picks = actions.ravel(), np.arange(actions.size)
        else:
            distinct, picks = np.unique(actions, return_inverse=True)
        origin, added = np.repeat(parents, fan), actions.ravel()
        next_cost, hidden = self._propose(prefixes.hidden, origin, added)
        origin, added = origin[:real], added[:real]
        step_cost, past = prefixes.next_cost[origin, added], prefixes.rows.shape[1]
        child = np.arange(real)[:, None]
        children = Prefixes(
            actions=np.column_stack([prefixes.actions[origin], added]),
            cost=prefixes.cost[origin] + step_cost + np.float32(query.length_penalty),
            surprise=np.maximum(prefixes.surprise[origin], step_cost),
            task_cost=prefixes.task_cost[origin] + self._barred.T[added],
            next_cost=next_cost[:real],
            hidden=hidden,
            older=None,
            newer=None,
            rows=np.hstack([child // fan * past + np.arange(past), len(parents) * past + 2 * child + (0, 1)]),
        )
        cost = np.full(actions.size, np.inf, np.float32)
        cost[:real] = self._final_cost(children)
        best, energy, older, newer = self._graphs.run(
            "predictor",
            prefixes.older,
            prefixes.newer,
            prefixes.rows[parents],
            distinct,
            picks.reshape(actions.shape),
            np.array([past // 2]),
            visibility(past, fan),
            self._target,
            cost,
            np.array([query.energy_weight], np.float32),
        )
        self._offer(children, cost, best[best < real], energy[best < real])
        return Prefixes(**(vars(children) | {"older": older, "newer": newer}))

    def _propose(self, hidden: Any, parents: Ints, actions: Ints) -> tuple[Floats, Any]:
        if not self.query.proposal_width:
            return np.broadcast_to(np.float32(0), (len(parents), self._stop + 1)), None
        cost, hidden = self._graphs.run(
            "proposal", self.query.start, self.query.goal, hidden, parents, actions
        )
        return cost, hidden

    def _final_cost(self, prefixes: Prefixes) -> Floats:
        """[n]: all of the score but the energy, if the plan ends here."""
        depth, preferred = prefixes.actions.shape[1], self.query.preferred
        cost: Floats = prefixes.cost + prefixes.next_cost[:, -1] + prefixes.task_cost.min(axis=1)
        if depth < self.query.shortest:
            return np.full_like(cost, np.inf)
        if preferred is not None and len(preferred) == depth:
            cost[(prefixes.actions == preferred).all(axis=1)] -= self.query.preference
        return cost

    def _offer(self, prefixes: Prefixes, cost: Floats, chosen: Ints, energies: Floats) -> None:
        plans = {plan.actions: plan for plan in self.leaders}  # two tasks can reach the same plan
        to_beat = self.leaders[-1].score if len(self.leaders) == BEST_K else np.inf
        for index, energy in zip(chosen.tolist(), energies.tolist(), strict=True):
            score = float(cost[index]) + self.query.energy_weight * energy
            if score < to_beat:
                actions = tuple(prefixes.actions[index].tolist())
                surprise = float(max(prefixes.surprise[index], prefixes.next_cost[index, -1]))
                plans[actions] = Scored(
                    score, actions, int(prefixes.task_cost[index].argmin()), energy, surprise
                )
        self.leaders = sorted(plans.values())[:BEST_K]


@functools.lru_cache(maxsize=256)
def visibility(past: int, fan: int) -> Floats:
    """The attention bias [fan, 2, past + 2·fan] for sibling (action, mask) token pairs.

    Each token sees the parent's tokens and, causally, its own pair; never a sibling's.
    """
    own = np.kron(np.eye(fan), np.tril(np.ones((2, 2))))
    seen = np.hstack([np.ones((2 * fan, past)), own])
    return np.where(seen, 0, -1e4).astype(np.float32).reshape(fan, 2, -1)
