"""Wide steps of search on a GPU. The graph in `step.onnxtxt` scores every successor, and names the best.

The host then works out only those, exactly as it would have among all. A shortlist is used only once it
is known to hold every successor that search would keep, so plans are the same as on the CPU.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cefito_core.planning.facts.estimate import Bills, Estimate
from cefito_core.planning.facts.space import Bools, Children, Conjunctions, Floats, Ints, Space

_FEWEST_TRIED = 20_000  # states times skills; under this NumPy is done before a GPU has begun
_MOST_CELLS = 1 << 27  # in the graph's largest array, which then takes 1 GB
_WANTED_PER_KEPT = 6  # many successors are the same state, or one met before
_BARRED = 1e25
_EVERYTHING = 1e38  # a cut this high left nothing out


class Shortlister:
    """One domain, as the inputs of `facts_step`.

    fact_tolls: [facts, skills], what a fact adds to a skill's toll; enormous where it bars the skill.
    rule_tolls: [rules, skills], the same for the rules and doubts of several facts.
    """

    def __init__(self, device: str, space: Space) -> None:
        from cefito_core.planning.runtime import OnnxGraphs  # so that importing the package stays quick

        graph = files("cefito_core.planning.facts").joinpath("step.onnx").read_bytes()
        self._graphs = OnnxGraphs({"facts_step": graph}, device, 1, fp16=False, tensorrt=False)
        self._space = space
        only = np.zeros(1, np.intp)
        self._no_bill = Bills(
            only[None], only[None, None], only[None], only[None, None], np.zeros(len(space.facts_of[0]))
        )
        barring = np.full(len(space.joint.skills), _BARRED)
        things, facts, rule_tolls = _stack_rules(
            [(space.joint, barring), (space.joint_doubts, space.joint_tolls)], len(space.tolls)
        )
        self._domain = (
            np.ascontiguousarray(np.where(space.barred, _BARRED, space.doubted).T, np.float32),
            np.ascontiguousarray(space.changes.T, np.float32),
            things,
            facts[:, :, None],
            rule_tolls,
            space.after.ravel(),
            np.array([len(space.place)]),
        )

    def expand(
        self,
        states: Ints,
        spent: Floats,
        allowed: Bools,
        estimate: Estimate,
        bound: float,
        width_for: Callable[[int], int],
        seen: Container[bytes],
        keys_of: Callable[[Ints], Iterable[bytes]],
    ) -> tuple[Children, int] | None:
        """The successors that matter, and the number of all; None where the host should expand instead.

        bound: the toll to beat. width_for: the states that search keeps, from the number of successors.
        seen: the keys of the states that it may turn down.
        """
        tried = len(spent) * len(allowed)
        if estimate.parity or tried < _FEWEST_TRIED:
            return None
        bills = estimate.bills or self._no_bill
        if tried * max(len(states), bills.partners.size) > _MOST_CELLS:
            return None
        tolls = np.where(allowed, self._space.tolls, _BARRED).astype(np.float32)
        tables = (
            tolls,
            *self._domain,
            estimate.alone.astype(np.float32),
            self._space.place,
            *bills[:-1],
            bills.table.astype(np.float32),
        )
        wanted = _WANTED_PER_KEPT * len(spent)
        while True:
            chosen, promise, (cut,), (count,) = self._graphs.run(
                "facts_step", states, spent.astype(np.float32), np.array([wanted]), *tables
            )
            children, width = self._space.apply(states, *chosen), width_for(int(count))
            if cut >= min(bound, _EVERYTHING):
                return children, int(count)
            if sum(key not in seen for key in set(keys_of(children.states[:, promise <= cut]))) > width:
                return children, int(count)
            wanted = max(3 * wanted, _WANTED_PER_KEPT * width)


def _stack_rules(groups: list[tuple[Conjunctions, Floats]], skills: int) -> tuple[Ints, Ints, NDArray[Any]]:
    """Things and facts [rules, longest], and tolls [rules, skills]. The first rule is a free filler."""
    longest = max(rules.facts.shape[1] for rules, _ in groups)
    things, facts = [np.zeros((1, longest), np.intp)], [np.zeros((1, longest), np.intp)]
    tolls = [np.zeros((1, skills))]
    for rules, toll in groups:
        columns = np.arange(longest) % rules.facts.shape[1]
        things.append(rules.things[:, columns])
        facts.append(rules.facts[:, columns])
        tolls.append((rules.skills[:, None] == np.arange(skills)) * toll[:, None])
    return np.vstack(things), np.vstack(facts), np.vstack(tolls).astype(np.float32)
