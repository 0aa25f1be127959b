"""Run these on a CUDA machine with `benchmarks/gpu.sh`."""

import itertools
import json

import pytest
import torch

from cefito_core import Planner
from cefito_core.bench.exact import onnx_planner
from cefito_core.learning.sequence.graphs import TorchGraphs
from cefito_core.learning.training import train_bundle
from cefito_core.planning import runtime
from cefito_core.settings import Settings
from tests import toy
from tests.planning.reference import brute_force, networks, observations

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")]


@pytest.mark.parametrize("scorer", ["onnx", "torch"])
def test_the_gpu_ranks_like_brute_force_on_the_cpu(scorer):
    manifest, model = networks()
    expected = [brute_force(manifest, model, *observations(seed), [4])[0] for seed in range(10)]
    planner = (
        onnx_planner(manifest, model, "cuda", None)
        if scorer == "onnx"
        else Planner(manifest, TorchGraphs(model.cuda()))
    )
    assert planner.device == "cuda"
    for seed, (score, actions, _) in enumerate(expected):
        best = planner.rank(*observations(seed), 4, exhaustive=True)[0][0]
        assert (best.actions, best.score) == (actions, pytest.approx(score, abs=1e-4))


@pytest.mark.parametrize("fp16", [False, True])
def test_a_stored_bundle_plans_on_the_gpu(toy_bundle, fp16):
    planner = Planner.load(toy_bundle, "cuda", fp16=fp16)
    for start, goal in itertools.product(toy.STATES, repeat=2):
        assert toy.reaches(start, planner.plan(toy.picture(start), toy.picture(goal, 1)).actions, goal)


def test_only_shape_arithmetic_runs_on_the_cpu(toy_bundle, tmp_path, monkeypatch):
    make_options, numbers = runtime.ort.SessionOptions, itertools.count()

    def profiled():
        options = make_options()
        options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / str(next(numbers)))
        return options

    monkeypatch.setattr(runtime.ort, "SessionOptions", profiled)
    planner = Planner.load(toy_bundle, "cuda")
    for session in planner._graphs._sessions.values():
        session.end_profiling()
    nodes = [
        e["args"]
        for path in tmp_path.iterdir()
        for e in json.loads(path.read_text())
        if "provider" in e.get("args", {})
    ]
    on_cpu = [node for node in nodes if node["provider"] == "CPUExecutionProvider"]
    assert len(on_cpu) < len(nodes)
    assert {
        n["op_name"] for n in on_cpu if any("int64" not in out for out in n["output_type_shape"])
    } == set()


def test_mixed_precision_training_learns(tmp_path):
    settings = Settings(text_encoder="random", width=32, heads=2, epochs=60, learning_rate=0.005)
    train_bundle(toy.write_features(tmp_path / "data", 60), tmp_path / "bundle", settings, device="cuda")
    assert Planner.load(tmp_path / "bundle", "cpu").manifest.validation["success_rate"] > 40
