"""What a goal asks of each thing: which must change, in what order, and the least that it can cost."""

from __future__ import annotations

import math

from cefito_core.domain.ground import State
from cefito_core.planning.facts.transitions import Bits, Transitions, facts_in


class Agenda:
    """targets: for each thing with a goal, the accepted fact that is nearest to its start.

    pending: those of them that must change, if only to make way and come back.
    steps: about how many the things' own routes have, with nothing in their way.
    floor: a lower bound on the toll of any plan, infinite if some thing must make a change that it cannot.
    """

    def __init__(self, graph: Transitions, start: State, accepted: Bits) -> None:
        self.accepted, self.state, self.floor, self.steps = accepted, 0, 0.0, 0.0
        self.targets: dict[int, int] = {}
        self.pending: list[int] = []
        barred, only = 0, 0  # `only`: the targets to which there is no alternative
        for thing, fact in enumerate(start):
            self.state |= 1 << fact
            wanted, routes = accepted & graph.members[thing], graph.routes[fact]
            if wanted == graph.members[thing]:
                continue
            if not wanted & graph.onward[fact]:
                self.floor = math.inf
                return
            if wanted & (wanted - 1):
                near = [
                    (routes[to].toll, routes[to].share, to) for to in facts_in(wanted & graph.onward[fact])
                ]
                target, share = min(near)[2], min(one[1] for one in near)
            else:
                target = wanted.bit_length() - 1
                share, only = routes[target].share, only | wanted
            self.targets[thing] = target
            if target != fact:
                self.pending.append(thing)
                self.floor += share
                self.steps += routes[target].toll / graph.mean_toll
                barred |= graph.leaving[fact] | (graph.entering[target] if only >> target & 1 else 0)
        self._make_way(graph, barred, only)

    def _make_way(self, graph: Transitions, barred: Bits, only: Bits) -> None:
        """Add the things that are as wanted, but bar a change that every plan makes."""
        resting = self.state & self.accepted
        while fresh := resting & barred:
            fact = fresh.bit_length() - 1
            resting ^= 1 << fact
            ways = [(to, route.share) for to, route in graph.routes[fact].items() if to != fact]
            if only >> fact & 1:
                barred |= graph.entering[fact]
                ways = [
                    (to, out + graph.routes[to][fact].share) for to, out in ways if fact in graph.routes[to]
                ]
            if not ways:
                self.floor = math.inf
                return
            self.floor += min(share for _, share in ways)
            barred |= graph.leaving[fact]
            if graph.thing_of[fact] in self.targets:
                self.pending.append(graph.thing_of[fact])
