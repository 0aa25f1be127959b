"""The text of `domain.pddl`, `problem.pddl` and `skills.json`."""

from __future__ import annotations

import itertools
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from cefito_core.domain.ground import State
from cefito_core.domain.pddl.classical import UNIT, classical_actions
from cefito_core.domain.pddl.durative import FREE, Durative
from cefito_core.domain.pddl.export import Export, Written
from cefito_core.domain.pddl.names import AT, AWAY
from cefito_core.domain.pddl.text import block, code, comment, write
from cefito_core.domain.schema import Schema

SKILLS = "skills.json"
SIGNATURE = "; Learned by CEFITO."
_REQUIRED_BY = {
    "(:durative-action ": ":durative-actions",
    "(load ": ":fluents",
    "(or ": ":disjunctive-preconditions",
    "(= ": ":equality",
    "(exists ": ":existential-preconditions",
    "(forall ": ":universal-preconditions :conditional-effects",
    "(when ": ":conditional-effects",
    "(total-cost)": ":action-costs",
}
_MOST_NODES = 255  # PlanSys2 numbers the nodes of a formula with 8 bits


def pddl_files(
    schema: Schema,
    start: State,
    accepted: Iterable[bool],
    allowed: Iterable[bool],
    certain: float,
    costs: bool = True,
    durative: bool = False,
) -> dict[str, str]:
    """By file name. The domain does not depend on the request.

    accepted: for each fact, whether it may hold at the end. allowed: for each ground skill.
    certain: the certainty from which a doubt is a precondition.
    costs: without them no quantifier is written either where one can be avoided, since PlanSys2 has neither.
    """
    export = Export(schema, certain)
    files = _Files(export, Durative(export) if durative else None, costs)
    return {
        "domain.pddl": files.domain(),
        "problem.pddl": files.problem(start, list(accepted), list(allowed)),
        SKILLS: json.dumps(files.steps(), indent=1) + "\n",
    }


def too_large_for_plansys2(files: Mapping[str, str]) -> list[str]:
    """The actions, and `the goal`, with a formula of more nodes than PlanSys2 can number."""
    pieces = re.split(r"\(:(?:durative-)?action (\S+)", code(files["domain.pddl"]))
    texts = dict(zip(pieces[1::2], pieces[2::2], strict=True))
    texts["the goal"] = files["problem.pddl"].partition("(:goal")[2]
    return [
        name
        for name, text in texts.items()
        if any(part.count("(") + 2 * part.count("(= ") > _MOST_NODES for part in text.split(":"))
    ]


class _Files:
    def __init__(self, export: Export, durative: Durative | None, costs: bool) -> None:
        self._export, self._names, self._durative = export, export.names, durative
        self._actions = durative.actions() if durative else classical_actions(export, quantify=costs)
        declared = [action.cost for _, action in export.actions]
        self._costs = _whole(declared) if costs and not durative and set(declared) != {1} else []
        self._varying = {
            one.name: self._names.claim(f"cost {one.name}", "cost")
            for one in self._actions
            if self._costs and len({self._costs[numbers[0]] for numbers in one.steps.values()}) > 1
        }

    def steps(self) -> dict[str, str | list[str]]:
        """A durative export has a list of steps for each skill, since they say where objects come from."""
        steps = defaultdict(list)
        for action in self._actions:
            for arguments, numbers in action.steps.items():
                for name in dict.fromkeys(self._export.actions[number][1].name for number in numbers):
                    steps[name].append(write(action.name, *arguments))
        return {name: found if self._durative else found[0] for name, found in steps.items()}

    def domain(self) -> str:
        names, durative = self._names, self._durative
        actions = [f"{comment(one.title)}\n  {self._action(one)}" for one in self._actions]
        text = code("\n".join(actions)).replace("(= ?duration", "")
        needed = [":strips", ":typing", *[":negative-preconditions"] * (not durative)]
        needed += [need for sign, needs in _REQUIRED_BY.items() if sign in text for need in needs.split()]
        part, hierarchy = ("place", "place") if durative else ("part", "place - object part - place")
        constants = [
            f"{' '.join(map(names.constants.__getitem__, some))} - {kind}"
            for kind, some in ((part, names.objects), ("place", names.places))
            if some
        ]
        types = [hierarchy] * bool(constants) + ["unit - object"] * (UNIT in text)
        constants += ["the-unit - unit"] * (UNIT in text)
        located = [AT, AWAY] if durative else [AT]
        predicates = [write(name, f"?x - {part} ?p - place") for name in located if names.objects]
        predicates += [*map(write, names.predicates.values())]
        predicates += [FREE, *map(write, durative.opposites.values())] if durative else []
        predicates += [write(one.can, _typed(one)) for one in self._actions]
        functions = ["(total-cost) - number"] * bool(self._costs)
        functions += [
            f"{write(self._varying[one.name], _typed(one))} - number"
            for one in self._actions
            if one.name in self._varying
        ]
        functions += ["(load ?p - place)"] * bool(durative and durative.counts)
        sections = [write(":requirements", *dict.fromkeys(needed))]
        sections += [write(":types", *types), block(":constants", constants)] if types else []
        sections += [block(":predicates", predicates), *[block(":functions", functions)] * bool(functions)]
        header = f"{SIGNATURE} can-ACTION: these arguments make a skill that may be planned.\n"
        return f"{header}{block('define (domain cefito)', [*sections, *actions], 2)}\n"

    def problem(self, start: State, accepted: Sequence[bool], allowed: Sequence[bool]) -> str:
        assignments, goal = self._export.grounder.assignments, []
        barred = defaultdict(set)
        for (variable, value), fine in zip(assignments, accepted, strict=True):
            if not fine:
                barred[variable].add(value)
        for variable, values in barred.items():
            goal += (self._durative or self._names).none_of(variable, values)
        sections = [
            "(:domain cefito)",
            block(":init", self._initial(dict(assignments[fact] for fact in start), allowed)),
            f"(:goal {block('and', goal)})",
            *["(:metric minimize (total-cost))"] * bool(self._costs),
        ]
        return block("define (problem cefito-request)", sections, 2) + "\n"

    def _initial(self, start: dict[str, str], allowed: Sequence[bool]) -> Iterator[str]:
        names, durative = self._names, self._durative
        yield from (names.atom(*assignment) for assignment in start.items())
        if durative:
            yield FREE
            assignments = self._export.grounder.assignments
            yield from (durative.opposite(name, value) for name, value in assignments if start[name] != value)
            for place, load in durative.loads(start).items() if durative.counts else ():
                yield write("=", write("load", names.constants[place]), str(load))
        for action in self._actions:
            for arguments, numbers in action.steps.items():
                if any(allowed[number] for number in numbers):
                    yield write(action.can, *arguments)
            if action.name in self._varying:
                kinds = [
                    names.objects if kind == "part" else names.constants
                    for kind in action.parameters.values()
                ]
                for arguments in itertools.product(
                    *([names.constants[one] for one in kind] for kind in kinds)
                ):
                    cost = self._costs[action.steps[arguments][0]] if arguments in action.steps else 0
                    yield write("=", write(self._varying[action.name], *arguments), str(cost))
        if self._costs:
            yield "(= (total-cost) 0)"

    def _action(self, action: Written) -> str:
        conditions, effects = (
            [write(action.can, *action.parameters), *action.conditions],
            list(action.effects),
        )
        head, number = (
            f"{action.name}\n    :parameters ({_typed(action)})",
            next(iter(action.steps.values()))[0],
        )
        if self._durative:
            duration = self._export.actions[number][1].cost
            early = [one for one in (f"(not {FREE})", *effects) if one.startswith("(not ")]
            timed = [f"(at start {one})" for one in early]
            timed += [f"(at end {one})" for one in (*effects, FREE) if one not in early]
            return (
                f"(:durative-action {head}\n    :duration (= ?duration {duration:f})\n"
                f"    :condition {block('and', (f'(at start {one})' for one in (FREE, *conditions)), 6)}\n"
                f"    :effect {block('and', timed, 6)})"
            )
        if self._costs:
            varying = self._varying.get(action.name)
            amount = write(varying, *action.parameters) if varying else self._costs[number]
            effects.append(f"(increase (total-cost) {amount})")
        return (
            f"(:action {head}\n    :precondition {block('and', conditions, 6)}\n"
            f"    :effect {block('and', effects, 6)})"
        )


def _whole(costs: list[float]) -> list[int]:
    """Planners take whole numbers, so all are scaled by one power of ten."""
    scale = 1
    while min(costs) * scale < 100 and not all(math.isclose(c * scale, round(c * scale)) for c in costs):
        scale *= 10
    return [round(cost * scale) for cost in costs]


def _typed(action: Written) -> str:
    return " ".join(f"{name} - {kind}" for name, kind in action.parameters.items())
