import ast
import itertools
import json
import random
import re
from functools import partial

import pytest
from unified_planning.io import PDDLReader
from unified_planning.shortcuts import OneshotPlanner, get_environment

from cefito_core.domain.ground import Domain, Fact, Rule, Skill, Thing
from cefito_core.planning.pddl.names import Names
from cefito_core.worlds import domains
from cefito_core.worlds.domains import Referee
from cefito_ros.adapters import plansys2
from tests.planning.facts import scripted
from tests.planning.facts.domains import haphazard, planner_of, seen

NAMES = [
    "открыть ящик",
    "закрыть ящик",
    "open (drawer)",
    "open drawer!",
    "open_drawer",
    "and",
    "3",
    'x)) (:action evil ; "?y - object',
    "café",
    "cafe",
    "after cafe",
]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Fast Downward leaves its working file in the current folder
    get_environment().credits_stream = None


def read(files):
    problem = PDDLReader().parse_problem_string(files["domain.pddl"], files["problem.pddl"])
    skills = {step: name for name, step in json.loads(files["skills.json"]).items()}
    return problem, lambda action, given: skills[f"({' '.join([action.name, *map(str, given)])})"]


def solve(files, engine="fast-downward"):
    """The skills of Fast Downward's plan, given only the exported files."""
    problem, name_of = read(files)
    with OneshotPlanner(name=engine) as downward:
        plan = downward.solve(problem).plan
    return plan and [name_of(step.action, step.actual_parameters) for step in plan.actions]


def export(domain, start, goal, **options):
    return planner_of(domain).to_pddl(seen(domain, start), seen(domain, goal), **options)


@pytest.mark.parametrize(
    ("make", "actions"),
    [(lambda: domains.blocks(4, 3), 1), (lambda: domains.hanoi(6), 1), (lambda: domains.lights(2, 3), 1)],
    ids=["blocks", "hanoi", "lights"],
)
def test_fast_downward_finds_a_plan_that_works(make, actions):
    (domain, start), rng = make(), random.Random(0)
    referee = Referee(domain)
    goal = referee.wander(start, 41, rng)
    files = export(domain, start, goal)
    assert files["domain.pddl"].count("(:action ") == actions
    assert goal != start and referee.follow(start, solve(files)) == goal


@pytest.mark.filterwarnings("ignore:We cannot establish")  # it takes any function for fractional
def test_an_optimal_planner_pays_what_we_pay():
    domain, start = domains.bins(3)
    domain = domains.with_costs(domain, random.Random(1))
    planner, wants = planner_of(domain), ["move part0 to bin2", "move part1 to bin1", "close bin2"]
    files = planner.to_pddl(seen(domain, start), wants, forbidden=["open bin1"])
    assert "(or " not in files["domain.pddl"] and "(can-open bin1)" not in files["problem.pddl"]
    cost_of = {skill.name: skill.cost for skill in domain.skills}
    theirs = solve(files, "fast-downward-opt")
    ours = planner.plan(seen(domain, start), wants)
    assert sum(map(cost_of.get, theirs)) == pytest.approx(ours.cost)
    assert [item["action"] for item in plansys2.to_items(ours, json.loads(files["skills.json"]))].count(
        "(move-to part0 bin2)"
    ) == 1


def parse(text):
    words = re.findall(r"[()]|[^\s()]+", re.sub(";.*", "", text))
    return ast.literal_eval("".join({"(": "[", ")": "],"}.get(word, f"{word!r},") for word in words))[0]


def holds(condition, atoms):
    head, *rest = condition
    if head == "exists":
        return holds(rest[1], atoms)
    if head in ("and", "or"):
        return (all if head == "and" else any)(holds(part, atoms) for part in rest)
    return (
        not holds(*rest, atoms)
        if head == "not"
        else rest[0] == rest[1]
        if head == "="
        else tuple(condition) in atoms
    )


def literals(effect, atoms):
    """Each atom that the effect deletes or adds, after whether it adds it."""
    head, *rest = effect
    if head == "and":
        return [one for part in rest for one in literals(part, atoms)]
    if head == "when":
        return literals(rest[1], atoms) if holds(rest[0], atoms) else []
    return [(False, tuple(rest[0])) if head == "not" else (True, tuple(effect))]


def filled(tree, values):
    return values.get(tree, tree) if isinstance(tree, str) else [filled(part, values) for part in tree]


@pytest.mark.parametrize(
    "make",
    [
        *(partial(haphazard, seed) for seed in range(8)),
        partial(domains.blocks, 3, 2),
        partial(domains.hanoi, 5),
    ],
)
def test_the_lifted_actions_allow_and_do_exactly_what_the_skills_do(make):
    domain, start = make()
    files, names = export(domain, start, start, costs=False), Names(domain)
    actions = {part[1]: part for part in parse(files["domain.pddl"]) if part[0] == ":action"}
    (initial,) = (set(map(tuple, part[1:])) for part in parse(files["problem.pddl"]) if part[0] == ":init")
    fixed = initial - {names.atoms[fact] for fact in start}
    for skill, (name, *given) in zip(domain.skills, names.steps, strict=True):
        *_, condition, _, effect = filled(actions[name], dict(zip(actions[name][3][::3], given, strict=True)))
        for state in itertools.product(*map(domain.facts_of, range(len(start)))):
            after = domain.predict(state, skill) if domain.can_start(state, skill) else state
            atoms = {names.atoms[fact] for fact in state}
            for adds, atom in sorted(literals(effect, atoms)) if holds(condition, atoms | fixed) else ():
                (atoms.add if adds else atoms.discard)(atom)
            assert atoms == {names.atoms[fact] for fact in after}


@pytest.mark.parametrize("as_arguments", [False, True])
def test_names_stay_text_and_never_collapse(as_arguments):
    """A chain in which each skill can start only after the one before."""
    names = [f"go {name}" for name in NAMES] if as_arguments else NAMES
    skills = [
        Skill(
            name=name,
            template="go _" if as_arguments else name,
            arguments=(NAMES[n - 1],) * as_arguments,
            result=n,
            sets=(n,),
            rules=[Rule(facts=(other,)) for other in range(len(names) + 1) if other != n - 1],
        )
        for n, name in enumerate(names, 1)
    ]
    facts = [Fact(name=name, thing=0) for name in ("nowhere)\n(yet", *names)]
    files = export(Domain(things=[Thing(name="it")], facts=facts, skills=skills), (0,), (len(names),))
    assert all(text.isascii() for text in files.values())
    assert solve(files) == names


def test_many_rules_on_pairs_do_not_blow_up_the_files_or_the_planner():
    domain, start = domains.bins(5)
    parts = range(3, 15)  # the facts of every part but the first
    rules = [Rule(facts=(a, b)) for a in parts for b in parts if a // 3 < b // 3 and a % 3 == b % 3 != 2]
    skills = [domain.skills[0], domain.skills[1].model_copy(update={"rules": rules}), *domain.skills[2:]]
    domain = domain.model_copy(update={"skills": skills})
    files = planner_of(domain).to_pddl(seen(domain, start), ["move part0 to bin1"])
    assert "(exists " in files["domain.pddl"] and len(files["domain.pddl"]) < 5000
    plan = solve(files)
    assert len(plan) > 3 and Referee(domain).follow(start, plan)[0] == 1


def test_a_skill_with_a_fault_or_a_likely_doubt_is_not_offered():
    doubt = Rule(facts=(0,), certainty=0.6)
    domain = scripted.domain(switch_lamp_on={"fault": "seldom"}, open_door={"doubts": (doubt,)})
    files = export(domain, (0, 2, 4), (0, 3, 4))
    assert "switch lamp on" in json.loads(files["skills.json"])
    assert solve(files) is None
