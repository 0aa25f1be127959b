"""Wide steps of search on a GPU. The graph in `step.onnxtxt` scores every successor, and names the best.

The host then works out only those, exactly as it would have among all. A shortlist is used only once it
is known to hold every successor that search would keep, so plans are the same as on the CPU.
"""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Callable, Container, Iterable, Iterator
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cefito_core.planning.facts.estimate import Bills, Estimate
from cefito_core.planning.facts.space import Bools, Children, Conjunctions, Floats, Ints, Space

_LOG = logging.getLogger(__name__)
_FEWEST_TRIED = 20_000  # states times skills; under this NumPy is done before a GPU has begun
_MOST_CELLS = 1 << 27  # in the graph's largest array, which then takes 1 GB
_WANTED_PER_KEPT = 6  # many successors are the same state, or one met before
_BARRED = 1e25
_EVERYTHING = 1e38  # a cut this high left nothing out


class Shortlister:
    """One domain, kept on the device as inputs of `facts_step`. If the device fails, the host takes over.

    fact_tolls: [facts, skills], what a fact adds to a skill's toll; enormous where it bars the skill.
    rule_tolls: [rules, skills], the same for the rules and doubts of several facts.
    """

    def __init__(self, device: str, space: Space) -> None:
        from cefito_core.planning.runtime import OnnxGraphs  # so that importing the package stays quick

        self.space, self.working, self._device = space, True, device
        barring = np.full(len(space.joint.skills), _BARRED)
        things, facts, rule_tolls = _stack_rules(
            [(space.joint, barring), (space.joint_doubts, space.joint_tolls)], len(space.tolls)
        )
        fact_tolls = np.where(space.barred, _BARRED, space.doubted).T
        with self.guarded():
            graph = files("cefito_core.planning.facts").joinpath("step.onnx").read_bytes()
            self._graphs = OnnxGraphs({"facts_step": graph}, device, 1, fp16=False, tensorrt=False)
            self._domain = self._upload(fact_tolls, space.changes.T, things, facts[:, :, None], rule_tolls)
            self._domain += self._upload(space.after.ravel(), np.array([len(space.place)]))
            (self._place,) = self._upload(space.place)
            # The first call loads kernels and takes memory, which no request should wait for.
            count = 1 + _FEWEST_TRIED // len(space.tolls)
            states = np.array([[facts[0]] * count for facts in space.facts_of])
            inputs = self.inputs(np.ones(len(space.tolls), bool), np.zeros(len(space.place)), None)
            self.run(states, np.zeros(count), _WANTED_PER_KEPT * count, inputs)

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        """Any failure inside leaves this and all later steps to the host, which finds the same plans."""
        try:
            yield
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base
            self.working = False
            _LOG.warning("Search goes on without the GPU, whose step failed: %s", error)

    def inputs(self, allowed: Bools, alone: Floats, bills: Bills | None) -> list[Any]:
        """Those that are the same for each step toward one goal, on the device."""
        if bills is None:
            only, table = np.zeros((1, 1), np.intp), np.zeros(len(self.space.facts_of[0]))
            bills = Bills(only, only[None], only, only[None], table)
        tolls, alone, *tables = self._upload(np.where(allowed, self.space.tolls, _BARRED), alone, *bills)
        return [tolls, *self._domain, alone, self._place, *tables]

    def run(self, states: Ints, spent: Floats, wanted: int, inputs: list[Any]) -> list[Any]:
        return self._graphs.run("facts_step", states, spent.astype(np.float32), np.array([wanted]), *inputs)

    def _upload(self, *arrays: NDArray[Any]) -> list[Any]:
        from onnxruntime import OrtValue

        typed = (
            np.array(one, np.int64 if one.dtype.kind == "i" else np.float32, order="C") for one in arrays
        )
        return [OrtValue.ortvalue_from_numpy(one, self._device, 0) for one in typed]


class Shortlists:
    """The wide steps of one search. Its goal's tables go to the device once, at the first such step."""

    def __init__(self, gpu: Shortlister, allowed: Bools, estimate: Estimate) -> None:
        self._gpu, self._allowed, self._estimate = gpu, allowed, estimate
        self._inputs: list[Any] = []

    def expand(
        self,
        states: Ints,
        spent: Floats,
        bound: float,
        width_for: Callable[[int], int],
        seen: Container[bytes],
        keys_of: Callable[[Ints], Iterable[bytes]],
    ) -> tuple[Children, int] | None:
        """The successors that matter, and the number of all; None where the host should expand instead.

        bound: the toll to beat. width_for: the states that search keeps, from the number of successors.
        seen: the keys of the states that it may turn down.
        """
        gpu, estimate, tried = self._gpu, self._estimate, len(spent) * len(self._allowed)
        rows = max(len(states), estimate.bills.partners.size if estimate.bills else 0)
        if estimate.parity or tried < _FEWEST_TRIED or tried * rows > _MOST_CELLS:
            return None
        wanted = _WANTED_PER_KEPT * len(spent)
        while outputs := self._run(states, spent, wanted):
            chosen, promise, (cut,), (count,) = outputs
            children, width = gpu.space.apply(states, *chosen), width_for(int(count))
            if cut >= min(bound, _EVERYTHING):
                return children, int(count)
            if sum(key not in seen for key in set(keys_of(children.states[:, promise <= cut]))) > width:
                return children, int(count)
            wanted = max(3 * wanted, _WANTED_PER_KEPT * width)
        return None

    def _run(self, states: Ints, spent: Floats, wanted: int) -> list[Any] | None:
        gpu, estimate = self._gpu, self._estimate
        if gpu.working:
            with gpu.guarded():
                self._inputs = self._inputs or gpu.inputs(self._allowed, estimate.alone, estimate.bills)
                return gpu.run(states, spent, wanted, self._inputs)
        return None


def _stack_rules(groups: list[tuple[Conjunctions, Floats]], skills: int) -> tuple[Ints, Ints, Floats]:
    """Things and facts [rules, longest], and tolls [rules, skills]. The first rule is a free filler."""
    longest = max(rules.facts.shape[1] for rules, _ in groups)
    things, facts = [np.zeros((1, longest), np.intp)], [np.zeros((1, longest), np.intp)]
    tolls = [np.zeros((1, skills))]
    for rules, toll in groups:
        columns = np.arange(longest) % rules.facts.shape[1]
        things.append(rules.things[:, columns])
        facts.append(rules.facts[:, columns])
        tolls.append((rules.skills[:, None] == np.arange(skills)) * toll[:, None])
    return np.vstack(things), np.vstack(facts), np.vstack(tolls)
