import functools

import pytest

from cefito_core import Planner
from cefito_core.bench.exact import onnx_planner, untrained
from cefito_core.planning.sequence import screening
from cefito_core.planning.sequence.scorer import Scorer
from cefito_core.settings import Settings
from tests import toy
from tests.planning.reference import LATENT, observations

SKILLS = list("abcdefghijk")


@functools.cache
def planner():
    settings = Settings(width=16, heads=2, state_size=0, max_steps=4, proposal=False, length_penalty=0)
    return onnx_planner(*untrained(settings, {"task": SKILLS}, LATENT), "cpu", 1)


@pytest.mark.parametrize(("steps", "cases", "share"), [(3, 20, 0.2), (4, 5, 0.1)])
def test_a_share_of_the_last_steps_finds_the_same_plan_but_proves_nothing(monkeypatch, steps, cases, share):
    expected = [planner().rank(*observations(seed), steps) for seed in range(cases)]
    predict, counts = Scorer.predict, []

    def counted(scorer, cache, parents, skills, *rest):
        counts.append(skills.size * (cache.rows.shape[1] == 2 * steps - 1))
        return predict(scorer, cache, parents, skills, *rest)

    monkeypatch.setattr(Scorer, "predict", counted)
    for seed, ((best, *_), proven) in enumerate(expected):
        (found, *_), optimal = planner().rank(*observations(seed), steps, screen=True)
        assert (found.actions, found.energy) == (best.actions, pytest.approx(best.energy, abs=1e-5))
        assert (proven, optimal) == (True, False)
    assert sum(counts) / (cases * len(SKILLS) ** steps) == pytest.approx(share, abs=0.01)


def test_forbidden_and_preferred_skills_bind_a_screened_search():
    for seed in range(5):
        best, second = planner().rank(*observations(seed), 3)[0][:2]
        for options in ({"forbidden": best.actions[-1:]}, {"prefer": second.actions}):
            plain, screened = (
                planner().rank(*observations(seed), 3, screen=screen, **options)[0][0]
                for screen in (False, True)
            )
            assert screened.actions == plain.actions


def test_a_small_search_is_not_screened():
    assert planner().rank(*observations(0), 2, screen=True) == planner().rank(*observations(0), 2)


def test_a_bundle_of_format_1_is_searched_whole(toy_bundle, monkeypatch):
    monkeypatch.setattr(screening, "_FEWEST_SKILLS", 3)
    ends = toy.picture(toy.STATES[0]), toy.picture(toy.STATES[3])
    assert Planner.load(toy_bundle, "cpu").rank(*ends, 4, exhaustive=True, screen=True)[1]
