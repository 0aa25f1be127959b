"""The text of `domain.pddl`, `problem.pddl` and `skills.json`."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Iterable, Sequence

from cefito_core.domain.ground import Domain
from cefito_core.planning.facts.search import Problem
from cefito_core.planning.pddl.lifting import Lifted, write
from cefito_core.planning.pddl.names import UNIT, UNIT_TYPE, Action, Names

SKILLS = "skills.json"
SIGNATURE = "; Learned by CEFITO."
_REQUIRED_BY = {
    "(or ": ":disjunctive-preconditions",
    "(not (and ": ":disjunctive-preconditions",
    "(= ?": ":equality",
    "(exists ": ":existential-preconditions",
    "(when ": ":conditional-effects",
    "(increase ": ":action-costs",
}


def pddl_files(
    domain: Domain, usable: Sequence[int], problem: Problem, certain: float, with_costs: bool
) -> dict[str, str]:
    """By file name. The domain does not depend on the problem; doubts from `certain` up are preconditions."""
    names, costs = Names(domain), _whole_costs(domain) if with_costs else []
    steps = {skill.name: write(step) for skill, step in zip(domain.skills, names.steps, strict=True)}
    return {
        "domain.pddl": _domain(domain, names, usable, costs, certain),
        "problem.pddl": _problem(domain, names, problem, costs),
        SKILLS: json.dumps(steps, indent=1) + "\n",
    }


def _domain(domain: Domain, names: Names, usable: Sequence[int], costs: list[int], certain: float) -> str:
    actions = []
    for action in names.actions:
        lifted = Lifted(domain, names, action, usable, certain)
        if costs:
            amount = _one_cost(action, costs) or write((action.cost, *action.parameters))
            lifted.effects.append(f"(increase (total-cost) {amount})")
        conditions = [write((action.can, *action.parameters)), *lifted.conditions]
        actions.append(
            f"{_comment(action.template)}\n  (:action {action.name}\n    :parameters ({_typed(action)})\n"
            f"    :precondition {_block('and', conditions, 6)}\n"
            f"    :effect {_block('and', lifted.effects, 6)})"
        )
    needed = dict.fromkeys(
        need for sign, need in _REQUIRED_BY.items() if any(sign in _code(a) for a in actions)
    )
    used = {atom[0]: fact for fact, atom in enumerate(names.atoms)}
    predicates = [_declared(action.can, action) for action in names.actions]
    predicates += [_declared(a.result, a) for a in names.actions if used.pop(a.result, None) is not None]
    predicates += [f"{_comment(domain.facts[fact].name)}\n    ({name})" for name, fact in used.items()]
    sections = [write((":requirements", ":strips", ":typing", ":negative-preconditions", *needed))]
    objects = names.objects | ({UNIT_TYPE: [UNIT]} if _REQUIRED_BY["(exists "] in needed else {})
    if objects:
        sections.append(write((":types", *objects)))
        sections.append(_block(":constants", [f"{' '.join(o)} - {kind}" for kind, o in objects.items()]))
    sections.append(_block(":predicates", predicates))
    if costs:
        varying = [_declared(a.cost, a) for a in names.actions if not _one_cost(a, costs)]
        sections.append(_block(":functions", [f"{name} - number" for name in ("(total-cost)", *varying)]))
    header = f"{SIGNATURE} after-SKILL: that skill's result holds. can-SKILL: it may be planned.\n"
    return f"{header}{_block('define (domain cefito)', [*sections, *actions], 2)}\n"


def _problem(domain: Domain, names: Names, problem: Problem, costs: list[int]) -> str:
    facts = [write(names.atoms[fact]) for fact in problem.start]
    for action in names.actions:
        facts += [write((action.can, *given)) for n, given in action.skills.items() if problem.allowed[n]]
        if costs and not _one_cost(action, costs):
            known = {given: costs[number] for number, given in action.skills.items()}
            for given in itertools.product(*(names.objects[kind] for kind in action.types)):
                facts.append(f"(= {write((action.cost, *given))} {known.get(given, 0)})")
    goal = []
    for rivals in map(domain.facts_of, range(len(domain.things))):
        accepted = [fact for fact in rivals if problem.accepted[fact]]
        if len(accepted) == 1:
            goal.append(write(names.atoms[accepted[0]]))
        else:
            goal += [f"(not {write(names.atoms[fact])})" for fact in rivals if fact not in accepted]
    sections = [
        "(:domain cefito)",
        _block(":init", facts + ["(= (total-cost) 0)"] * bool(costs)),
        f"(:goal {_block('and', goal)})",
        *["(:metric minimize (total-cost))"] * bool(costs),
    ]
    return _block("define (problem cefito-request)", sections, 2) + "\n"


def _whole_costs(domain: Domain) -> list[int]:
    """Empty if every cost is 1. Planners take whole numbers, so all are scaled by one power of ten."""
    costs = [skill.cost for skill in domain.skills]
    if set(costs) == {1}:
        return []
    scale = 1
    while min(costs) * scale < 100 and not all(math.isclose(c * scale, round(c * scale)) for c in costs):
        scale *= 10
    return [round(cost * scale) for cost in costs]


def _one_cost(action: Action, costs: list[int]) -> int | None:
    first, *others = {costs[number] for number in action.skills}
    return None if others else first


def _typed(action: Action) -> str:
    return " ".join(f"{name} - {kind}" for name, kind in zip(action.parameters, action.types, strict=True))


def _declared(name: str, action: Action) -> str:
    return write((name, _typed(action)) if action.types else (name,))


def _block(head: str, lines: Iterable[str], indent: int = 4) -> str:
    return f"({head}" + "".join(f"\n{' ' * indent}{line}" for line in lines) + ")"


def _comment(text: str) -> str:
    """A user's words on one line of ASCII, where they cannot become code."""
    return f"; {json.dumps(text)}"


def _code(text: str) -> str:
    return "\n".join(line.partition(";")[0] for line in text.splitlines())
