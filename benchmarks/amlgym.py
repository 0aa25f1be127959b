"""The core of the operator learner against SAM, on the traces and problems of AMLGym.

Both learn from the same traces. Fast Downward solves the problems with each learned domain, and the true
domain judges the plans. It needs an environment of its own:

    pip install . unified-planning up-fast-downward pddl-plus-parser==3.14.7 n-sam==1.3.1 anytree
    pip install --no-deps amlgym
    python benchmarks/amlgym.py [DOMAIN]... [--traces 10] [--problems 10]

AMLGym's states are predicates, and its actions come with their arguments. So this tests `fit_effect` and
`never_seen`, which every effect and precondition comes from, and not how a cell's habits are weighed.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import itertools
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np
from pddl_plus_parser.lisp_parsers import DomainParser, TrajectoryParser
from sam_learning.learners import SAMLearner
from unified_planning.engines import SequentialPlanValidator, ValidationResultStatus
from unified_planning.io import PDDLReader

from cefito_core.domain.pddl.text import code, negated, write
from cefito_core.learning.domain.tables import fit_effect, fixed_value, never_seen
from cefito_core.learning.domain.traces import UNKNOWN

DATA = Path(str(distribution("amlgym").locate_file("amlgym/benchmarks")))
DOWNWARD = str(distribution("up_fast_downward").locate_file("up_fast_downward/downward/fast-downward.py"))
SECONDS = 10

Atom = tuple[str, ...]
Step = tuple[Atom, set[Atom], set[Atom]]  # the arguments, and the states before and after


def read_steps(traces: list[Path]) -> dict[str, list[Step]]:
    steps = defaultdict(list)
    for trace in traces:
        parts = re.split(r"\(:(?:state|action)", trace.read_text().lower())[1:]
        atoms = [{tuple(atom.split()) for atom in re.findall(r"\(([^()]*)\)", part)} for part in parts]
        for before, ((name, *arguments),), after in zip(atoms[::2], atoms[1::2], atoms[2::2], strict=False):
            steps[name].append((tuple(arguments), before, after))
    return steps


def learn_action(signature: Any, action: Any, steps: list[Step]) -> str:
    """One column for each predicate over the action's parameters and the domain's constants."""
    terms = {f"?{one.name}": one.type for one in action.parameters}
    parameters = list(terms)
    terms |= {one.name: one.type for one in signature.all_objects}
    atoms = [
        (fluent.name, *chosen)
        for fluent in signature.fluents
        for chosen in itertools.permutations(terms, fluent.arity)
        if all(
            one.type.is_compatible(terms[term]) for one, term in zip(fluent.signature, chosen, strict=True)
        )
    ]
    values = np.zeros((2, len(steps), len(atoms)), np.int64)
    unclear = np.zeros(values.shape[1:], bool)
    for row, (arguments, *states) in enumerate(steps):
        binding = dict(zip(parameters, arguments, strict=True))
        bound = [tuple(binding.get(term, term) for term in atom) for atom in atoms]
        # Where two arguments are one object, a change may belong to either column.
        unclear[row] = [
            bound.count(atom) > 1 and (atom in states[0]) != (atom in states[1]) for atom in bound
        ]
        values[:, row] = [[atom in state for atom in bound] for state in states]
    conditions, effects = [], []
    for atom, before, after in zip(atoms, values[0].T, np.where(unclear, UNKNOWN, values[1]).T, strict=True):
        literals = negated(write(*atom)), write(*atom)
        conditions += [literals[1 - value] for value in never_seen(before, 2)]
        if (table := fit_effect(before, after, np.ones(len(steps)), 2)) is not None:
            effects.append(literals[fixed_value(table) or 0])
    for (i, one), (j, other) in itertools.combinations(enumerate(parameters), 2):
        if terms[one] == terms[other] and all(step[0][i] != step[0][j] for step in steps):
            conditions.append(negated(write("=", one, other)))
    typed = write(*(f"{name} - {terms[name].name}" for name in parameters))
    body = ":precondition", write("and", *conditions), ":effect", write("and", *effects)
    return write(":action", action.name, ":parameters", typed, *body)


def ours(domain: Path, traces: list[Path]) -> str:
    """The true domain gives only its types, predicates and the actions' parameters, as it does to SAM."""
    signature, steps = PDDLReader().parse_problem(str(domain)), read_steps(traces)
    head = code(domain.read_text().lower()).partition("(:action")[0]
    actions = [learn_action(signature, one, steps[one.name]) for one in signature.actions if steps[one.name]]
    return "\n".join([head, *actions, ")"])


def sam(domain: Path, traces: list[Path]) -> str:
    signature, observations = DomainParser(domain, partial_parsing=True).parse_domain(), []
    for trace in traces:
        text = trace.read_text().replace("(:trajectory", "(").replace("(:action", "(operator:")
        Path("trace").write_text(text.replace("(:state", "(:init", 1))
        observations.append(TrajectoryParser(signature).parse_trajectory(Path("trace")))
    return str(SAMLearner(partial_domain=signature).learn_action_model(observations)[0].to_pddl())


def outcome(learned: str, domain: Path, problem: Path) -> str:
    name = re.findall(r"\(:domain\s+([^\s)]+)", problem.read_text())[0]  # one domain spells its own otherwise
    Path("learned.pddl").write_text(re.sub(r"\(domain\s+[^\s)]+", f"(domain {name}", learned, count=1))
    Path("sas_plan").unlink(missing_ok=True)
    options = ["--alias", "lama-first", "--overall-time-limit", str(SECONDS), "--overall-memory-limit", "2G"]
    ran = subprocess.run([sys.executable, DOWNWARD, *options, "learned.pddl", problem], capture_output=True)
    if not Path("sas_plan").exists():
        return "unsolvable" if ran.returncode in (10, 11, 12) else f"exit {ran.returncode}"
    return (
        "solved"
        if is_valid(code(Path("sas_plan").read_text()).replace(" )", ")"), domain, problem)
        else "wrong"
    )


@functools.cache
def is_valid(steps: str, domain: Path, problem: Path) -> bool:
    reader = PDDLReader()
    truth = reader.parse_problem(str(domain), str(problem))
    plan = reader.parse_plan_string(truth, steps)
    return bool(SequentialPlanValidator().validate(truth, plan).status == ValidationResultStatus.VALID)


def numbered(folder: Path, count: int) -> list[Path]:
    return sorted(folder.iterdir(), key=lambda path: int(path.name.split("_")[0]))[:count]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domains", nargs="*")
    parser.add_argument("--traces", type=int, default=10)
    parser.add_argument("--problems", type=int, default=10)
    given = parser.parse_args()
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for name in given.domains or sorted(path.name for path in (DATA / "trajectories/learning").iterdir()):
            domain, traces = (
                DATA / f"domains/{name}.pddl",
                numbered(DATA / "trajectories/learning" / name, given.traces),
            )
            for learner in (ours, sam):
                learned, problems = (
                    learner(domain, traces),
                    numbered(DATA / "problems/solving" / name, given.problems),
                )
                outcomes = Counter(outcome(learned, domain, problem) for problem in problems)
                totals[learner.__name__] += outcomes
                print(f"{name:12} {learner.__name__:5} {dict(outcomes)}", flush=True)
    for learner_name, outcomes in totals.items():
        print(f"{'all':12} {learner_name:5} {dict(outcomes)}")


if __name__ == "__main__":
    main()
