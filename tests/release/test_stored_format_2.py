"""Bundles and a checkpoint of format 2 give what they gave when they were stored. Never regenerate them."""

import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from cefito_core import Planner
from cefito_core.learning.fitting.checkpoint import load_checkpoint
from cefito_core.learning.training import CHECKPOINT, run_folder, train_bundle
from tests import toy
from tests.learning.facts.vectors import Cell, train
from tests.release.stored import FIXTURES

RESULTS = json.loads((FIXTURES / "results_v2.json").read_text())


@pytest.mark.parametrize("model", ["facts", "sequence"])
def test_a_bundle_gives_the_same_plans(model):
    planner = Planner.load(FIXTURES / f"bundle_v2_{model}", "cpu")
    for was in RESULTS[model]:
        plan = planner.plan(np.float32(was["start"]), np.float32(was["goal"]))
        assert (plan.status, list(plan.actions), plan.cost) == (was["status"], was["actions"], was["cost"])
        assert plan.confidence == pytest.approx(was["confidence"], abs=2e-3)


def test_training_goes_on_from_the_facts_bundle(tmp_path):
    cell = Cell("vials")
    data = cell.record(tmp_path / "data", 60)
    _, planner = train(data, tmp_path / "bundle", base=FIXTURES / "bundle_v2_facts")
    was = RESULTS["facts"][0]
    assert sorted(planner.plan(np.float32(was["start"]), np.float32(was["goal"])).actions) == sorted(
        was["actions"]
    )


def test_the_checkpoint_gives_the_weights_of_its_bundle(tmp_path):
    stored, out = FIXTURES / "checkpoint_v2.safetensors", tmp_path / "bundle"
    run_folder(out).mkdir()
    shutil.copy(stored, run_folder(out) / CHECKPOINT)
    settings = load_checkpoint(stored)[0].settings
    train_bundle(toy.write_features(tmp_path / "data", 60), out, settings, resume=True)
    now, was = (
        load_file(bundle / "weights.safetensors") for bundle in (out, FIXTURES / "bundle_v2_sequence")
    )
    torch.testing.assert_close({name: now[name] for name in was}, was, rtol=1e-3, atol=1e-4)
