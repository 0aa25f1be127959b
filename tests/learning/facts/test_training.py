"""Recipe `facts` from steps.csv to plans that the world judges."""

import numpy as np
import pytest
import torch

from cefito_core.data.splits import split_episodes
from cefito_core.data.table.reading import read_dataset
from cefito_core.errors import DataError
from cefito_core.learning.facts.training import train_facts
from cefito_core.settings import Settings
from tests import toy
from tests.learning.facts.vectors import Cell, train


def skill_of(planner, name):
    return next(skill for skill in planner.domain.skills if skill.name == name)


def hindrances(planner, name):
    facts = planner.domain.facts
    return [{facts[fact].name for fact in rule.facts} for rule in skill_of(planner, name).rules]


def test_it_plans_between_states_that_it_never_saw(tmp_path):
    cell = Cell("bins")
    trained, planner = train(cell.record(tmp_path / "data", 60), tmp_path / "bundle")
    assert trained.verdict.usable
    assert trained.lasting
    assert cell.judge(planner) == (30, 0)
    rule = {"the bolt is in the middle bin", "the middle bin is closed"}
    assert rule in hindrances(planner, "put bolt in left bin")
    assert {"bolt", "left bin"} <= {thing.name for thing in planner.domain.things}


def test_names_without_any_pattern(tmp_path):
    cell = Cell("bins", rename=lambda skill: skill.replace(" ", "")[::-1])
    solved, wrong = cell.judge(train(cell.record(tmp_path / "data", 200), tmp_path / "bundle")[1])
    assert solved >= 28
    assert wrong == 0


def test_buttons_that_toggle(tmp_path):
    cell = Cell("lamps")
    _, planner = train(cell.record(tmp_path / "data", 100), tmp_path / "bundle")
    assert len(planner.domain.things) == 12
    assert all(skill.result is None and skill.turns for skill in planner.domain.skills)
    assert cell.judge(planner) == (30, 0)


def test_one_step_episodes_with_wrong_labels_which_it_points_out(tmp_path):
    cell, mislabelled = Cell("bins"), []

    def label(skill):
        if cell.rng.random() > 0.03:
            return skill
        mislabelled.append((len(cell.rows) + 2, skill))
        return cell.world.skills[(cell.world.skills.index(skill) + cell.rng.integers(1, 24)) % 24]

    trained, planner = train(cell.record(tmp_path / "data", 1500, steps=1, label=label), tmp_path / "bundle")
    solved, wrong = cell.judge(planner)
    assert solved >= 27
    assert wrong == 0
    found = {(suspect.line, suspect.looks_like) for suspect in trained.verdict.suspects}
    assert len(found.intersection(mislabelled)) >= 0.7 * len(mislabelled)
    assert len(found.difference(mislabelled)) <= 3


def test_two_episodes_make_a_bundle_that_refuses_and_says_what_to_record(tmp_path):
    cell = Cell("bins")
    trained, planner = train(cell.record(tmp_path / "data", 2), tmp_path / "bundle")
    assert not trained.verdict.usable
    assert "Record" in trained.verdict.record_next[0]
    assert cell.judge(planner) == (0, 0)


def test_labels_that_the_pictures_do_not_bear_out_are_not_lasting(tmp_path):
    cell = Cell("bins")
    data = cell.record(tmp_path / "data", 60, label=lambda _: f"task {cell.rng.integers(6)}")
    trained, planner = train(data, tmp_path / "bundle")
    assert not trained.lasting
    assert not trained.verdict.usable
    assert cell.judge(planner, 5) == (0, 0)


def test_a_skill_that_changes_nothing_is_named_and_does_not_stop_other_plans(tmp_path):
    cell = Cell("bins")

    def choose(state, rng):
        return "wait" if rng.random() < 0.1 else cell.world.random_skill(state, rng)

    trained, planner = train(cell.record(tmp_path / "data", 170, choose=choose), tmp_path / "bundle")
    assert "no change" in skill_of(planner, "wait").fault
    assert "'wait'" in trained.verdict.summary
    assert cell.judge(planner) == (30, 0)


def test_two_places_that_look_alike_are_not_taken_for_one(tmp_path, monkeypatch):
    cell = Cell("vials")
    look = cell.look
    monkeypatch.setattr(cell, "look", lambda state: look((state[0].replace("tray", "rack"), *state[1:])))
    trained, planner = train(cell.record(tmp_path / "data", 60), tmp_path / "bundle")
    assert [one.name for one in trained.manifest.cell.variables if one.blind] == ["red vial"]
    start = cell.look(("rack", "tray", "rack", "open"))
    assert planner.plan(start, ["move red vial to tray"]).status == "uncertain"
    assert planner.plan(start, ["move blue vial to rack"]).actions == ["move blue vial to rack"]


def test_declarations_travel_in_the_bundle(tmp_path):
    data = Cell("vials").record(tmp_path / "data", 40)
    (data / "skills.yaml").write_text("costs: {open lid: 3}\nirreversible: [close lid]\n")
    _, planner = train(data, tmp_path / "bundle")
    assert skill_of(planner, "open lid").cost == 3
    assert "close lid" in planner.irreversible
    (data / "skills.yaml").write_text("needs: {discard green vial: [close lid]}\n")
    with pytest.raises(DataError, match=r"ran all the same in steps\.csv, lines"):
        train(data, tmp_path / "never")


def test_a_declared_precondition_on_a_toggle_is_an_error(tmp_path):
    data = Cell("lamps").record(tmp_path / "data", 60)
    (data / "skills.yaml").write_text("needs: {press button a1: [press button b2]}\n")
    with pytest.raises(DataError, match="no fixed result"):
        train(data, tmp_path / "bundle")


def test_going_on_from_a_bundle_learns_a_new_skill(tmp_path):
    cell = Cell("vials")

    def never_discard(state, rng):
        while (skill := cell.world.random_skill(state, rng)) == "discard green vial":
            pass
        return skill

    _, first = train(cell.record(tmp_path / "data", 60, choose=never_discard), tmp_path / "first")
    assert "discard green vial" not in first.actions
    _, second = train(cell.record(tmp_path / "data", 60), tmp_path / "second", base=tmp_path / "first")
    start = ("tray", "tray", "rack", "closed")
    plan = second.plan(cell.look(start), ["discard green vial", "move red vial to spinner"])
    assert sorted(plan.actions) == ["discard green vial", "move red vial to spinner", "open lid"]


def test_single_steps_that_only_the_arm_gives_away_are_not_trusted(tmp_path):
    rng, rows = np.random.default_rng(0), ["episode,action,recording,start,end"]
    for number in range(300):
        arm = np.outer([0, 1], np.eye(4)[number % 4])
        np.save(tmp_path / f"{number}.npy", arm + rng.normal(0, 0.05, arm.shape))
        rows.append(f"{number},{('wipe', 'stir', 'tap', 'wave')[number % 4]},{number}.npy,0,1")
    (tmp_path / "steps.csv").write_text("\n".join(rows))
    trained, _ = train(tmp_path, tmp_path / "bundle")
    assert not trained.verdict.usable
    assert all("where the arm stopped" in variable.blind for variable in trained.manifest.cell.variables)


def test_going_on_with_new_pictures_alone_forgets_nothing_or_says_why_not(tmp_path, clip_name, monkeypatch):
    def learn(data, base=None):
        dataset = read_dataset(data)
        settings = Settings(model="facts", image_encoder=clip_name, epochs=1)
        return train_facts(dataset, split_episodes(dataset, 0), settings, torch.device("cpu"), base)

    first = learn(toy.write_dataset(tmp_path / "old", episodes=20))
    (tmp_path / "bundle").mkdir()
    first.write(tmp_path / "bundle")
    new = toy.write_dataset(tmp_path / "new", episodes=4, seed=1)
    assert len(learn(new, tmp_path / "bundle").stored.recorded) > len(first.stored.recorded)
    monkeypatch.setenv("CEFITO_CACHE", str(tmp_path / "another machine"))
    with pytest.raises(DataError, match="Add the new episodes to the earlier dataset"):
        learn(new, tmp_path / "bundle")
