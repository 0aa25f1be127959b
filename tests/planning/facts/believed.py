"""Cells with a written schema and no network, whose planner is handed beliefs.

    cell = drawers()
    cell.planner.plan(cell.picture(bolt="top"), ["move bolt to table"])

A state names each variable's value; one that is left out has its first. A picture codes the state in its
pixels, and is perceived as a camera would: what lies in a closed drawer is hidden.
"""

import itertools
from types import SimpleNamespace

import numpy as np

from cefito_core import Planner
from cefito_core.bundle.manifest import Manifest, PlanningSettings
from cefito_core.domain.grounding import ground
from cefito_core.domain.schema import Action, Atom, Effect, Operator, Parameter, Precondition, Schema
from cefito_core.domain.variables import HAND, Variable
from cefito_core.perception.belief import Belief, Disturbance

UNSEEN, COVERED = "unseen", "covered"  # in place of a value: behind the arm or missing, and under a hand
DRAWERS = ("top", "middle", "bottom")
_CODES = {UNSEEN: 254, COVERED: 255}


class Cell:
    """Its own perceiver. A value may also be a dict of probabilities, but then only `seen` takes it."""

    def __init__(self, schema, tasks=None):
        self.schema, self.domain = schema, ground(schema)
        actions = tuple(dict.fromkeys(action.name for _, action in schema.actions if action.demonstrated))
        self.manifest = Manifest(
            model="facts",
            kind="pictures",
            input_size=1,
            latent_size=len(self.domain.facts),
            actions=actions,
            tasks=tasks or dict.fromkeys(schema.goals or ["default"], actions),
            planning=PlanningSettings(min_confidence=0.8),
            cell=schema,
            episodes={},
        )
        self.planner = Planner(self.manifest, SimpleNamespace(device="cpu"), perceiver=self)

    def state(self, **values):
        assert set(values) <= {one.name.replace(" ", "_") for one in self.schema.variables}
        return {
            one.name: values.get(one.name.replace(" ", "_"), one.values[0]) for one in self.schema.variables
        }

    def picture(self, state=None, **values):
        state = state or self.state(**values)
        codes = [_CODES.get(state[v.name]) or v.values.index(state[v.name]) for v in self.schema.variables]
        return np.repeat(np.uint8(codes)[None, :, None], 3, axis=2)

    def seen(self, **values):
        return self.planner._model.observe(self.belief(self.state(**values)))

    def perceive(self, views):
        names = {code: name for name, code in _CODES.items()}
        pairs = zip(self.schema.variables, views[0][0, :, 0].tolist(), strict=True)
        return self.belief({one.name: names.get(code) or one.values[code] for one, code in pairs})

    def belief(self, state):
        probabilities, hidden = [], []
        for one in self.schema.variables:
            value = state[one.name]
            shut = [state.get(one.place or place) == "closed" for place in one.values]
            shows = isinstance(value, dict) or (value in one.values and not shut[one.values.index(value)])
            chances = value if isinstance(value, dict) else {value: 1.0}
            hidden += [closed and not shows for closed in shut]
            probabilities += (
                [chances.get(v, 0) for v in one.values] if shows else list(np.divide(shut, max(sum(shut), 1)))
            )
        covered = tuple(number for number, value in enumerate(state.values()) if value == COVERED)
        names = list(dict.fromkeys(fact.value for fact in self.domain.facts))
        positions = np.array([[0, names.index(fact.value) / len(names), 0.5] for fact in self.domain.facts])
        disturbance = Disturbance("covered", 0, "middle", covered) if covered else None
        return Belief(np.array(probabilities, float), np.array(hidden), positions, disturbance)

    def run(self, state, names):
        """The state after the skills, or None where one cannot start."""
        domain, values = self.domain, list(state.values())
        facts = tuple(n for n, fact in enumerate(domain.facts) if values[fact.thing] == fact.value)
        for name in names:
            startable = [
                skill for skill in domain.skills if skill.name == name and domain.can_start(facts, skill)
            ]
            if not startable:
                return None
            facts = domain.predict(facts, startable[0])
        return {name: domain.facts[fact].value for name, fact in zip(state, facts, strict=True)}


def never(*atoms):
    return Precondition(never=tuple(Atom(subject=subject, values=(value,)) for subject, value in atoms))


def full(place):
    return Precondition(never=(Atom(predicate="holds", subject=place),))


def located(name, places):
    statements = tuple(f"the {name} is in the {place}" for place in places)
    return Variable(name=name, kind="object", values=places, statements=statements)


def fixture(name, *values, **fields):
    statements = tuple(f"the {name} is {value}" for value in values)
    return Variable(name=name, kind="fixture", values=values, statements=statements, **fields)


def setting(name, variable, value, *preconditions, **fields):
    return Operator(
        template=name,
        preconditions=(never((variable, value)), *preconditions),
        effects=(Effect(variable=variable, value=value),),
        result=0,
        actions=(Action(name=name, examples=9, **fields),),
    )


def drawers(one_open=False, locked=False, untried=(), **fields):
    """A bolt and a nut; a table, a jig that holds one, three opaque drawers; and a lamp that toggles.

    one_open: a drawer opens only while the others are closed. locked: and only while a lock is off.
    """
    parts, places = ("bolt", "nut"), ("table", "jig", *DRAWERS)
    moves = [
        Action(
            name=(name := f"move {part} to {place}"),
            arguments=(part, place),
            words=(part, place),
            examples=0 if name in untried else 5,
            demonstrated=name not in untried,
            preconditions=(full("jig"),) * (place == "jig") + (never((1, "closed")),) * (place in DRAWERS),
        )
        for part, place in itertools.product(parts, places)
    ]
    operators = [
        Operator(
            template="move _ to _",
            parameters=(Parameter(role="object", type="part"), Parameter(role="destination", type="place")),
            preconditions=(
                never((0, 1)),
                *(never((0, d), (d, "closed")) for d in DRAWERS),
            ),
            effects=(Effect(variable=0, value=1),),
            result=0,
            actions=tuple(moves),
        ),
        Operator(
            template="press switch",
            effects=(Effect(variable="lamp", turns=(("off", "on"), ("on", "off"))),),
            actions=(Action(name="press switch", examples=9),),
        ),
        setting("unlock", "lock", "off"),
        setting("lock", "lock", "on"),
    ]
    for drawer in DRAWERS:
        others = [never((other, "open")) for other in DRAWERS if one_open and other != drawer]
        others += [never(("lock", "on"))] * locked
        operators += [
            setting(f"open {drawer}", drawer, "open", *others),
            setting(f"close {drawer}", drawer, "closed"),
        ]
    variables = [located(part, places) for part in parts] + [fixture(d, "closed", "open") for d in DRAWERS]
    variables += [fixture("lamp", "off", "on"), fixture("lock", "off", "on")]
    goals = {"stow parts": (("bolt", "top"), ("nut", "top"), ("top", "closed")), "potter": ()}
    types = {"part": parts, "place": places}
    return Cell(
        Schema(variables=tuple(variables), operators=tuple(operators), goals=goals, types=types, **fields)
    )


def gripper():
    """Picking and placing apart: `place it on the mat` is one ground action for each object."""
    parts, places = ("cube", "ball"), ("table", "mat")
    part, place = Parameter(role="object", type="part"), Parameter(role="destination", type="place")
    pick = Operator(
        template="Pick up the _.",
        parameters=(part,),
        preconditions=(never((0, HAND)), full(HAND)),
        effects=(Effect(variable=0, value=HAND),),
        result=0,
        actions=tuple(Action(name=f"Pick up the {one}.", arguments=(one,), examples=4) for one in parts),
    )
    put = Operator(
        template="place it on the _",
        parameters=(part, place),
        preconditions=tuple(never((0, where)) for where in places),
        effects=(Effect(variable=0, value=1),),
        result=0,
        actions=tuple(
            Action(name=f"place it on the {where}", arguments=(one, where), examples=2)
            for one, where in itertools.product(parts, places)
        ),
    )
    variables = tuple(located(one, (*places, HAND)) for one in parts)
    return Cell(Schema(variables=variables, operators=(pick, put), types={"part": parts, "place": places}))


def counted():
    """Up to four blanks in an infeed and in a box. They drop into the box even while its lid is closed."""
    numbers = tuple("01234")

    def count(place):
        statements = tuple(f"there are {number} blanks in the {place}" for number in numbers)
        return Variable(
            name=f"blanks in the {place}", kind="count", values=numbers, statements=statements, place=place
        )

    def shift(name, source, destination, *preconditions):
        up = tuple(itertools.pairwise(numbers))
        return Operator(
            template=name,
            preconditions=(never((source.name, "0")), never((destination.name, "4")), *preconditions),
            effects=(
                Effect(variable=source.name, turns=tuple((more, less) for less, more in up)),
                Effect(variable=destination.name, turns=up),
            ),
            actions=(Action(name=name, examples=9),),
        )

    infeed, box = count("infeed"), count("box")
    operators = (
        shift("drop a blank", infeed, box),
        shift("fetch a blank", box, infeed, never(("box", "closed"))),
        setting("open box", "box", "open"),
        setting("close box", "box", "closed"),
    )
    return Cell(Schema(variables=(infeed, box, fixture("box", "open", "closed")), operators=operators))
