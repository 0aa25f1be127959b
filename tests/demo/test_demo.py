"""`cefito demo` as a user runs it, with the committed model."""

import shutil
import subprocess
import sys

import pytest
from PIL import Image

from cefito_core import Planner
from cefito_core.errors import BundleError
from cefito_ros.demo.stored import MODEL, demo_bundle, read_take


def demo(folder, *arguments):
    command = [sys.executable, "-m", "cefito_core", "demo", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_demo_prints_the_plan_that_the_recorded_run_followed(tmp_path):
    run, take = demo(tmp_path), read_take()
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
    (weights,) = model.glob("*.safetensors")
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
