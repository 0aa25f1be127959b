"""The tree of action prefixes for one request. Children reuse their parent's keys and values.

A plan's score is  β·energy - log q(actions, stop) + λ·steps - log p(task).  No term is negative and
all but the energy only grow along a prefix, so a prefix's cost bounds every plan that starts with it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cefito_core.planning.graphs import BEST_K, Graphs
from cefito_core.planning.sequence.scorer import Cache, Floats, Ints, OnDevice, Ranked, Scorer


@dataclass(frozen=True)
class Query:
    """One search, in action and task numbers.

    start, goal: [1, latent]. allowed: [tasks, actions]. task_cost: [tasks], -log p.
    proposal_width: the size of the proposal's hidden state; 0 without a proposal.
    preferred: a plan whose score is lowered by `preference`, so that near-equal plans do not flip.
    poll: called before each batch; it raises to end the search.
    step_cost: [longest, actions], never negative: added for each action at each step.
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
    step_cost: Floats | None = None


class Scored(NamedTuple):
    """A complete plan. `surprise` is the largest -log q among its steps and its stop."""

    score: float
    actions: tuple[int, ...]
    task: int
    energy: float
    surprise: float


@dataclass(frozen=True)
class Prefixes:
    """n prefixes of t steps."""

    actions: Ints  # [n, t]
    cost: Floats  # [n], the proposal's and the length's
    surprise: Floats  # [n]
    task_cost: Floats  # [n, tasks], infinite where the task lacks one of the actions
    next_cost: Floats  # [n, actions + 1], -log q of each next action and, last, of stopping
    hidden: OnDevice  # the proposal's state
    cache: Cache  # the predictor's


class Tree:
    """Grows prefixes, and keeps in `leaders` the best complete plans that it has met."""

    def __init__(self, graphs: Graphs, query: Query) -> None:
        self.query = query
        self.leaders: list[Scored] = []
        self.device, self.fixed_shapes = graphs.device, graphs.fixed_shapes
        skills = query.allowed.shape[1]
        self._scorer = Scorer(graphs, query.start, query.goal, skills, query.proposal_width)
        self._barred = np.where(query.allowed, 0, np.inf).astype(np.float32)
        self._step_cost = np.full((query.longest, skills), query.length_penalty, np.float32)
        if query.step_cost is not None:
            self._step_cost += query.step_cost[: query.longest]

    @property
    def best_score(self) -> float:
        return self.leaders[0].score if self.leaders else np.inf

    def root(self) -> Prefixes:
        """The empty prefix."""
        query, zero = self.query, np.zeros(1, np.float32)
        query.poll()
        energy, cache = self._scorer.predict_empty()
        next_cost, hidden = self._scorer.propose_first()
        root = Prefixes(
            np.zeros((1, 0), np.int64), zero, zero, query.task_cost[None], next_cost, hidden, cache
        )
        self._offer(root, self._final_cost(root), Ranked(np.zeros(1, np.int64), energy))
        return root

    def bounds(self, prefixes: Prefixes) -> Floats:
        """[n, actions]: no plan that starts with prefix and action scores lower."""
        task_cost = (prefixes.task_cost[:, :, None] + self._barred).min(axis=1)
        bounds: Floats = prefixes.next_cost[:, :-1] + task_cost
        preferred, depth = self.query.preferred, prefixes.actions.shape[1]
        bounds += prefixes.cost[:, None] + self._step_cost[depth]
        if preferred and depth < len(preferred):
            on_the_way = (prefixes.actions == preferred[:depth]).all(axis=1)
            bounds[on_the_way, preferred[depth]] -= self.query.preference
        return bounds

    def grow(self, prefixes: Prefixes, parents: Ints, actions: Ints, pad_to: int) -> Prefixes:
        """Score the children that `actions` [p, siblings] make of `parents` [p], and return them.

        Where shapes must be fixed, the last parent is repeated up to `pad_to` and never offered.
        """
        self.query.poll()
        count, depth = actions.size, prefixes.actions.shape[1]
        if self.fixed_shapes:
            padded = np.minimum(np.arange(pad_to), len(parents) - 1)
            parents, actions = parents[padded], actions[padded]
        origin, added = np.repeat(parents, actions.shape[1]), actions.ravel()
        next_cost, hidden = self._scorer.propose(prefixes.hidden, origin, added)
        origin, added = origin[:count], added[:count]
        surprise = prefixes.next_cost[origin, added]
        children = Prefixes(
            actions=np.column_stack([prefixes.actions[origin], added]),
            cost=prefixes.cost[origin] + surprise + self._step_cost[depth, added],
            surprise=np.maximum(prefixes.surprise[origin], surprise),
            task_cost=prefixes.task_cost[origin] + self._barred.T[added],
            next_cost=next_cost[:count],
            hidden=hidden,
            cache=prefixes.cache,
        )
        cost = self._final_cost(children)
        ranked, cache = self._scorer.predict(prefixes.cache, parents, actions, cost, self.query.energy_weight)
        self._offer(children, cost, ranked)
        return replace(children, cache=cache)

    def _final_cost(self, prefixes: Prefixes) -> Floats:
        """[n]: all of the score but the energy, if the plan ends here."""
        depth, preferred = prefixes.actions.shape[1], self.query.preferred
        cost: Floats = prefixes.cost + prefixes.next_cost[:, -1] + prefixes.task_cost.min(axis=1)
        if depth < self.query.shortest:
            return np.full_like(cost, np.inf)
        if preferred is not None and len(preferred) == depth:
            cost[(prefixes.actions == preferred).all(axis=1)] -= self.query.preference
        return cost

    def _offer(self, prefixes: Prefixes, cost: Floats, ranked: Ranked) -> None:
        plans = {plan.actions: plan for plan in self.leaders}  # two tasks can reach the same plan
        to_beat = self.leaders[-1].score if len(self.leaders) == BEST_K else np.inf
        for index, energy in zip(ranked.children.tolist(), ranked.energies.tolist(), strict=True):
            score = float(cost[index]) + self.query.energy_weight * energy
            if score < to_beat:
                actions = tuple(prefixes.actions[index].tolist())
                surprise = float(max(prefixes.surprise[index], prefixes.next_cost[index, -1]))
                plans[actions] = Scored(
                    score, actions, int(prefixes.task_cost[index].argmin()), energy, surprise
                )
        self.leaders = sorted(plans.values())[:BEST_K]
