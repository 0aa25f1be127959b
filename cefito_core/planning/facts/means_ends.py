"""A plan by means-ends analysis: bring one thing after another to its goal, clearing what is in its way.

A goal waits while it would bar or be undone by another's route, so a tower is built from below and a lid is
closed last. The work grows with the plan's length rather than with the number of states. It may fail where
a plan exists, and proves nothing.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cefito_core.errors import DeadlineError
from cefito_core.planning.facts.agenda import Agenda
from cefito_core.planning.facts.shorten import shorten
from cefito_core.planning.facts.transitions import Bits, Edge, Route, Transitions, facts_in
from cefito_core.planning.request import Poll

_PATIENCE = 10  # for each thing: steps wasted without progress, and rounds over the goals
_MOST_STEPS = 20_000
_DEEPEST = 200  # steps that wait for each other, within Python's limit on recursion
_MOST_RETURNS = 3  # of one thing into the way of one step
_POLL_EVERY = 64  # steps

Remedy = tuple[int, Bits]  # a thing, and the facts to one of which it should change


class Draft(NamedTuple):
    """smooth: no step had to be taken back, and no goal was undone once it had been reached."""

    skills: tuple[int, ...]
    toll: float
    smooth: bool


class _GaveUpError(Exception):
    pass


def draft(graph: Transitions, agenda: Agenda, allowed: Bits, poll: Poll) -> Draft | None:
    """allowed: one bit for each skill. If the easiest goals first go badly, the hardest first are tried."""
    drafts: list[Draft] = []
    for hardest_first in (False, True):
        builder = _Builder(graph, agenda, allowed, poll)
        try:
            builder.run(hardest_first)
        except _GaveUpError:
            continue
        except DeadlineError:
            if not drafts:
                raise
            break
        states, skills = shorten(graph, builder.states, builder.skills, allowed)
        drafts.append(Draft(tuple(skills), graph.toll(states, skills), not builder.setbacks))
        if drafts[-1].smooth:
            return min(drafts, key=lambda one: one.toll)._replace(smooth=True)
    return min(drafts, key=lambda one: one.toll, default=None)


class _Builder:
    """One attempt. `states` are those before each of `skills`, and last the present one."""

    def __init__(self, graph: Transitions, agenda: Agenda, allowed: Bits, poll: Poll) -> None:
        self._graph, self._allowed, self._poll = graph, allowed, poll
        self._accepted, self._targets = agenda.accepted, agenda.targets
        self._pending = dict.fromkeys(agenda.pending)
        self._state = agenda.state
        self.states, self.skills = [agenda.state], list[int]()
        self.setbacks = self._steps = 0
        self._patience = self._full_patience = _PATIENCE * len(graph.members)
        self._waiting: dict[tuple[Bits, Bits], Bits] = {}  # the arguments of `_clear`, outermost first
        self._early: Bits = 0  # the facts that would hinder a pending goal

    def run(self, hardest_first: bool) -> None:
        graph, pending, targets = self._graph, self._pending, self._targets
        undone: set[int] = set()  # goals that others needed to undo, which therefore wait as long as they can
        rounds = _PATIENCE * len(targets)
        while pending:
            if (rounds := rounds - 1) < 0:
                raise _GaveUpError
            routes, self._early = {thing: self._route(thing) for thing in pending}, 0
            for route in routes.values():
                self._early |= route.spoils
            ready = [thing for thing in pending if not self._early >> targets[thing] & 1] or list(pending)
            ready = [thing for thing in ready if thing not in undone] or ready
            before = len(pending)
            for thing in ready:
                if not routes[thing].edges or not (hardest_first or self._state & routes[thing].barred):
                    self._settle(thing)
            if len(pending) == before:
                hindered = {thing: self._hindrances(routes[thing].barred) for thing in ready}
                if not any(map(self._settle, sorted(ready, key=hindered.__getitem__, reverse=hardest_first))):
                    raise _GaveUpError
            wrong = self._state & ~self._accepted
            for thing in targets.keys() - pending.keys():
                if wrong & graph.members[thing]:
                    self.setbacks += thing in undone
                    pending[thing] = None
                    undone.add(thing)

    def _route(self, thing: int) -> Route:
        """To its goal. A thing that is there, but may yet have to make way, has one without edges."""
        graph, target = self._graph, self._targets[thing]
        fact = (self._state & graph.members[thing]).bit_length() - 1
        if self._accepted >> fact & 1:
            barred = graph.leaving[fact] | graph.entering[fact]
            return Route(0.0, 0.0, (), 0, max(barred, 0))
        routes = graph.routes[fact]
        if target not in routes:
            target = (graph.onward[fact] & self._accepted).bit_length() - 1
        return routes[target]

    def _hindrances(self, barred: Bits) -> int:
        return (self._state & self._graph.in_the_way(self._state, barred)).bit_count()

    def _settle(self, thing: int) -> bool:
        if reached := self._bring(thing, self._accepted):
            del self._pending[thing]
        return reached

    def _bring(self, thing: int, wanted: Bits) -> bool:
        """Change the thing until its fact is among `wanted`, or change nothing."""
        graph, mark, left, failed = self._graph, len(self.skills), 0, 0
        members = graph.members[thing]
        wanted &= members
        while not self._state & wanted:
            here = self._state & members
            if left & here:
                if self._state in self.states[mark:-1]:
                    return self._take_back(mark)
                self._suffer(1)
            elif left and not self._waiting:
                self._patience = self._full_patience
            left |= here
            fact = here.bit_length() - 1
            if wanted & (wanted - 1) and len(graph.edges[fact]) > 1:
                # Where to go is chosen only once the thing is free to, since freeing it moves others.
                barred = graph.leaving[fact]
                for _ in range(_MOST_RETURNS * (self._state & barred).bit_count()):
                    if self._state & barred and not self._clear(here, wanted, barred, self._barring(barred)):
                        return self._take_back(mark)
                if not self._state & here:
                    continue
            for edge in self._options(fact, wanted):
                if self._allowed >> edge.skill & 1 and not (failed and (failed | left) >> edge.to & 1):
                    if self._take(edge, here, wanted):
                        break
                    failed |= 1 << edge.to
            else:
                return self._take_back(mark)
        return True

    def _take(self, edge: Edge, here: Bits, wanted: Bits) -> bool:
        """Clear the way and step from `here` toward `wanted`. Clearing may itself move the thing."""
        graph, mark, moved = self._graph, len(self.skills), list[int]()
        while self._state & here:
            after, remedies = graph.apply(self._state, edge.skill), []
            if for_good := after & ~self._state & graph.one_way:
                if not self._survives(for_good):
                    return self._take_back(mark)
                if for_good & self._early:
                    remedies = self._doomed(for_good, after)
            following = 0 if wanted >> edge.to & 1 else self._following(edge, after, wanted)
            if not remedies and after & following:
                remedies = self._pinned(edge, after, following)
            if not remedies and (edge.joint or self._state & edge.barred):
                remedies = self._barring(edge.barred, edge.joint)
            if not remedies:
                self._step(edge.skill, after)
                break
            moved.append(remedies[0][0])
            if moved.count(moved[-1]) > _MOST_RETURNS:
                return self._take_back(mark)
            if not self._clear(here, wanted, edge.barred | following, remedies):
                return self._take_back(mark)
        return True

    def _clear(self, here: Bits, wanted: Bits, barred: Bits, remedies: list[Remedy]) -> bool:
        """Apply one of `remedies` for a thing on its way from `here` to `wanted`, which `barred` bars."""
        if (here, wanted) in self._waiting or len(self._waiting) > _DEEPEST:
            return False
        self._waiting[here, wanted] = barred
        cleared = any(self._bring(*remedy) for remedy in remedies)
        del self._waiting[here, wanted]
        return cleared

    def _survives(self, made: Bits) -> bool:
        """Whether the things of these facts can still reach their goals."""
        return all(self._graph.onward[fact] & self._accepted for fact in facts_in(made))

    def _doomed(self, made: Bits, after: Bits) -> list[Remedy]:
        """Another thing whose route these facts would bar for good must go on first."""
        graph = self._graph
        for fact in facts_in(made):
            for thing in self._pending:
                if after & self._state & graph.members[thing]:
                    route = self._route(thing)
                    if not graph.onward[fact] & ~route.barred:
                        return [(thing, 1 << edge.to) for edge in route.edges]
        return []

    def _following(self, edge: Edge, after: Bits, wanted: Bits) -> Bits:
        """What bars the thing's step after this one."""
        graph = self._graph
        if wanted & (wanted - 1):
            edges: Sequence[Edge] = [one for one in graph.edges[edge.to] if wanted >> one.to & 1]
            if not all(after & one.barred for one in edges):
                return 0
        else:
            edges = graph.routes[edge.to][wanted.bit_length() - 1].edges
        if len(edges) == 1:
            return edges[0].barred
        return min((one.barred for one in edges), key=lambda barred: (after & barred).bit_count(), default=0)

    def _pinned(self, edge: Edge, after: Bits, following: Bits) -> list[Remedy]:
        """What bars the following step and could not leave after this one, as with a full gripper."""
        graph, made = self._graph, after & ~self._state
        for fact in facts_in(self._state & after & following):
            if graph.leaving[fact] & made and graph.edges[fact]:
                thing, both = graph.thing_of[fact], ~(following | edge.barred)
                return [(thing, both if graph.onward[fact] & both else ~following)]
        return []

    def _barring(self, barred: Bits, joint: Sequence[Bits] = ()) -> list[Remedy]:
        """What keeps a step with these rules from starting. Any one of the remedies is progress."""
        graph, state = self._graph, self._state
        if held := state & barred:
            fact = self._first_to_go(held, barred) if held & (held - 1) else held.bit_length() - 1
            return [(graph.thing_of[fact], ~barred)]
        for rule in joint:
            if state & rule == rule:
                facts = sorted(facts_in(rule), key=graph.depth.__getitem__)
                return [(graph.thing_of[fact], ~(barred | rule)) for fact in facts]
        return []

    def _first_to_go(self, held: Bits, barred: Bits) -> int:
        """The fact that could not leave once others have, or else whose leaving may move most others."""
        graph, facts = self._graph, list(facts_in(held))
        goals = [graph.members[graph.thing_of[fact]] & ~barred for fact in facts]
        return max(facts, key=lambda f: (sum(not goal & ~graph.leaving[f] for goal in goals), graph.depth[f]))

    def _options(self, fact: int, wanted: Bits) -> Iterator[Edge]:
        """The edges from `fact` that lead to `wanted`, best first."""
        graph, direct = self._graph, tuple[Edge, ...]()
        if not wanted & graph.onward[fact]:
            return
        if not wanted & (wanted - 1):
            direct = graph.routes[fact][wanted.bit_length() - 1].edges
            yield from self._ranked(direct, fact, wanted) if len(direct) > 1 else direct
        others = [edge for edge in graph.edges[fact] if graph.onward[edge.to] & wanted and edge not in direct]
        yield from self._ranked(others, fact, wanted) if len(others) > 1 else others

    def _ranked(self, edges: Sequence[Edge], fact: int, wanted: Bits) -> Iterator[Edge]:
        """By their toll to `wanted`, plus the steps to clear their way and to get out of others'."""
        graph, state, queue = self._graph, self._state, []
        for number, edge in enumerate(edges):
            toll = edge.toll
            if not wanted >> edge.to & 1:
                routes = graph.routes[edge.to]
                toll += min(routes[to].toll for to in facts_in(wanted & graph.onward[edge.to]))
            toll += self._to_goal(edge.to, fact) / 2
            if not graph.lone[edge.skill]:  # a side effect costs the steps that it takes, and their way back
                for moved in facts_in(state & graph.changes[edge.skill] ^ 1 << fact):
                    toll += 2 * self._to_goal(graph.after[edge.skill][moved], moved)
            held = (state & edge.barred).bit_count()
            if edge.joint:
                held += sum(state & rule == rule for rule in edge.joint)
            queue.append((toll + 2 * held * graph.mean_toll, True, number))
        # The rest of a score is dear and only raises it, so it is worked out for the front of the queue.
        heapq.heapify(queue)
        waiting = [graph.in_the_way(state, barred) for barred in self._waiting.values()][::-1]
        ways = [graph.in_the_way(state, self._route(thing).barred) for thing in self._pending]
        while queue:
            toll, rough, number = heapq.heappop(queue)
            edge = edges[number]
            if not rough:
                yield edge
                continue
            made, steps = 1 << edge.to, 2.0 * self._hindrances(edge.barred)
            steps -= 2 * (state & edge.barred).bit_count()
            toll += graph.toll([state], [edge.skill]) - edge.toll
            if hindered := sum(1 for way in ways if way & made):
                steps += 0.5 + hindered / len(ways)
                toll += max(-self._to_goal(edge.to, fact), 0)  # it cannot stay, so it has gained nothing
            steps += next((4 + 4 / level for level, way in enumerate(waiting, 1) if way & made), 0)
            heapq.heappush(queue, (toll + steps * graph.mean_toll, False, number))

    def _to_goal(self, fact: int, before: int) -> float:
        """How much further `fact` is from its thing's goal than `before`."""
        routes, target = self._graph.routes, self._targets.get(self._graph.thing_of[fact])
        if target not in routes[before]:
            return 0.0
        return routes[fact][target].toll - routes[before][target].toll if target in routes[fact] else math.inf

    def _step(self, skill: int, after: Bits) -> None:
        self._steps += 1
        if not self._steps % _POLL_EVERY:
            self._poll()
            if self._steps > _MOST_STEPS:
                raise _GaveUpError
        self._state = after
        self.states.append(after)
        self.skills.append(skill)

    def _take_back(self, mark: int) -> bool:
        """Return to the plan's first `mark` steps. Always false, for the caller to return."""
        self._suffer(1 + len(self.skills) - mark)
        del self.skills[mark:], self.states[mark + 1 :]
        self._state = self.states[-1]
        return False

    def _suffer(self, steps: int) -> None:
        self.setbacks += 1
        self._patience -= steps
        if self._patience < 0:
            raise _GaveUpError
