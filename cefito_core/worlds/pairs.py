"""Start and goal pictures to test a planner on, with the true states behind them."""

from __future__ import annotations

import itertools
import json
import zipfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cefito_core.files import atomic_file
from cefito_core.worlds.graph import State
from cefito_core.worlds.recording import to_jpeg
from cefito_core.worlds.world import DROPPED, MISSING, World, pick

COUNT = 260
DISTANCES = range(13)
ORDINARY = "ordinary"
_ODD_COUNT = 100
_TRIES = 60
_SHOTS = 4  # of one state, after which they are used again
_Ends = tuple[State, State]


class Pair(NamedTuple):
    """The pictures are JPEG files like the recorded ones. steps: of the shortest plan; None without any."""

    start: State
    goal: State
    steps: int | None
    start_jpeg: bytes
    goal_jpeg: bytes


def draw_cases(
    world: World,
    seen: Collection[State],
    seed: int,
    count: int = COUNT,
    distances: Sequence[int] = DISTANCES,
    *,
    odd: bool = True,
) -> dict[str, list[Pair]]:
    """Ordinary pairs, and with `odd` those kinds of hopeless pair that the world has.

    Start and goal are drawn apart: nothing lies in one exactly where it does in the other.
    """
    rng = np.random.default_rng([seed, 2])
    shots: dict[State, list[bytes]] = defaultdict(list)

    def shoot(state: State) -> bytes:
        taken = shots[state]
        taken.append(taken[-_SHOTS] if len(taken) >= _SHOTS else to_jpeg(world.draw(state, rng)))
        return taken[-1]

    ordinary = itertools.islice(_ordinary(world, seen, distances, rng), count)
    cases = {ORDINARY: [Pair(*ends, steps, *map(shoot, ends)) for ends, steps in ordinary]}
    for name, make in _ODD_CASES.items() if odd else ():
        found = itertools.islice(_until_none(make, world, rng), min(count, _ODD_COUNT))
        if pairs := [Pair(*ends, None, *map(shoot, ends)) for ends in found]:
            cases[name] = pairs
    return cases


def stored_at(data: Path, seed: int) -> Path:
    return data / f"pairs-{seed}.zip"


def store_cases(cases: dict[str, list[Pair]], path: Path) -> None:
    pictures = dict.fromkeys(jpeg for pairs in cases.values() for pair in pairs for jpeg in pair[3:])
    files = {jpeg: f"{number}.jpg" for number, jpeg in enumerate(pictures)}
    listed = {
        name: [(*p[:3], *(files[jpeg] for jpeg in p[3:])) for p in pairs] for name, pairs in cases.items()
    }
    with atomic_file(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr("pairs.json", json.dumps({"format_version": 1, "cases": listed}))
        for jpeg, file in files.items():
            archive.writestr(file, jpeg)


def load_cases(path: Path) -> dict[str, list[Pair]]:
    with zipfile.ZipFile(path) as archive:
        return {
            name: [Pair(tuple(a), tuple(b), steps, *map(archive.read, files)) for a, b, steps, *files in rows]
            for name, rows in json.loads(archive.read("pairs.json"))["cases"].items()
        }


def _ordinary(
    world: World, seen: Collection[State], distances: Sequence[int], rng: np.random.Generator
) -> Iterator[tuple[_Ends, int]]:
    """Evenly over those of `distances` that the world has. Seen states serve only if it has few others."""
    unseen = {world.random_state(rng) for _ in range(20 * _TRIES)}.difference(seen)
    avoided = seen if len(unseen) >= _TRIES else ()

    def find(steps: int) -> _Ends | None:
        starts = (world.random_state(rng) for _ in itertools.count())
        for start in itertools.islice((start for start in starts if start not in avoided), _TRIES):
            for goal in world.states_apart(start, steps, rng):
                if goal not in avoided:
                    return start, goal
        return None

    first = {steps: ends for steps in distances if (ends := find(steps))}
    yield from ((ends, steps) for steps, ends in first.items())
    for steps in itertools.cycle(first):
        if ends := find(steps):
            yield ends, steps


def _until_none(
    make: Callable[[World, np.random.Generator], _Ends | None], world: World, rng: np.random.Generator
) -> Iterator[_Ends]:
    while ends := next(filter(None, (make(world, rng) for _ in range(_TRIES))), None):
        yield ends


def _lost(how: str) -> Callable[[World, np.random.Generator], _Ends | None]:
    def make(world: World, rng: np.random.Generator) -> _Ends | None:
        """All else is as in the goal, which tempts a planner to say that it is reached."""
        goal = world.random_state(rng)
        free = [thing for thing in world.loose if thing not in goal]  # nothing stands on it
        return (world.changed(goal, pick(rng, free), how), goal) if free else None

    return make


def _past_return(world: World, rng: np.random.Generator) -> _Ends | None:
    start, goal = world.random_state(rng), world.random_state(rng)
    for _ in range(8):
        start = world.after(start, world.random_skill(start, rng)) or start
    return (start, goal) if world.cheapest_plan(start, goal) is None else None


def _no_such_skill(world: World, rng: np.random.Generator) -> _Ends | None:
    if not world.out_of_reach:
        return None
    start = world.random_state(rng)
    return start, world.changed(start, *world.out_of_reach[rng.integers(len(world.out_of_reach))])


_ODD_CASES = {
    "missing": _lost(MISSING),
    "dropped": _lost(DROPPED),
    "unreachable": _past_return,
    "no_such_skill": _no_such_skill,
}
