import pytest

from cefito_core.errors import RequestError
from cefito_core.planning.plan import Plan, Status
from cefito_ros.adapters.plansys2 import to_items

STIR = Plan(Status.PLANNED, actions=["stir"])


def test_items_follow_one_another():
    plan = Plan(Status.PLANNED, actions=["открыть {ящик}", "stir", "stir"])
    items = to_items(plan, {"открыть {ящик}": " ( open  arm drawer-1 )", "Stir": "stir_pot"}, duration_s=5)
    assert items == [
        {"time": 0.0, "action": "(open arm drawer-1)", "duration": 5.0},
        {"time": 5.001, "action": "(stir_pot)", "duration": 5.0},
        {"time": 10.002, "action": "(stir_pot)", "duration": 5.0},
    ]


def test_only_a_reached_goal_gives_no_items():
    assert to_items(Plan(Status.GOAL_REACHED), {}) == []
    with pytest.raises(RequestError, match="no plan to execute"):
        to_items(Plan(Status.UNCERTAIN), {})


def test_an_unmapped_action_is_named():
    with pytest.raises(RequestError, match="'stir' has no PDDL action"):
        to_items(STIR, {"pour": "(pour)"})


def test_two_spellings_with_different_targets_are_refused():
    with pytest.raises(RequestError, match="'stir' is mapped twice"):
        to_items(STIR, {"stir": "(a)", "Stir": "(b)"})


@pytest.mark.parametrize(
    "pddl", ["", "()", "(a) (b)", "(stir ?pot)", "(stir):5", "(мешать)", '(a "b")', "(<)"]
)
def test_what_is_not_one_grounded_action_is_refused_by_name(pddl):
    with pytest.raises(RequestError, match="'stir' is mapped to"):
        to_items(STIR, {"stir": pddl})


@pytest.mark.parametrize("duration_s", [0, -1, float("nan"), float("inf")])
def test_a_duration_must_be_positive(duration_s):
    with pytest.raises(RequestError, match="duration_s"):
        to_items(STIR, {"stir": "stir"}, duration_s)
