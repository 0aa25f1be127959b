"""Run these on a CUDA machine with `benchmarks/gpu.sh`."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

from cefito_core import Planner
from cefito_core.bench.exact import onnx_planner
from cefito_core.files import cache_folder
from cefito_core.learning.sequence.graphs import TorchGraphs
from cefito_core.learning.training import train_bundle
from cefito_core.planning import runtime
from cefito_core.planning.cuda import library_problem
from cefito_core.settings import Settings
from tests import toy
from tests.learning.facts import vectors
from tests.planning.facts import scripted
from tests.planning.facts.test_shortlist import check_same_plans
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


def test_tensorrt_plans_every_length_with_the_engine_that_loading_built(toy_bundle):
    if problem := library_problem(tensorrt=True):
        pytest.skip(problem)
    planner = Planner.load(toy_bundle, "cuda", tensorrt=True)
    engines = {path: path.stat().st_mtime for path in cache_folder().glob("tensorrt/*/*.engine")}
    for start, goal in itertools.product(toy.STATES, repeat=2):
        assert toy.reaches(start, planner.plan(toy.picture(start), toy.picture(goal, 1)).actions, goal)
    assert engines
    assert engines == {path: path.stat().st_mtime for path in cache_folder().glob("tensorrt/*/*.engine")}


def test_replayed_calls_give_the_cpus_plans_from_any_thread():
    manifest, model = networks()
    on_cpu, on_gpu = (onnx_planner(manifest, model, device, None) for device in ("cpu", "cuda"))
    cases = list(itertools.product(range(12), (None, 2, 4), (False, True)))

    def best(planner, seed, steps, exhaustive):
        plan = planner.rank(*observations(seed), steps, exhaustive=exhaustive)[0][0]
        return plan.actions, plan.score

    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda case: best(on_gpu, *case), cases))
    for case, (actions, score) in zip(cases, found, strict=True):
        assert best(on_cpu, *case) == (actions, pytest.approx(score, abs=1e-3))
    assert on_gpu._graphs._replayed == set(on_gpu._graphs._sessions)
    assert not on_gpu._graphs._replayer._failed


def test_a_facts_bundle_plans_on_the_gpu(tmp_path):
    planner = Planner.load(scripted.write_bundle(tmp_path / "bundle"), "cuda")
    for start, goal in itertools.product(toy.STATES, repeat=2):
        assert toy.reaches(start, planner.plan(toy.picture(start), toy.picture(goal, 1)).actions, goal)


def test_wide_steps_over_facts_give_the_cpus_plans(monkeypatch):
    check_same_plans("cuda", monkeypatch)


def test_only_shape_arithmetic_runs_on_the_cpu(tmp_path, monkeypatch):
    make_options, numbers = runtime.ort.SessionOptions, itertools.count()

    def profiled():
        options = make_options()
        options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / str(next(numbers)))
        return options

    monkeypatch.setattr(runtime.ort, "SessionOptions", profiled)
    planner = onnx_planner(*networks(), "cuda", None)
    planner._graphs._replayed.clear()  # a replayed call leaves no trace in the profile
    planner.rank(*observations(0), 4)
    paths = [Path(session.end_profiling()) for session in planner._graphs._sessions.values()]
    events = [event.get("args", {}) for path in paths for event in json.loads(path.read_text())]
    nodes = [event for event in events if "provider" in event]
    on_cpu = [node for node in nodes if node["provider"] == "CPUExecutionProvider"]
    assert len(on_cpu) < len(nodes)
    assert {n["op_name"] for n in on_cpu if any("float" in out for out in n["output_type_shape"])} == set()


def test_mixed_precision_training_learns(tmp_path):
    settings = Settings(text_encoder="random", width=32, heads=2, epochs=60, learning_rate=0.005)
    train_bundle(toy.write_features(tmp_path / "data", 60), tmp_path / "bundle", settings, device="cuda")
    assert Planner.load(tmp_path / "bundle", "cpu").manifest.validation["success_rate"] > 40


def test_facts_learned_on_the_gpu_plan_between_unseen_states(tmp_path):
    cell = vectors.Cell("bins")
    _, planner = vectors.train(cell.record(tmp_path / "data", 150), tmp_path / "bundle", device="cuda")
    assert cell.judge(planner) == (30, 0)
