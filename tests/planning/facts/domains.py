"""Small domains for tests of search and export."""

import random
from types import SimpleNamespace

import numpy as np

from cefito_core import Observation, Planner
from cefito_core.domain.ground import Domain, Fact, Rule, Skill, Thing
from tests.planning.facts.scripted import manifest_of


def planner_of(domain):
    """It plans between states that `seen` encodes."""
    return Planner(manifest_of(domain), SimpleNamespace(device="cpu"))


def seen(domain, state):
    return Observation(np.isin(range(len(domain.facts)), state).astype(np.float32), True)


def haphazard(seed):
    """Five things and sixteen skills with random effects, rules and costs, and a state."""
    rng = random.Random(seed)
    owners = [thing for thing in range(5) for _ in range(2 if thing < 3 else rng.randint(2, 4))]
    facts_of = [[fact for fact, owner in enumerate(owners) if owner == thing] for thing in range(5)]

    def some_facts(most, first=0):
        return tuple(rng.choice(facts) for facts in rng.sample(facts_of[first:], rng.randint(1, most)))

    skills = []
    for number in range(16):
        arguments = f"a{number % 4}", f"a{number // 4 % 2}"
        template = f"{('shift', 'swap')[number // 8]} _ to _"
        effects = {}
        if rng.random() < 0.6:
            effects["sets"] = some_facts(2, first=3 * (seed % 2))  # odd seeds keep three pure toggles
            effects["result"] = effects["sets"][0]
        if not effects or rng.random() < 0.2:
            turned = rng.sample(facts_of, rng.randint(1, 3))
            effects["turns"] = tuple(pair for f in turned for pair in zip(f, f[1:] + f[:1], strict=True))
        skills.append(
            Skill(
                name=template.replace("_", "{}").format(*arguments),
                template=template,
                arguments=arguments,
                rules=tuple(Rule(facts=some_facts(3)) for _ in range(rng.randint(0, 6))),
                cost=rng.choice([0.5, 1, 1, 2, 7.25]),
                **effects,
            )
        )
    things = [Thing(name=f"thing{number}") for number in range(5)]
    facts = [Fact(name=f"fact {number}", thing=owner) for number, owner in enumerate(owners)]
    return Domain(things=things, facts=facts, skills=skills), tuple(map(rng.choice, facts_of))
