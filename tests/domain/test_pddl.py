import ast
import json
import random
import re
from functools import cache

import pytest
from unified_planning.io import PDDLReader
from unified_planning.shortcuts import OneshotPlanner, get_environment

from cefito_core.bundle.migrations import schema_of
from cefito_core.data.knowledge import Knowledge
from cefito_core.domain.amend import amend
from cefito_core.domain.ground import Domain, Fact, Rule, Skill, Thing
from cefito_core.domain.grounding import ground
from cefito_core.domain.pddl.files import pddl_files, too_large_for_plansys2
from cefito_core.learning.domain.learn import learn_schema
from cefito_core.worlds import domains
from cefito_core.worlds.domains import Referee
from cefito_ros.adapters import plansys2
from tests.learning.domain import cells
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


def learned(world, **declared):
    """The schema from 30 jobs, and the world's states."""
    truth, traces = cells.jobs(world)
    return learn_schema(traces, Knowledge(any_arguments=True, **declared)), truth


def files_for(schema, start, goal, **options):
    domain = ground(schema)
    accepted = [fact in goal for fact in range(len(domain.facts))]
    return pddl_files(schema, start, accepted, [not skill.fault for skill in domain.skills], 0.5, **options)


def test_blocks_read_like_a_textbook_and_fast_downward_solves_them():
    schema, truth = learned("blocks")
    start, goal = (
        tuple(text.split()) for text in ("a red green d yellow purple", "green blue yellow purple white c")
    )
    files = files_for(schema, truth.facts(start), truth.facts(goal))
    assert len(files["domain.pddl"]) < 3000
    assert truth.world.run(start, solve(files)) == goal
    assert not too_large_for_plansys2(files_for(schema, truth.facts(start), truth.facts(goal), costs=False))


@pytest.mark.parametrize("world", ["gripper", "lathe"])
def test_fast_downward_solves_cells_with_a_gripper_and_with_counts(world):
    schema, truth = learned(world)
    _, start, skills = cells.episodes(world)[0]
    goal = truth.world.run(start, skills)
    assert truth.world.run(start, solve(files_for(schema, truth.facts(start), truth.facts(goal)))) == goal


def test_plansys2_gets_no_negated_conjunction_quantifier_or_conditional_effect():
    schema, truth = learned("vials")
    start = truth.facts(truth.world.tidy_states()[0])
    domain = files_for(schema, start, start, costs=False)["domain.pddl"]
    assert "(or (not (is-at ?x spinner)) (lid-is-open))" in domain
    assert not re.search(r"\(not \(and|\(forall|\(exists|\(when", domain)


def test_popf_gets_no_subtype_and_no_negated_or_alternative_condition():
    schema, truth = learned("gripper")
    start = truth.facts(cells.episodes("gripper")[0][1])
    files = files_for(schema, start, start, durative=True)
    assert "(:types place)" in files["domain.pddl"] and "- part" not in files["domain.pddl"]
    conditions = [one[":condition"] for one in Interpreter(files).actions.values()]
    assert conditions and not {part[2][0] for one in conditions for part in one[1:]} & {"not", "or", "forall"}


def test_a_formula_that_plansys2_cannot_number_is_named():
    domain, start = domains.tokens(20)
    schema = schema_of(domain)
    assert not too_large_for_plansys2(files_for(schema, start, start, costs=False))
    anywhere_else = set(range(len(domain.facts))) - set(range(0, len(domain.facts), 3))
    assert too_large_for_plansys2(files_for(schema, start, anywhere_else, costs=False)) == ["the goal"]


@pytest.mark.filterwarnings("ignore:We cannot establish")  # it takes any function for fractional
def test_an_optimal_planner_pays_what_we_pay():
    domain, start = domains.bins(3)
    domain = domains.with_costs(domain, random.Random(1))
    planner, wants = planner_of(domain), ["move part0 to bin2", "move part1 to bin1", "close bin2"]
    files = planner.to_pddl(seen(domain, start), wants, forbidden=["open bin1"])
    assert "(can-open-bin1)" not in files["problem.pddl"]
    cost_of = {skill.name: skill.cost for skill in domain.skills}
    theirs = solve(files, "fast-downward-opt")
    ours = planner.plan(seen(domain, start), wants)
    assert sum(map(cost_of.get, theirs)) == pytest.approx(ours.cost)
    assert [item["action"] for item in plansys2.to_items(ours, json.loads(files["skills.json"]))].count(
        "(move-part0-to-bin2)"
    ) == 1


@cache
def parse(text):
    words = re.findall(r"[()]|[^\s()]+", re.sub(";.*", "", text))
    return ast.literal_eval("".join({"(": "[", ")": "],"}.get(word, f"{word!r},") for word in words))[0]


def filled(tree, values):
    return values.get(tree, tree) if isinstance(tree, str) else [filled(part, values) for part in tree]


class Interpreter:
    """Runs exported files as PDDL defines. A state is its atoms, and `("=", place, load)` for each load."""

    def __init__(self, files):
        sections = parse(files["domain.pddl"])[2:]
        self.actions = {
            one[1]: dict(zip(one[2::2], one[3::2], strict=True)) for one in sections if "action" in one[0]
        }
        self.members, names = {"part": [], "place": [], "unit": []}, []
        words = iter(next((one[1:] for one in sections if one[0] == ":constants"), []))
        for word in words:
            if word == "-":
                self.members[next(words)], names = names, []
            else:
                names.append(word)
        self.members["place"] += self.members["part"]

    @staticmethod
    def state(files):
        (initial,) = (part[1:] for part in parse(files["problem.pddl"]) if part[0] == ":init")
        return {("=", one[1][-1], int(one[2])) if one[0] == "=" else tuple(one) for one in initial}

    def each(self, declared, body):
        return [filled(body, {declared[0]: member}) for member in self.members[declared[2]]]

    def holds(self, condition, atoms):
        head, *rest = condition
        if head in ("and", "or", "forall", "exists", "at"):
            parts = rest if head in ("and", "or") else rest[1:] if head == "at" else self.each(*rest)
            return (any if head in ("or", "exists") else all)(self.holds(part, atoms) for part in parts)
        if head == "<":
            return any(("=", rest[0][1], load) in atoms for load in range(int(rest[1])))
        if head == "not":
            return not self.holds(*rest, atoms)
        return rest[0] == rest[1] if head == "=" else tuple(condition) in atoms

    def literals(self, effect, atoms):
        """Each atom that the effect deletes or adds, after whether it adds it."""
        head, *rest = effect
        if head in ("and", "forall", "at"):
            parts = rest if head == "and" else rest[1:] if head == "at" else self.each(*rest)
            return [one for part in parts for one in self.literals(part, atoms)]
        if head == "when":
            return self.literals(rest[1], atoms) if self.holds(rest[0], atoms) else []
        if head in ("increase", "decrease"):
            (old,) = (atom for atom in atoms if atom[:2] == ("=", rest[0][1]))
            return [
                (False, old),
                (True, (*old[:2], old[2] + int(rest[1]) * (1 if head == "increase" else -1))),
            ]
        return [(False, tuple(rest[0])) if head == "not" else (True, tuple(effect))]

    def run(self, step, atoms):
        name, *given = parse(step)
        action = self.actions[name]
        values = dict(zip(action[":parameters"][::3], given, strict=True))
        if not self.holds(filled(action.get(":precondition") or action[":condition"], values), atoms):
            return None
        changes = self.literals(filled(action[":effect"], values), atoms)
        return (atoms - {atom for adds, atom in changes if not adds}) | {
            atom for adds, atom in changes if adds
        }


def without_doubts(schema):
    operators = [
        operator.model_copy(
            update={"preconditions": [one for one in operator.preconditions if not one.doubt]}
        )
        for operator in schema.operators
    ]
    return schema.model_copy(update={"operators": operators})


@cache
def made(name):
    """A schema and a state."""
    if isinstance(name, int):
        domain, start = haphazard(name)
        return schema_of(domain), start
    declared = {
        "regardless_of": {"move red vial to spinner": ["open lid"]},
        "not_while": {"open lid": ["discard green vial"]},
    }
    schema, truth = learned(name, **declared if name == "vials" else {})
    return without_doubts(schema), truth.facts(cells.episodes(name)[0][1])


@pytest.mark.parametrize("options", [{}, {"costs": False}, {"durative": True}], ids=str)
@pytest.mark.parametrize("name", [0, 1, "vials", "gripper", "lathe", "panel", "sorting"])
def test_the_actions_allow_and_do_exactly_what_the_skills_do(name, options):
    (schema, state), rng = made(name), random.Random(0)
    schema = schema if isinstance(name, str) else amend(schema, Knowledge())
    domain, files = ground(schema), files_for(schema, state, state, **options)
    pddl, atoms = Interpreter(files), Interpreter.state(files)
    for _ in range(8):
        moves = []
        for skill, steps in json.loads(files["skills.json"]).items():
            ours = [
                domain.predict(state, one)
                for one in domain.skills
                if one.name == skill and domain.can_start(state, one)
            ]
            theirs = [
                after
                for step in (steps if "durative" in options else [steps])
                if (after := pddl.run(step, atoms))
            ]
            assert len(ours) == len(theirs), skill
            moves += zip(ours, theirs, strict=True)
        state, atoms = rng.choice(moves)
    assert atoms == Interpreter.state(files_for(schema, state, state, **options))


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
    assert "(forall " in files["domain.pddl"]
    plan = solve(files)
    assert len(plan) > 3 and Referee(domain).follow(start, plan)[0] == 1


def test_a_skill_with_a_fault_or_a_likely_doubt_is_not_offered():
    doubt = Rule(facts=(0,), certainty=0.6)
    domain = scripted.domain(switch_lamp_on={"fault": "seldom"}, open_door={"doubts": (doubt,)})
    files = export(domain, (0, 2, 4), (0, 3, 4))
    assert "switch lamp on" in json.loads(files["skills.json"])
    assert solve(files) is None
