import numpy as np

from cefito_core.domain.ground import Domain, Fact, Thing
from cefito_core.planning.facts.reading import Interpreter

FACTS = (Fact(name="left", thing=0, faintest=-1), Fact(name="right", thing=0, faintest=-1))
DOMAIN = Domain(
    things=(Thing(name="cup"),), facts=(*FACTS, Fact(name="hidden", thing=0, faintest=-5)), skills=()
)


def read(*logits):
    return Interpreter(DOMAIN).read(np.array(logits, np.float32))


def test_a_thing_that_shows_in_one_place_is_sure():
    reading = read(-9, 20, -9)
    assert (reading.state, reading.unseen) == ((1,), ())
    assert reading.sureness[0] > 0.999


def test_a_thing_that_shows_plainly_in_two_places_is_not():
    assert read(24, 15, -9).sureness[0] < 0.51


def test_only_a_fact_that_can_be_hidden_follows_from_the_others_absence():
    assert read(-3, -12, -12).unseen == (0,)
    hidden = read(-12, -12, -3)
    assert (hidden.state, hidden.unseen) == ((2,), ())
