"""`cefito train` from a dataset to a bundle, on small made-up data."""

import functools
import itertools
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from typer.testing import CliRunner

from cefito_core import CefitoError, Planner
from cefito_core.bundle.folder import read_manifest
from cefito_core.cli.main import build_app
from cefito_core.console import console
from cefito_core.errors import BundleError, DataError
from cefito_core.learning.encoders import text_encoder
from cefito_core.learning.encoders.image_encoder import Backbone
from cefito_core.learning.export import sequence as export
from cefito_core.learning.export import tracing
from cefito_core.learning.fitting.checkpoint import RunRecord, load_checkpoint, settings_to_resume
from cefito_core.learning.sequence import answers, judging
from cefito_core.learning.training import CHECKPOINT, run_folder, train_bundle
from cefito_core.planning.runtime import OnnxGraphs
from cefito_core.recipe import load_settings
from cefito_core.settings import Settings
from tests import toy

SMALL = ["text_encoder=random", "width=32", "heads=2", "blocks=2", "learning_rate=0.005", "beam_width=8"]
ROBOT = [*SMALL, "state_size=16", "epochs=40"]


def command(data, out, settings, *more):
    sets = [word for setting in settings for word in ("--set", setting)]
    return ["train", str(data), "--out", str(out), "--recipe=robot", *sets, *more]


def run(arguments):
    """The command's log. A process of its own would spend longer on importing PyTorch than on training."""
    with console.capture() as log:
        done = CliRunner().invoke(build_app(), arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return log.get()


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return toy.write_features(tmp_path_factory.mktemp("features"), 60)


@pytest.fixture(scope="module")
def bundle(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("trained") / "bundle"
    log = run(command(data, out, ROBOT))
    assert "Epoch 40/40" in log
    assert "Verdict: usable." in log
    return out


@pytest.fixture
def no_export(monkeypatch):
    """Skip the slow ONNX export where a test needs only the trained weights."""
    monkeypatch.setattr(export, "export_graph", lambda *_: b"")


@pytest.fixture
def unjudged(monkeypatch):
    """Ask one validation request where a test needs no verdict."""
    monkeypatch.setattr(judging, "_VALIDATION_WINDOWS", 1)
    monkeypatch.setattr(answers, "_WINDOWS", 1)


def weights(bundle):
    return load_file(bundle / export.WEIGHTS)


def solved(planner, **options):
    """Of the 64 pairs of states."""
    rng, count = np.random.default_rng(1), 0
    for start, goal in itertools.product(toy.STATES, repeat=2):
        plan = planner.plan(toy.features(start, rng), toy.features(goal, rng), **options)
        count += toy.reaches(start, plan.actions, goal) and not plan.reason
    return count


def test_recipe_robot_learns_to_plan_any_length(bundle):
    assert solved(Planner.load(bundle)) >= 61


def test_goal_reached_does_not_depend_on_which_plan_wins(bundle):
    planner, rng = Planner.load(bundle), np.random.default_rng(1)
    dark, again, lit = (toy.features(toy.STATES[index], rng) for index in (0, 0, 4))
    assert planner.plan(dark, again, prefer=["switch lamp on"]).status == "goal_reached"
    assert planner.plan(dark, lit, forbidden=toy.ACTIONS, min_confidence=0).cause == "unreachable"


def test_losses_are_logged_for_tensorboard(bundle):
    events = EventAccumulator(str(run_folder(bundle) / "tensorboard")).Reload().Scalars("val/proposal")
    assert [event.step for event in events] == list(range(1, 41))
    assert events[-1].value < events[0].value


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(data, tmp_path, no_export, unjudged):
    short = [*ROBOT, "epochs=8"]
    out, threads = tmp_path / "bundle", os.environ | {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    program = [sys.executable, "-m", "cefito_core", *command(data, out, short)]
    with subprocess.Popen(program, stderr=subprocess.PIPE, text=True, env=threads) as process:
        next(line for line in process.stderr if line.startswith("Epoch 3/"))
        time.sleep(0.03)
        process.send_signal(signal.SIGKILL)
    assert not out.exists()
    with pytest.raises(CefitoError, match="Add --resume"):
        train_bundle(data, out, load_settings("robot", short))
    with pytest.raises(CefitoError, match="epochs was 8"):
        train_bundle(data, out, load_settings("robot", ROBOT), resume=True)

    assert "Resuming after epoch" in run(command(data, out, short, "--resume"))
    run(command(data, tmp_path / "unbroken", short))
    torch.testing.assert_close(weights(out), weights(tmp_path / "unbroken"), rtol=0, atol=0)


def test_a_checkpoint_of_format_version_1_resumes(tmp_path, no_export, unjudged):
    stored, out = Path(__file__).parents[1] / "fixtures/checkpoint_v1.safetensors", tmp_path / "bundle"
    progress, state = load_checkpoint(stored)
    run_folder(out).mkdir()
    shutil.copy(stored, run_folder(out) / CHECKPOINT)
    train_bundle(toy.write_features(tmp_path / "data", 20), out, progress.settings, resume=True)
    finished, moved = load_checkpoint(run_folder(out) / CHECKPOINT)
    assert (progress.epochs_done, finished.epochs_done) == (3, 4)
    assert moved["adam"]["predictor.mask:step"] == state["adam"]["predictor.mask:step"] * 4 / 3
    released = load_file(stored.with_stem("checkpoint_v1_resumed"))
    # Machines differ by up to a tenth of the epoch's change. Without Adam's moments it is half.
    before, after = (
        sum((x["model"][k] - v).abs().sum() for k, v in released.items()) for x in (state, moved)
    )
    assert after < 0.2 * before


def test_a_run_with_the_earlier_default_text_encoder_resumes_without_it():
    clip = Settings(text_encoder="open_clip:ViT-B-32-quickgelu/openai", feature_depth=0.6, latent_noise=0.2)
    stored = RunRecord(settings=clip, data="")
    assert settings_to_resume(Path(), stored, load_settings()) == clip
    with pytest.raises(CefitoError, match="text_encoder was"):
        settings_to_resume(Path(), stored, load_settings("robot", ["text_encoder=random"]))


def test_resuming_after_the_frames_changed_is_refused(data, bundle, tmp_path):
    copy = shutil.copytree(data, tmp_path / "data")
    shutil.copytree(run_folder(bundle), run_folder(tmp_path / "out"))
    path = copy / f"{read_manifest(bundle).episodes['train'][0].removeprefix('toy-')}.npy"
    np.save(path, np.load(path)[::-1])
    with pytest.raises(CefitoError, match="pictures or features have changed"):
        train_bundle(copy, tmp_path / "out", load_settings("robot", ROBOT), resume=True)


def test_going_on_from_a_bundle_keeps_its_skills_and_learns_a_new_one(data, bundle, tmp_path):
    """The new skill sorts first, so that every row moves. Failed steps of another must teach nothing."""
    copy, rng = shutil.copytree(data, tmp_path / "data"), np.random.default_rng(2)
    header, *lines = (copy / "steps.csv").read_text().splitlines()
    lines = [f"{header},outcome", *(f"{line}," for line in lines)]
    ends = (True, True, False), (False, False, True)
    for number in range(20):
        np.save(copy / f"new{number}.npy", [toy.features(state, rng) for state in (ends[0], *ends)])
        lines += [f"new{number},wish,new{number}.npy,0,1,failed", f"new{number},bedtime,new{number}.npy,1,2,"]
    (copy / "steps.csv").write_text("\n".join(lines))
    with pytest.raises(CefitoError, match="width=32, which --from cannot change"):
        train_bundle(copy, tmp_path / "out", load_settings("auto", ["width=64"]), base=bundle)
    with pytest.raises(CefitoError, match="holds a sequence model"):
        train_bundle(copy, tmp_path / "out", load_settings("facts"), base=bundle)
    train_bundle(copy, tmp_path / "out", load_settings("auto", ["epochs=12"]), base=bundle)

    planner = Planner.load(tmp_path / "out")
    assert planner.actions == ("bedtime", *toy.ACTIONS)
    assert planner.plan(*(toy.features(state, rng) for state in ends)).actions == ["bedtime"]
    assert solved(planner, forbidden=["bedtime"]) >= 58
    assert set(read_manifest(bundle).episodes["val"]) <= set(planner.manifest.episodes["val"])


def test_two_cameras_each_count(tmp_path, clip_name, unjudged):
    data = toy.write_dataset(tmp_path / "data", 8)
    rows = [line.split(",") for line in (data / "steps.csv").read_text().splitlines()[1:]]
    lines = ["episode,action,before:a,after:a,before:b,after:b", *(",".join(row + row[2:]) for row in rows)]
    (data / "steps.csv").write_text("\n".join(lines))
    settings = [*SMALL, f"image_encoder={clip_name}", "epochs=1", "views=2", "max_steps=2"]
    train_bundle(data, tmp_path / "out", load_settings("robot", settings))
    planner, first, second = Planner.load(tmp_path / "out"), *map(toy.picture, toy.STATES[::7])
    scenes = (first, first), (first, second), (second, first)
    same, *others = (planner.encode({"a": a, "b": b}).latent for a, b in scenes)
    assert all(np.abs(same - other).max() > 0.1 for other in others)


def test_nothing_is_overwritten_unasked(data, bundle, tmp_path):
    before = read_manifest(bundle)
    with pytest.raises(CefitoError, match="--overwrite"):
        train_bundle(data, bundle, load_settings())
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(CefitoError, match="not a bundle"):
        train_bundle(data, tmp_path, load_settings(), overwrite=True)
    assert read_manifest(bundle) == before
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_test_episodes_have_no_influence_and_the_seed_matters(data, tmp_path, no_export, monkeypatch):
    monkeypatch.setattr(judging, "_VALIDATION_WINDOWS", 8)
    monkeypatch.setattr(answers, "_WINDOWS", 8)
    copy, settings = shutil.copytree(data, tmp_path / "data"), [*SMALL, "epochs=2"]
    train_bundle(copy, tmp_path / "first", load_settings("robot", settings))
    train_bundle(copy, tmp_path / "other", load_settings("robot", [*settings, "seed=1"]))
    for name in read_manifest(tmp_path / "first").episodes["test"]:
        path = copy / f"{name.removeprefix('toy-')}.npy"
        np.save(path, np.load(path) + 100)
    train_bundle(copy, tmp_path / "second", load_settings("robot", settings))
    assert read_manifest(tmp_path / "first") == read_manifest(tmp_path / "second")
    assert not torch.equal(*(weights(tmp_path / name)["predictor.mask"] for name in ("first", "other")))


def test_recipe_paper_trains_on_pictures_through_open_clip(tmp_path, clip_name, monkeypatch):
    data, out = toy.write_dataset(tmp_path / "data", 60), tmp_path / "bundle"
    steps = (data / "steps.csv").read_text().splitlines()
    tasks = [
        f"{line},{'task' if line == steps[0] else ['even', 'odd'][int(line.split(',')[0][4:]) % 2]}"
        for line in steps
    ]
    (data / "steps.csv").write_text("\n".join(tasks))
    encoders = [f"image_encoder={clip_name}", f"text_encoder={clip_name}"]
    settings = load_settings("paper", [*SMALL, *encoders, "epochs=40", "negatives=10"], steps=2)
    train_bundle(data, out, settings)

    planner = Planner.load(out)
    assert planner.tasks == ("even", "odd")
    assert planner.manifest.validation["success_rate"] > 20  # chance is 1 in 36
    plan = planner.plan(toy.picture(toy.STATES[0]), np.zeros((9, 9, 3), np.uint8))
    assert (plan.status, len(plan.actions), plan.optimal) == (
        "planned",
        2,
        True,
    )  # as published, it never refuses

    # A second run finds every picture in the cache, and so never calls the encoder with one.
    calls, forward = [], Backbone.forward
    monkeypatch.setattr(Backbone, "forward", lambda self, x: calls.append(bool(x.any())) or forward(self, x))
    monkeypatch.setattr(export, "export_graph", lambda *_: b"")
    train_bundle(data, out, settings.model_copy(update={"epochs": 1}), overwrite=True)
    assert calls == [False]


@pytest.fixture(scope="module")
def paper_head(tmp_path_factory):
    """Trains recipe `paper` on two tasks, once for each list of switches, and gives the predictor's head."""
    data = toy.write_features(tmp_path_factory.mktemp("tasks"), 30)
    header, *lines = (data / "steps.csv").read_text().splitlines()
    (data / "steps.csv").write_text("\n".join([f"{header},task", *(f"{x},{x[4] < '2'}" for x in lines)]))

    @functools.cache
    def train(*switches):
        out = tmp_path_factory.mktemp("paper") / "bundle"
        train_bundle(data, out, load_settings("paper", [*SMALL, "epochs=2", "negatives=8", *switches]))
        return weights(out)["predictor.head.weight"]

    return train


@pytest.mark.parametrize(
    "switch",
    [
        "loss=regression",
        "adaptive_margin=false",
        "reconstruction_weight=0",
        "hard_share=0",
        "ema_decay=0",
        "triplet_average=violated",
        "latent_noise=0.3",
    ],
)
def test_each_part_of_the_paper_can_be_switched(paper_head, no_export, unjudged, switch):
    assert not torch.equal(paper_head(), paper_head(switch))


def test_both_recipes_plan_with_clips_own_weights(data, tmp_path, monkeypatch, unjudged):
    monkeypatch.setattr(text_encoder, "load_open_clip", functools.cache(text_encoder.load_open_clip))
    clip, rng = load_settings("paper").text_encoder, np.random.default_rng(0)
    for recipe in ("paper", "robot"):
        settings = load_settings(recipe, [*SMALL, f"text_encoder={clip}", "epochs=3", "negatives=6"], steps=1)
        train_bundle(data, tmp_path / recipe, settings)
        ends = (toy.features(toy.STATES[index], rng) for index in (0, 4))
        assert len(Planner.load(tmp_path / recipe, "cpu").rank(*ends)[0][0].actions) == 1
        # Random weights would not know that a door that opens is like a door that closes.
        names = weights(tmp_path / recipe)["predictor.names"]
        nearest = (torch.cdist(names, names) + 1e6 * torch.eye(len(names))).argmin(dim=1)
        assert [toy.ACTIONS[i].split()[1] for i in nearest] == [name.split()[1] for name in toy.ACTIONS]


@pytest.mark.parametrize("split", ["train", "test"])
def test_nan_features_are_named_before_any_training(data, bundle, tmp_path, split):
    copy = shutil.copytree(data, tmp_path / "data")
    path = copy / f"{read_manifest(bundle).episodes[split][0].removeprefix('toy-')}.npy"
    np.save(path, np.load(path) * np.nan)
    with pytest.raises(DataError, match=rf"line \d+.*{path.name}"):
        train_bundle(copy, tmp_path / "out", load_settings("robot", ROBOT))
    assert not run_folder(tmp_path / "out").exists()


def test_episodes_too_short_for_the_horizon(data, tmp_path):
    with pytest.raises(DataError, match=r"steps.csv, line \d+: .* too short for plans of 7 steps"):
        train_bundle(data, tmp_path / "out", load_settings("paper", steps=7))


def test_a_graph_that_differs_from_pytorch_leaves_no_bundle(data, tmp_path, monkeypatch, unjudged):
    call = OnnxGraphs.run
    monkeypatch.setattr(OnnxGraphs, "run", lambda *x: [output + 0.1 for output in call(*x)])
    monkeypatch.setattr(tracing, "_by_dynamo", tracing._by_torchscript)
    with pytest.raises(BundleError, match=r"encoder\.onnx.*differs from PyTorch"):
        train_bundle(data, tmp_path / "out", load_settings("robot", [*SMALL, "epochs=1"]))
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == [run_folder(tmp_path / "out")]


def test_a_bundle_holds_no_path_of_this_machine(bundle):
    assert b"cefito_core/learning" not in (bundle / "predictor.onnx").read_bytes()
