"""Jobs of factory size as ground domains, each with a random start and goal, to test and time search on."""

from __future__ import annotations

import functools
import itertools
import random
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cefito_core.domain.ground import Domain, Fact, Rule, Skill, State, Thing

Values = dict[str, str]  # by thing


class Job(NamedTuple):
    """Things that `goal` leaves out may end anywhere."""

    domain: Domain
    start: Values
    goal: Values

    @property
    def state(self) -> State:
        return tuple(np.flatnonzero(self._matching(self.start)).tolist())

    @property
    def accepted(self) -> NDArray[np.bool_]:
        """[facts]: those that may hold at the end."""
        return self._matching(self.goal)

    def _matching(self, values: Values) -> NDArray[np.bool_]:
        things = self.domain.things
        return np.array([values.get(things[f.thing].name, f.value) == f.value for f in self.domain.facts])


def assembly(parts: int, rng: random.Random) -> Job:
    """Any loose part can be fixed on any other for good, while neither has a part on it."""
    names = _named("part", parts)
    cell = _Cell({name: ["loose", *(other for other in names if other != name)] for name in names})
    for part, base in itertools.permutations(names, 2):
        covered = [{top: under} for top in names for under in (part, base) if top != under]
        cell.add(f"fix {part} on {base}", {part: base}, needs={part: "loose"}, unless=covered)
    loose = dict.fromkeys(names, "loose")
    return Job(cell.domain(), loose, _stacked(names, ["loose"] * rng.randint(1, 3), rng))


def fitting(parts: int, rng: random.Random) -> Job:
    """Each part is seated and then screwed down with its tool, for good. It rests on some and covers some."""
    names, tools = _named("part", parts), _named("tool", 3)
    cell = _Cell(dict.fromkeys(names, ("loose", "seated", "screwed")) | {"wrist": tools})
    order = rng.sample(names, parts)
    for number, part in enumerate(order):
        below = rng.sample(order[:number], min(number, 1))
        above = rng.sample(order[number + 1 :], min(parts - number - 1, 2))
        reachable = dict.fromkeys(above, "loose")
        cell.add(f"seat {part}", {part: "seated"}, {part: "loose"} | dict.fromkeys(below, "screwed"))
        cell.add(f"screw {part}", {part: "screwed"}, {part: "seated", "wrist": rng.choice(tools)} | reachable)
    for tool in tools:
        cell.add(f"take {tool}", {"wrist": tool})
    return Job(
        cell.domain(), dict.fromkeys(names, "loose") | {"wrist": tools[0]}, dict.fromkeys(names, "screwed")
    )


def stacking(count: int, rng: random.Random, mats: int = 0, gripper: bool = False) -> Job:
    """Blocks in stacks, on a table or on a few `mats`. A `gripper` picks and places in two steps."""
    names, floors = _named("block", count), _named("mat", mats) or ["table"]
    bases = {name: [*floors, *(other for other in names if other != name)] for name in names}
    cell = _Cell({name: bases[name] + ["held"] * gripper for name in names})

    def on(base: str) -> list[Values]:
        return [] if base == "table" else [{top: base} for top in names if top != base]

    for block in names:
        if gripper:
            cell.add(f"pick {block}", {block: "held"}, unless=on(block) + on("held"))
        for base in bases[block]:
            if gripper:
                cell.add(f"place {block} on {base}", {block: base}, {block: "held"}, on(base))
            else:
                cell.add(f"put {block} on {base}", {block: base}, unless=on(block) + on(base))
    start, goal = (_stacked(names, floors * (1 if mats else rng.randint(2, 5)), rng) for _ in range(2))
    return Job(cell.domain(), start, goal)


def sorting(parts: int, bins: int, rng: random.Random, gripper: bool = False) -> Job:
    """Parts in bins with lids. A `gripper` holds one part, and works a lid only when it is empty."""
    names, boxes, lids = _named("part", parts), _named("bin", bins), ("open", "closed")
    cell = _Cell(dict.fromkeys(names, boxes + ["held"] * gripper) | dict.fromkeys(boxes, lids))
    busy = [{name: "held"} for name in names] * gripper
    for part in names:
        shut_in = [{part: box, box: "closed"} for box in boxes]
        if gripper:
            cell.add(f"pick {part}", {part: "held"}, unless=shut_in + busy)
        for box in boxes:
            if gripper:
                cell.add(f"place {part} in {box}", {part: box}, {part: "held", box: "open"})
            else:
                cell.add(f"move {part} to {box}", {part: box}, {box: "open"}, shut_in)
    for box, (verb, lid) in itertools.product(boxes, zip(("open", "close"), lids, strict=True)):
        cell.add(f"{verb} {box}", {box: lid}, unless=busy)
    start, goal = (
        {name: rng.choice(boxes) for name in names} | {box: rng.choice(lids) for box in boxes}
        for _ in range(2)
    )
    return Job(cell.domain(), start, goal)


def machining(parts: int, rng: random.Random, gripper: bool = False) -> Job:
    """Identical parts, known by their counts, go from a tray through a lathe with a door to a crate."""
    counts, stages = [str(number) for number in range(parts + 1)], ("empty", "raw", "finished")
    values = {"tray": counts, "crate": counts, "chuck": stages, "door": ("open", "closed")}
    cell, free = _Cell(values | ({"hand": stages} if gripper else {})), {"hand": "empty"} if gripper else {}
    cell.add("open door", {"door": "open"}, free)
    cell.add("close door", {"door": "closed"}, free)
    cell.add("run lathe", {"chuck": "finished"}, {"chuck": "raw", "door": "closed"})
    vacant, ready = {"chuck": "empty", "door": "open"}, {"chuck": "finished", "door": "open"}
    if gripper:
        cell.add("pick from tray", {"hand": "raw"}, free, counts={"tray": -1})
        cell.add("place in tray", free, {"hand": "raw"}, counts={"tray": 1})
        cell.add("load lathe", {"chuck": "raw"} | free, vacant | {"hand": "raw"})
        cell.add("unload lathe", {"chuck": "empty", "hand": "finished"}, ready | free)
        cell.add("place in crate", free, {"hand": "finished"}, counts={"crate": 1})
    else:
        cell.add("load lathe", {"chuck": "raw"}, vacant, counts={"tray": -1})
        cell.add("unload lathe", {"chuck": "empty"}, ready, counts={"crate": 1})
    start, goal = (
        {"tray": tray, "crate": crate, "chuck": "empty", "door": rng.choice(values["door"])} | free
        for tray, crate in ((counts[-1], "0"), ("0", counts[-1]))
    )
    return Job(cell.domain(), start, goal)


class _Cell:
    """Collects the skills of a domain."""

    def __init__(self, values: Mapping[str, Sequence[str]]) -> None:
        self._values = values
        keys = [(thing, value) for thing in values for value in values[thing]]
        self._fact = {key: number for number, key in enumerate(keys)}
        self._rule = functools.cache(lambda *keys: Rule(facts=tuple(self._fact[key] for key in keys)))
        self._skills: list[Skill] = []

    def add(
        self,
        name: str,
        sets: Values,
        needs: Values | None = None,
        unless: Iterable[Values] = (),
        counts: Mapping[str, int] | None = None,
    ) -> None:
        """unless: where it cannot start. counts: 1 for each thing that it raises, and -1 that it lowers."""
        barred = list(unless)
        for thing, needed in (needs or {}).items():
            barred += [{thing: value} for value in self._values[thing] if value != needed]
        turns: list[tuple[int, int]] = []
        for thing, change in (counts or {}).items():
            values = self._values[thing][::change]
            turns += itertools.pairwise(self._fact[thing, value] for value in values)
            barred.append({thing: values[-1]})
        facts = tuple(self._fact[key] for key in sets.items())
        rules = tuple(self._rule(*one.items()) for one in barred)
        self._skills.append(
            Skill(name=name, template=name, result=facts[0], sets=facts, turns=tuple(turns), rules=rules)
        )

    def domain(self) -> Domain:
        things = list(self._values)
        facts = [
            Fact(name=f"{thing}: {value}", thing=things.index(thing), value=value, subject=thing)
            for thing, value in self._fact
        ]
        return Domain(
            things=tuple(Thing(name=name) for name in things), facts=tuple(facts), skills=tuple(self._skills)
        )


def _named(kind: str, count: int) -> list[str]:
    return [f"{kind}{number}" for number in range(count)]


def _stacked(names: Sequence[str], floors: Sequence[str], rng: random.Random) -> Values:
    """Random stacks, at most one on each of `floors`."""
    tops, bases = list(floors), {}
    for name in rng.sample(names, len(names)):
        stack = rng.randrange(len(tops))
        bases[name], tops[stack] = tops[stack], name
    return bases
