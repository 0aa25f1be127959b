import numpy as np

from cefito_core.bundle.fact_reader import FactReading
from cefito_core.bundle.migrations import schema_of
from cefito_core.domain.ground import Domain, Fact, Rule, Skill, Thing
from cefito_core.domain.grounding import ground
from cefito_core.planning.facts.reading import Interpreter
from tests.planning.facts import scripted

# The cup's facts lie around the lid's, as format 2 stored them.
NAMES = {"left": 0, "lid": 1, "right": 0, "hidden": 0}
DOMAIN = Domain(
    things=(Thing(name="cup"), Thing(name="lid")),
    facts=tuple(Fact(name=name, thing=thing) for name, thing in NAMES.items()),
    skills=(Skill(name="right", template="right", result=2, sets=(2,), rules=(Rule(facts=(1, 3)),)),),
)


def read(left, right, hidden):
    stored = DOMAIN.model_dump()
    for fact, faintest in zip(stored["facts"], (-1, -1, -1, -5), strict=True):
        fact["faintest"] = faintest
    manifest = scripted.manifest_of(DOMAIN, domain=stored, kind="features")
    outputs = [np.float32([left, 9, right, hidden]), np.zeros((4, 1, 1, 1)), np.zeros((1, 1, 1))]
    reader = FactReading(manifest, lambda _: outputs)
    return Interpreter(ground(manifest.cell)).read(reader.perceive(reader.blank()))


def test_facts_are_renumbered_through_the_things():
    domain = ground(schema_of(DOMAIN))
    assert [fact.name for fact in domain.facts] == ["left", "right", "hidden", "lid"]
    assert (domain.skills[0].result, domain.skills[0].rules[0].facts) == (1, (3, 2))


def test_a_thing_that_shows_in_one_place_is_sure():
    reading = read(-9, 20, -9)
    assert (reading.state, reading.unseen) == ((1, 3), ())
    assert reading.sureness[0] > 0.999


def test_a_thing_that_shows_plainly_in_two_places_is_not():
    reading = read(15, 24, -9)
    assert reading.state[0] == 1 and reading.sureness[0] < 0.51


def test_only_a_fact_that_can_be_hidden_follows_from_the_others_absence():
    assert read(-3, -12, -12).unseen == (0,)
    hidden = read(-12, -12, -3)
    assert (hidden.state, hidden.unseen) == ((2, 3), ())
