"""One action's precondition and effect, from those that were learned for each of its skills.

A clause is written once, with parameters, where that is true of every skill of the action. The rest stands
under a test of the arguments. So the action allows and does exactly what its skills do.
"""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from cefito_core.domain.ground import Domain, Skill
from cefito_core.domain.rules import Facts, simplest
from cefito_core.planning.pddl.names import UNIT_TYPE, Action, Atom, Names

# Planners multiply out the `or` of each rule of several facts, so more than these get another form.
_MOST_JOINT_RULES = 3


class Clause(NamedTuple):
    """kind: `rule` (never while all hold), `clear`, `set`, or `turn` (from the first to the second)."""

    kind: str
    atoms: tuple[Atom, ...]

    def replaced(self, names: Mapping[str, str]) -> Clause:
        return Clause(
            self.kind, tuple((head, *(names.get(a, a) for a in rest)) for head, *rest in self.atoms)
        )

    def __str__(self) -> str:
        texts = [write(atom) for atom in self.atoms]
        if self.kind == "turn":
            return f"(when {texts[0]} (and (not {texts[0]}) {texts[1]}))"
        return texts[0] if self.kind == "set" else f"(not {join('and', texts)})"


def write(atom: Atom) -> str:
    return f"({' '.join(atom)})"


def join(operator: str, parts: Sequence[str], gap: str = " ") -> str:
    if operator == "or" and len(parts) > 1:  # PlanSys2 reads only two operands
        half = len(parts) // 2
        return f"(or {join('or', parts[:half], gap)}{gap}{join('or', parts[half:], gap)})"
    return parts[0] if len(parts) == 1 else write((operator, *parts))


class _Ground:
    """One skill's clauses, in fact numbers. Doubts from `certain` up count as rules."""

    def __init__(self, domain: Domain, skill: Skill, certain: float) -> None:
        rules = [*skill.rules, *(doubt for doubt in skill.doubts if doubt.certainty >= certain)]
        self.rules = simplest(domain, rules)
        self.barred = {rule[0] for rule in self.rules if len(rule) == 1}
        self.replaced = {rival for fact in skill.sets for rival in domain.facts_of(domain.facts[fact].thing)}
        self.sets = skill.sets
        self.turns = [(old, new) for old, new in skill.turns if old != new and old not in self.replaced]
        self.clauses: list[tuple[str, Facts]] = [
            *(("rule", rule) for rule in self.rules),
            *(("clear", (fact,)) for fact in sorted(self.replaced - self.barred - set(self.sets))),
            *(("set", (fact,)) for fact in self.sets),
            *(("turn", turn) for turn in self.turns),
        ]

    def agrees(self, kind: str, facts: Sequence[int | None]) -> bool:
        """Whether the clause would change nothing about this skill. None is a fact that never holds."""
        if kind == "set":
            return facts[0] in self.sets
        if kind == "turn":
            return tuple(facts) in self.turns
        if kind == "clear":  # an atom that is both deleted and added holds afterwards
            return facts[0] is None or facts[0] in self.replaced or facts[0] in self.barred
        idle = not self.turns and set(self.sets) <= set(facts)
        return None in facts or idle or any(set(rule) <= set(facts) for rule in self.rules)


class Lifted:
    """conditions and effects: the parts of the action's two `and`s, for its `usable` skills."""

    def __init__(
        self, domain: Domain, names: Names, action: Action, usable: Sequence[int], certain: float
    ) -> None:
        self._domain, self._names, self._action = domain, names, action
        self._fact_of = {atom: fact for fact, atom in enumerate(names.atoms)}
        self._skills = {n: _Ground(domain, domain.skills[n], certain) for n in action.skills if n in usable}
        self._tried: dict[Clause, bool] = {}
        lifted = {n: {one: self._lift(n, *one) for one in skill.clauses} for n, skill in self._skills.items()}
        common = Counter(clause for found in lifted.values() for clause in found.values() if clause)
        joint = [clause for clause in common if clause.kind == "rule" and len(clause.atoms) > 1]
        for clause in sorted(joint, key=lambda clause: -common[clause])[_MOST_JOINT_RULES:]:
            del common[clause]

        conditions: dict[tuple[str, ...], list[int]] = defaultdict(list)
        effects: dict[Clause, list[int]] = defaultdict(list)
        for number, found in lifted.items():
            own = [one for one, clause in found.items() if clause not in common]
            rules = [facts for kind, facts in own if kind == "rule"]
            conditions[tuple(self._cases(number, rules))].append(number)
            for kind, facts in own:
                if kind != "rule":
                    effects[self._in_parameters(number, kind, facts)].append(number)

        self.conditions = [str(clause) for clause in common if clause.kind == "rule"]
        if len(conditions) > 1:
            ways = [join("and", [self._test(skills), *parts]) for parts, skills in conditions.items()]
            self.conditions.append(join("or", ways, gap="\n          "))
        else:
            self.conditions += next(iter(conditions), ())
        self.effects = [str(c) for kind in ("clear", "set", "turn") for c in common if c.kind == kind]
        self.effects += [self._only_for(clause, skills) for clause, skills in effects.items()]

    def _lift(self, number: int, kind: str, facts: Facts) -> Clause | None:
        """The clause with as many parameters as leave it true of every skill, if any number does."""
        ground = Clause(kind, tuple(self._names.atoms[fact] for fact in facts))
        pairs = list(zip(self._action.skills[number], self._action.parameters, strict=True))
        for count in range(len(pairs), -1, -1):
            for chosen in itertools.combinations(pairs, count):
                clause = ground.replaced(dict(chosen))
                if clause not in self._tried:
                    self._tried[clause] = all(self._agrees(other, clause) for other in self._skills)
                if self._tried[clause]:
                    return clause
        return None

    def _agrees(self, number: int, clause: Clause) -> bool:
        ground = clause.replaced(dict(zip(self._action.parameters, self._action.skills[number], strict=True)))
        return self._skills[number].agrees(clause.kind, [self._fact_of.get(atom) for atom in ground.atoms])

    def _in_parameters(self, number: int, kind: str, facts: Iterable[int]) -> Clause:
        names = dict(zip(self._action.skills[number], self._action.parameters, strict=True))
        return Clause(kind, tuple(self._names.atoms[fact] for fact in facts)).replaced(names)

    def _cases(self, number: int, rules: Sequence[Facts]) -> list[str]:
        """Conditions that say that none of `rules` holds, in a form that planners do not blow up."""

        def none_of(some: Iterable[Facts]) -> list[str]:
            return sorted({str(self._in_parameters(number, "rule", rule)) for rule in some})

        def all_of(facts: Facts) -> list[str]:
            return [write(atom) for atom in self._in_parameters(number, "rule", facts).atoms]

        joint = [rule for rule in rules if len(rule) > 1]
        if len(joint) <= _MOST_JOINT_RULES:
            return none_of(rules)
        singles = none_of(rule for rule in rules if len(rule) == 1)
        # Often one thing is in nearly all of them, and each of its facts leaves simple rules.
        ((thing, _),) = Counter(self._domain.facts[f].thing for rule in joint for f in rule).most_common(1)
        rivals = set(self._domain.facts_of(thing))
        left = {
            fact: [tuple(f for f in rule if f != fact) for rule in joint if rivals & set(rule) <= {fact}]
            for fact in sorted(rivals)
        }
        if all(sum(len(rule) > 1 for rule in some) <= _MOST_JOINT_RULES for some in left.values()):
            ways = [join("and", [*all_of((fact,)), *none_of(some)]) for fact, some in left.items()]
            return [*singles, join("or", ways)]
        # Under a quantifier, planners derive the condition instead of multiplying it out.
        held = join("or", [join("and", all_of(rule)) for rule in joint])
        return [*singles, f"(not (exists (?any - {UNIT_TYPE}) {held}))"]

    def _test(self, skills: Sequence[int]) -> str:
        """A test of as few arguments as tell these skills from the action's others."""
        arguments, parameters = self._action.skills, self._action.parameters
        every = tuple(range(len(parameters)))
        for places in (*((place,) for place in every), every):
            values = {n: tuple(arguments[n][place] for place in places) for n in self._skills}
            inside = dict.fromkeys(values[n] for n in skills)
            if sum(value in inside for value in values.values()) == len(skills):
                break
        tests = [
            [f"(= {parameters[p]} {name})" for p, name in zip(places, one, strict=True)] for one in inside
        ]
        return join("or", [join("and", parts) for parts in tests])

    def _only_for(self, clause: Clause, skills: Sequence[int]) -> str:
        if clause.kind != "turn":
            return f"(when {self._test(skills)} {clause})"
        old, new = map(write, clause.atoms)
        return f"(when (and {self._test(skills)} {old}) (and (not {old}) {new}))"
