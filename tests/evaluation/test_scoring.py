from dataclasses import replace

import pytest

from cefito_core.errors import DataError, RequestError
from cefito_core.evaluation.summary import summarise
from tests.evaluation.scripted import ScriptedPlanner, evaluate

LEARNED = {"learned": (0, "ab", "")}
EPISODES = LEARNED | {"one": (10, "abc", "test"), "two": (20, "CBA", "")}
# Right; the wrong order and refused; right but refused; half right.
ANSWERS = {(10, 12): ("ab", 1.0), (11, 13): ("cb", 0.1), (20, 22): ("cb", 0.4), (21, 23): ("bc", 0.9)}


def test_figures_worked_out_by_hand(tmp_path):
    figures = summarise(evaluate(tmp_path, ScriptedPlanner(ANSWERS), EPISODES, steps=2))
    expected = {
        "windows": 4,
        "episodes": 2,
        "success_rate": 50,
        "mean_accuracy": 62.5,
        "set_iou": 83.33,
        "baselines": {"commonest_sequence": 25, "nearest_neighbour": 25, "logistic_regression": 25},
        "refusals": {"unfamiliar_scene": 0, "uncertain": 50},
        "success_rate_when_not_refused": 50,
        "proven_optimal": 25,
        "confidence_auroc": 0.75,
        "bitwise_iou_of_action_numbers": 58.33,
        "notes": [],
        "answers": {"right": 25, "wrong": 25, "refused": 50},
        "refusal_causes": {"doubt": 2},
    }
    assert {key: figures[key] for key in expected} == expected
    assert figures["lead_intervals"]["commonest_sequence"] == [0, 50]
    assert figures["by_action"]["a"] == {
        "windows": 2,
        "success_rate": 50,
        "interval": [0, 100],
        "recall": 50,
        "answers": {"right": 50, "wrong": 50, "refused": 0},
    }


def test_figures_are_the_same_for_one_window_at_a_time_and_for_256_at_once(tmp_path):
    evaluation = evaluate(tmp_path, ScriptedPlanner(ANSWERS), EPISODES, steps=2)
    together = summarise(replace(evaluation, scored=evaluation.scored * 64))
    alone = [summarise(replace(evaluation, scored=[case])) for case in evaluation.scored]
    for key in ("success_rate", "mean_accuracy", "set_iou", "bitwise_iou_of_action_numbers"):
        assert together[key] == pytest.approx(sum(figures[key] for figures in alone) / 4, abs=0.01)


def test_without_steps_every_length_is_scored_and_the_length_is_kept_secret(tmp_path):
    planner = ScriptedPlanner(steps=(0, 2))
    figures = summarise(evaluate(tmp_path, planner, EPISODES))
    assert {length: row["windows"] for length, row in figures["by_length"].items()} == {"1": 6, "2": 4}
    assert {steps for *_, steps in planner.asked} == {None}
    assert figures["by_length"]["2"]["baselines"]["commonest_sequence"] == 0


def test_a_bundle_of_one_length_needs_no_steps(tmp_path):
    planner = ScriptedPlanner(steps=(3, 3))
    evaluate(tmp_path, planner, EPISODES)
    assert planner.asked == [(10, 13, 3), (20, 23, 3)]


def test_what_the_bundle_learned_from_is_never_scored_however_the_dataset_changes(tmp_path):
    grown = {
        "new": (30, "a", ""),
        "new for training": (40, "a", "train"),
        "LEARNED": (0, "ab", "test"),
        "cut from the learned one": (1, "b", ""),
    }
    evaluation = evaluate(tmp_path, ScriptedPlanner(), grown)
    assert [case.window.episode.name for case in evaluation.scored] == ["new"]


@pytest.mark.parametrize(
    ("episodes", "note"),
    [
        (LEARNED | {"leak": (1, "b", "test")}, "share footage with training"),
        (LEARNED | {"new": (10, "z", "test")}, "never saw 'z'"),
        (
            {"other": (0, "a", "train"), "new": (10, "a", "")},
            "1 episodes that the bundle learned from are not in",
        ),
        ({"new": (10, "a", "")}, "no baselines"),
    ],
)
def test_what_weakens_an_evaluation_is_noted(tmp_path, episodes, note):
    assert note in summarise(evaluate(tmp_path, ScriptedPlanner(), episodes))["notes"][-1]


def test_what_cannot_be_evaluated(tmp_path):
    with pytest.raises(DataError, match="no episode to test on"):
        evaluate(tmp_path, ScriptedPlanner(), LEARNED)
    with pytest.raises(DataError, match="too short for 4 steps; the longest has 3"):
        evaluate(tmp_path, ScriptedPlanner(), EPISODES, steps=4)
    with pytest.raises(RequestError, match=r"--steps is 9, but .* 1 to 8 steps"):
        evaluate(tmp_path, ScriptedPlanner(), EPISODES, steps=9)
    planner = ScriptedPlanner()
    planner.manifest.kind = "features"
    with pytest.raises(DataError, match=r"plans from features, but .* holds pictures"):
        evaluate(tmp_path, planner, EPISODES)
