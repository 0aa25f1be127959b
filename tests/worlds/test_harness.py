"""`benchmarks/worlds.py` tells right from wrong from refused, with bundles whose faults are known."""

import importlib
from pathlib import Path

import pytest

from cefito_core.worlds import recording
from cefito_core.worlds.cases import Cases
from cefito_core.worlds.judge import Score
from cefito_core.worlds.world import World
from tests import toy
from tests.planning.facts import scripted


class Toy(World):
    def __init__(self):
        results = {
            name: (scripted.THINGS[at[0]], str(n % 2)) for n, (name, at) in enumerate(scripted.FACTS.items())
        }
        super().__init__(scripted.THINGS, results)

    def random_state(self, rng):
        return tuple(map(str, rng.integers(2, size=3)))

    def can_start(self, state, thing, value, skill):
        return thing != "door" or state[2] == "0"

    def lay_out(self, state, rng, earlier=None):
        return {}

    def draw(self, state, rng, layout=None):
        return toy.picture([value == "1" for value in state], rng.integers(100))


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    harness, world = importlib.import_module("worlds"), Toy()
    recording.write_dataset(recording.play(world, 10, 8, 0), data := tmp_path / "data")

    def rows(names, **changes):
        bundle = scripted.write_bundle(tmp_path / "bundle", scripted.domain(**changes))
        bench = harness.Bench(world, bundle, data, Cases(world, data), 20, device="cpu")
        found = [row for name in names for row in bench.rows(name)]
        return {
            row.name: harness.figures(Score(world, row.answers)) | (row.extras or {})
            for row in found
            if row.answers
        }

    return rows


def test_a_true_domain_solves_everything_by_the_shortest_way(rows):
    found = rows(["ordinary", "words", "closed_loop", "costs", "baseline", "hand"])
    for name in ("ordinary", "wants", "closed_loop", "costs", "baseline"):
        assert (found[name]["solved"], found[name]["wrong"]) == (100, 0), name
    assert (found["ordinary"]["extra_steps"], found["costs"]["as_cheap_as_dijkstra"]) == (0, 100)
    assert found["hand"]["refused"] > 50


def test_a_missed_precondition_is_wrong_and_a_missing_skill_is_refused(rows):
    for careless in rows(
        ["ordinary", "closed_loop"], open_door={"rules": ()}, close_door={"rules": ()}
    ).values():
        assert (careless["wrong"] > 10, careless["refused"]) == (True, 0)
    limited = rows(["ordinary"], open_door={"fault": "it was seen once"})["ordinary"]
    assert (limited["wrong"], limited["refused"] > 10, list(limited["causes"])) == (0, True, ["seldom"])
