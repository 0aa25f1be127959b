"""The operator learner on cells with random rules, which it was not tuned on. See `operators.py`.

python benchmarks/made_up_cells.py [--case 30]... [--cells 30] [--goals 30]
"""

from __future__ import annotations

import argparse
from collections import Counter

import numpy as np
from operators import CASES, measure

from cefito_core.worlds.graph import State
from cefito_core.worlds.true_states import TrueStates
from cefito_core.worlds.world import Layout, Rgb, World, pick

_FIXTURES = {
    "door": {"open the door": "open", "close the door": "closed"},
    "lock": {"press the green button": "free", "press the red button": "engaged"},
    "lamp": {"switch the lamp on": "on", "switch the lamp off": "off"},
    "clamp": {"tighten the vice": "tight", "loosen the vice": "loose"},
    "dial": {f"set the dial to {level}": level for level in ("low", "medium", "high")},
    "fan": {"start the fan": "running", "stop the fan": "stopped"},
}
_PARTS, _PLACES = ("cup", "sponge", "bottle"), ("tray", "cabinet", "holder")
_NEEDY = 0.25  # the share of skills, and of places, that need a value of some other fixture


class MadeUp(World):
    """Four or five fixtures, and in two cells of three some objects. Even seeds start from tidy states."""

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng([seed, 9])
        parts = _PARTS[: 2 + seed % 2] if seed % 3 else ()
        fixtures = rng.permutation(list(_FIXTURES))[: 4 if parts else 5].tolist()
        self._values = {one: tuple(_FIXTURES[one].values()) for one in fixtures} | dict.fromkeys(
            parts, _PLACES
        )
        results = {skill: (one, value) for one in fixtures for skill, value in _FIXTURES[one].items()}
        self._needs = {}
        for subject in (*results, *_PLACES):
            if rng.random() < _NEEDY:
                other = pick(rng, (one for one in fixtures if one != results.get(subject, " ")[0]))
                self._needs[subject] = other, pick(rng, self._values[other])
        self.single = ("holder",) * bool(parts and rng.random() < 0.5)
        results |= {f"put the {part} in the {place}": (part, place) for part in parts for place in _PLACES}
        super().__init__(
            self._values,
            {name: results[name] for name in rng.permutation(list(results)).tolist()},
            loose=parts,
        )
        self.tidy = tuple(" ".join(self.random_state(rng)) for _ in range(0 if seed % 2 else 3))
        starts = self.tidy_states() or [self.random_state(rng) for _ in range(20)]
        jobs: dict[str, dict[str, str]] = {}
        for _ in range(1000):
            job = {
                thing: pick(rng, self._values[thing]) for thing in rng.permutation(self.things)[:3].tolist()
            }
            if len(jobs) == 5:
                break
            if sum(self.steps_to(one, self.goal(job)) in self.job_steps for one in starts) > len(starts) / 4:
                jobs[f"job {len(jobs)}"] = job
        type(self).jobs = jobs

    def random_state(self, rng: np.random.Generator) -> State:
        while True:
            state = tuple(pick(rng, values) for values in self._values.values())
            if all(state.count(place) <= 1 for place in self.single):
                return state

    def can_start(self, state: State, thing: str, value: str, skill: str) -> bool:
        subjects = (self.value(state, thing), value) if thing in self.loose else (skill,)
        needs = [self._needs[subject] for subject in subjects if subject in self._needs]
        full = value in self.single and value in state
        return not full and all(self.value(state, other) == needed for other, needed in needs)

    def lay_out(self, state: State, rng: np.random.Generator, earlier: Layout | None = None) -> Layout:
        return {}

    def draw(self, state: State, rng: np.random.Generator, layout: Layout | None = None) -> Rgb:
        raise NotImplementedError("A made-up cell has only states.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", action="append", choices=CASES)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--cells", type=int, default=30)
    parser.add_argument("--goals", type=int, default=30)
    given = parser.parse_args()
    totals: dict[tuple[str, str], Counter[str]] = {}
    for seed in range(given.first, given.first + given.cells):
        world = MadeUp(seed)
        truth = TrueStates(world)
        for case in (given.case or ["30"]) if world.jobs else ():
            outcomes, _ = measure(world, truth, CASES[case], seed, given.goals)
            totals.setdefault((case, "tidy" if world.tidy else "varied"), Counter()).update(outcomes)
            print(seed, case, dict(outcomes), flush=True)
    for (case, starts), n in sorted(totals.items()):
        goals = n["solved"] + n["wrong"] + n["refused"]
        print(f"{case:8} {starts:7} solved {n['solved'] / goals:.1%}, wrong {n['wrong'] / goals:.1%}")


if __name__ == "__main__":
    main()
