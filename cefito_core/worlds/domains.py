"""Small domains written out as a perfect training would learn them, to test and time search on."""

from __future__ import annotations

import heapq
import itertools
import math
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from cefito_core.domain.ground import Domain, Fact, Rule, Skill, State, Thing

Key = tuple[str, str]  # a thing, and one of its values
Rules = Callable[[str, str], Iterable[Sequence[Key]]]


def bins(parts: int = 6, count: int = 3) -> tuple[Domain, State]:
    """Parts in bins with lids. Like the others, it returns the domain and one possible state."""
    boxes = _named("bin", count)
    values = dict.fromkeys(_named("part", parts), boxes) | dict.fromkeys(boxes, ("open", "close"))

    def rules(thing: str, value: str) -> Iterator[list[Key]]:
        if thing not in boxes:
            yield [(value, "close")]
            yield from ([(thing, box), (box, "close")] for box in boxes if box != value)

    return _movable(values, rules, lambda thing, value: f"{value} _" if thing in boxes else "move _ to _")


def blocks(count: int = 6, spots: int = 4) -> tuple[Domain, State]:
    """Blocks in stacks on a few spots."""
    names = _named("block", count)
    values = {
        name: (*names[:i][::-1], *_named("spot", spots), *names[i + 1 :]) for i, name in enumerate(names)
    }

    def rules(block: str, base: str) -> Iterator[list[Key]]:
        return ([(top, under)] for top in names for under in (block, base) if top not in (block, under))

    return _movable(values, rules, lambda *_: "put _ on _")


def hanoi(disks: int = 7, pegs: int = 3) -> tuple[Domain, State]:
    """The towers of Hanoi; `disk0` is the smallest."""
    names, places = _named("disk", disks), _named("peg", pegs)

    def rules(disk: str, target: str) -> Iterator[list[Key]]:
        for smaller, peg in itertools.product(names[: names.index(disk)], places):
            yield [(smaller, peg)] if peg == target else [(smaller, peg), (disk, peg)]

    return _movable(dict.fromkeys(names, places), rules, lambda *_: "move _ to _")


def tokens(count: int = 20, side: int = 5, sliding: bool = False) -> tuple[Domain, State]:
    """Tokens on a board with room for one on each cell. A `sliding` one moves only to a neighbour."""
    names, cells = _named("token", count), _named("cell", side * side)

    def rules(token: str, cell: str) -> Iterator[list[Key]]:
        yield from ([(other, cell)] for other in names if other != token)
        row, column = divmod(cells.index(cell), side)
        for number, origin in enumerate(cells if sliding else ()):
            if abs(number // side - row) + abs(number % side - column) > 1:
                yield [(token, origin)]

    values = {name: (*cells[i:], *cells[:i]) for i, name in enumerate(names)}
    return _movable(values, rules, lambda *_: "move _ to _")


def lights(rows: int = 4, columns: int = 4) -> tuple[Domain, State]:
    """Lights out: each button flips its own lamp and those beside it."""
    cells = list(itertools.product(range(rows), range(columns)))
    lamps, skills = _named("lamp", len(cells)), []
    for lamp, (row, column) in zip(lamps, cells, strict=True):
        near = [n for n, (r, c) in enumerate(cells) if abs(r - row) + abs(c - column) <= 1]
        turns = tuple((fact, fact ^ 1) for n in near for fact in (2 * n, 2 * n + 1))
        skills.append(Skill(name=f"press {lamp}", template="press _", arguments=(lamp,), turns=turns))
    facts = [Fact(name=f"{lamp} {side}", thing=n) for n, lamp in enumerate(lamps) for side in ("off", "on")]
    domain = Domain(
        things=tuple(Thing(name=lamp) for lamp in lamps), facts=tuple(facts), skills=tuple(skills)
    )
    return domain, tuple(range(0, len(facts), 2))


def with_costs(domain: Domain, rng: random.Random) -> Domain:
    """The same skills, each at a random cost from 1 to 10."""
    skills = tuple(skill.model_copy(update={"cost": rng.uniform(1, 10)}) for skill in domain.skills)
    return domain.model_copy(update={"skills": skills})


class Referee:
    """Plays a domain by its definition, with none of search's tables."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._moves: dict[State, list[tuple[Skill, State]]] = {}
        self._rules = [
            ({r.facts[0] for r in s.rules if not r.facts[1:]}, [set(r.facts) for r in s.rules if r.facts[1:]])
            for s in domain.skills
        ]

    def moves(self, state: State) -> list[tuple[Skill, State]]:
        """Each skill that can start, and where it leads."""
        if state not in self._moves:
            held = set(state)
            self._moves[state] = [
                (skill, self._domain.predict(state, skill))
                for skill, (barred, joint) in zip(self._domain.skills, self._rules, strict=True)
                if not skill.fault and barred.isdisjoint(held) and not any(map(held.issuperset, joint))
            ]
        return self._moves[state]

    def wander(self, state: State, steps: int, rng: random.Random) -> State:
        """The end of a random walk."""
        for _ in range(steps):
            state = rng.choice(self.moves(state))[1]
        return state

    def follow(self, state: State, plan: Iterable[str]) -> State | None:
        """Where the plan leads; None if one of its skills cannot start."""
        for name in plan:
            after = [after for skill, after in self.moves(state) if skill.name == name]
            if not after:
                return None
            (state,) = after
        return state

    def cheapest(self, start: State, up_to: float = math.inf) -> dict[State, float]:
        """Dijkstra's cost of every state that can be reached for at most `up_to`."""
        costs, queue = {start: 0.0}, [(0.0, start)]
        while queue:
            cost, state = heapq.heappop(queue)
            for skill, after in self.moves(state) if cost == costs[state] else ():
                if up_to >= cost + skill.cost < costs.get(after, math.inf):
                    costs[after] = cost + skill.cost
                    heapq.heappush(queue, (cost + skill.cost, after))
        return costs


def _named(kind: str, count: int) -> tuple[str, ...]:
    return tuple(f"{kind}{number}" for number in range(count))


def _movable(
    values: Mapping[str, Sequence[str]], rules: Rules, template_of: Callable[[str, str], str]
) -> tuple[Domain, State]:
    """One skill for each value of each thing. In the state returned, each thing has its first value."""
    keys = [(thing, value) for thing in values for value in values[thing]]
    number, things = {key: index for index, key in enumerate(keys)}, list(values)
    facts, skills = [], []
    for key, fact in number.items():
        template = template_of(*key)
        arguments = key[: template.count("_")]
        name = template.replace("_", "{}").format(*arguments)
        barring = tuple(Rule(facts=tuple(number[one] for one in rule)) for rule in ([key], *rules(*key)))
        facts.append(Fact(name=name, thing=things.index(key[0]), subject=key[0]))
        skills.append(
            Skill(name=name, template=template, arguments=arguments, result=fact, sets=(fact,), rules=barring)
        )
    domain = Domain(
        things=tuple(Thing(name=name) for name in things), facts=tuple(facts), skills=tuple(skills)
    )
    return domain, tuple(number[thing, values[thing][0]] for thing in things)
