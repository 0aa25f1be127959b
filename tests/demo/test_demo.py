"""`cefito demo` as a user runs it, with the committed models."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from PIL import Image

from cefito_core import Planner
from cefito_core.errors import BundleError
from cefito_ros.demo import borrowed, packing
from cefito_ros.demo.stored import MODEL, demo_bundle, read_take
from cefito_ros.demo.vials import VIALS
from tests.planning.facts import scripted

ROOT = Path(__file__).parents[2]


def demo(folder, *arguments, first_on_path=()):
    command = [sys.executable, "-m", "cefito_core", "demo", *arguments]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [*first_on_path, ROOT]))}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def test_the_demo_plans_and_refuses_without_the_libraries_for_training(tmp_path):
    absent = [
        "torch",
        "timm",
        "sklearn",
        "scipy",
        "av",
        "pyarrow",
        "matplotlib",
        "jinja2",
        "rosbags",
        "ogbench",
    ]
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.modules.update(dict.fromkeys({absent}))")
    run = demo(tmp_path, first_on_path=[tmp_path])
    assert run.returncode == 0, run.stderr
    unseen, words, missing, hand = run.stdout.strip().split("\n\n")
    assert "this reaches the goal" in unseen and "  5. " in unseen
    assert "this reaches the goal" in words and "makes room for step" in words
    assert "Refused." in missing and "green" in missing.partition("Refused.")[2]
    assert "Refused." in hand
    assert Image.open(tmp_path / "cefito-demo.png").height > 4 * 256


def test_the_committed_graph_holds_none_of_the_encoder_s_weights(tmp_path):
    whole = demo_bundle(VIALS / "model")
    packing.pack(whole, tmp_path / "again")
    graphs = [onnx.load(folder / "encoder.onnx").graph for folder in (VIALS / "model", tmp_path / "again")]
    assert graphs[0] == graphs[1]
    assert (whole / "encoder.onnx").stat().st_size > graphs[0].ByteSize() + 500_000
    with pytest.raises(BundleError, match="is not timm/resnet18"):
        borrowed.strip(scripted.write_bundle(tmp_path / "other"), tmp_path / "never")


def test_the_scene_s_demo_prints_the_plan_that_the_recorded_run_followed(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['torch'] = None")
    run, take = demo(tmp_path, "--scene", first_on_path=[tmp_path]), read_take()
    assert run.returncode == 0, run.stderr
    lines = run.stdout.splitlines()
    assert len(lines) == len(take.frames)
    assert Planner.load(demo_bundle()).plan(take.frames[0], take.goal).actions == take.skills
    assert f"Plan: {', '.join(take.skills)} (" in lines[0]
    assert "The goal is reached" in lines[-1]
    assert Image.open(tmp_path / "cefito-demo.png").width > 2 * 224


def test_the_simulated_robot_solves_a_task_and_is_filmed(tmp_path):
    run = demo(tmp_path, "--sim", "--task", "1", "--animation", "run.gif")
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Goal reached. Skills run: 2. OGBench's verdict: solved." in run.stdout
    assert Image.open(tmp_path / "run.gif").n_frames > 10


def test_other_weights_get_a_bundle_of_their_own(tmp_path):
    bundle = demo_bundle()
    model = shutil.copytree(MODEL, tmp_path / "model")
    assert demo_bundle(model) == bundle
    weights = model / "predictor.onnx"
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(BundleError, match=weights.name):
        demo_bundle(model)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--task", "2"], "Add --sim"),
        (["--picture", "plan.txt"], "must name a .png file"),
        (["--bundle", "nowhere"], "nowhere"),
    ],
)
def test_a_mistake_gets_one_message(tmp_path, arguments, message):
    run = demo(tmp_path, *arguments)
    assert run.returncode == 1
    assert message in run.stderr.partition("error:")[2]
    assert "Traceback" not in run.stderr
    assert "Started" not in run.stderr
