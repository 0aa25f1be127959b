import io
import itertools
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from cefito_core import Planner, Status
from cefito_core.bundle.preprocess import prepare_picture
from cefito_core.errors import (
    DeadlineError,
    DeviceError,
    RequestError,
    SearchCancelledError,
    UnknownActionError,
    UnknownTaskError,
)
from cefito_core.planning import runtime
from cefito_core.planning.picture import draw_plan
from tests import toy

OFF, LAMP_AND_DOOR, BOLTED_OPEN = (False, False, False), (True, True, False), (True, True, True)


@pytest.fixture(scope="module")
def planner(toy_bundle):
    return Planner.load(toy_bundle, "cpu")


def test_every_pair_of_states_gets_a_valid_plan_and_nearly_always_a_shortest_one(planner):
    detours = 0
    for start, goal in itertools.product(toy.STATES, repeat=2):
        plan = planner.plan(toy.picture(start, 1), toy.picture(goal, 2))
        assert plan.status == ("goal_reached" if start == goal else "planned")
        assert toy.reaches(start, plan.actions, goal)
        shorter = (itertools.product(toy.ACTIONS, repeat=n) for n in range(len(plan.actions)))
        detours += any(toy.reaches(start, actions, goal) for actions in itertools.chain(*shorter))
    assert detours <= 1


def test_two_right_orders_are_both_confident_and_prefer_keeps_either(planner):
    start, goal = toy.picture(OFF), toy.picture(LAMP_AND_DOOR, 3)
    plan = planner.plan(start, goal)
    runner_up = plan.alternatives[0]
    assert runner_up.actions == plan.actions[::-1]
    assert min(plan.confidence, runner_up.confidence) > 0.8
    assert [c.score for c in plan.alternatives] == sorted(c.score for c in plan.alternatives)
    assert planner.plan(start, goal, prefer=runner_up.actions).actions == runner_up.actions
    assert planner.plan(start, goal, prefer=["open door"]).actions == plan.actions


def test_the_best_plan_has_a_score_like_its_alternatives(planner):
    ends = toy.picture(OFF), toy.picture(LAMP_AND_DOOR)
    assert 0 < planner.plan(*ends).score == planner.rank(*ends)[0][0].score


def test_waiting_for_another_search_ends_at_the_deadline_or_a_cancellation(planner):
    ends = planner.encode(toy.picture(OFF)), planner.encode(toy.picture(LAMP_AND_DOOR))
    searching, released = threading.Event(), threading.Event()

    def stall():
        searching.set()
        return not released.wait(60)

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(planner.plan, *ends, cancelled=stall)
        assert searching.wait(60)
        try:
            with pytest.raises(DeadlineError):
                planner.plan(*ends, deadline_s=0.02)
            with pytest.raises(SearchCancelledError):
                planner.plan(*ends, cancelled=lambda: True)
        finally:
            released.set()
        assert first.result().status == "planned"


def test_an_unreachable_goal_is_uncertain_and_carries_no_actions(planner):
    start, goal = toy.picture(OFF), toy.picture(LAMP_AND_DOOR)
    plan = planner.plan(start, goal, forbidden=["Open Door"])
    assert (plan.status, plan.actions, plan.alternatives) == (Status.UNCERTAIN, [], [])
    assert "under the threshold" in plan.reason
    assert "open door" not in planner.plan(start, goal, forbidden=["open door"], min_confidence=0).actions


@pytest.mark.parametrize("side", ["start", "goal"])
@pytest.mark.parametrize(
    "spoil",
    [
        np.zeros_like,
        lambda x: x // 16,
        lambda x: x[::-1, ::-1],
        lambda x: np.random.default_rng(0).permuted(x),
    ],
    ids=["black", "covered", "upside down", "noise"],
)
def test_strange_pictures_are_refused(planner, side, spoil):
    pictures = {"start": toy.picture(OFF), "goal": toy.picture(BOLTED_OPEN)}
    pictures[side] = spoil(pictures[side])
    plan = planner.plan(**pictures)
    assert (plan.status, plan.actions, plan.alternatives) == ("unfamiliar_scene", [], [])
    assert side in plan.reason


def jpeg(rgb):
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, "JPEG", quality=70)
    return np.array(Image.open(buffer))


@pytest.mark.parametrize(
    "camera",
    [
        jpeg,
        lambda x: (x * 0.75).astype(np.uint8),
        lambda x: np.roll(x, 1, 1),
        lambda x: x.repeat(7, 0).repeat(10, 1),
    ],
    ids=["jpeg", "dim", "bumped", "640x448"],
)
def test_ordinary_cameras_are_not_refused(planner, camera):
    plan = planner.plan(camera(toy.picture(OFF)), toy.picture(BOLTED_OPEN))
    assert toy.reaches(OFF, plan.actions, BOLTED_OPEN)


def test_the_whole_frame_is_used_unless_a_crop_is_set():
    wide = np.zeros((30, 90, 3), np.uint8)
    wide[:, :9] = 255
    assert prepare_picture(wide, 10, None)[:, 0].min() > 200
    assert prepare_picture(wide, 10, (0.5, 0, 1, 1)).max() == 0


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"steps": 9}, RequestError, "0 to 8 steps"),
        ({"steps": -1}, RequestError, "0 to 8 steps"),
        ({"task": "cook"}, UnknownTaskError, "It has: default"),
        ({"forbidden": ["fly"]}, UnknownActionError, "It has: close door"),
        ({"forbidden": toy.ACTIONS, "steps": 1}, RequestError, "Every action"),
        ({"deadline_s": float("nan")}, RequestError, "deadline"),
        ({"min_confidence": 50}, RequestError, "0 to 1"),
        ({"start": np.zeros((8, 8, 3))}, RequestError, "uint8 RGB"),
        ({"start": np.zeros((8, 8), np.uint8)}, RequestError, "uint8 RGB"),
    ],
)
def test_bad_requests_name_the_cause(planner, arguments, error, message):
    with pytest.raises(error, match=message):
        planner.plan(**({"start": toy.picture(OFF), "goal": toy.picture(OFF)} | arguments))


def test_half_precision_gives_valid_plans(toy_bundle):
    half = Planner.load(toy_bundle, "cpu", fp16=True)
    for goal in toy.STATES:
        assert toy.reaches(OFF, half.plan(toy.picture(OFF), toy.picture(goal, 1)).actions, goal)


def test_cuda_without_a_gpu_is_an_error_and_auto_says_why(toy_bundle, monkeypatch):
    monkeypatch.setattr(runtime, "cuda_problem", lambda: "no driver")
    monkeypatch.setattr(runtime, "has_nvidia_card", lambda: True)
    with pytest.raises(DeviceError, match="no driver"):
        Planner.load(toy_bundle, "cuda")
    planner = Planner.load(toy_bundle)
    assert planner.device == "cpu"
    assert "no driver" in planner.device_note


def test_a_provider_that_is_dropped_silently_is_caught(toy_bundle, monkeypatch):
    real = runtime.ort.InferenceSession
    monkeypatch.setattr(runtime, "cuda_problem", lambda: None)
    monkeypatch.setattr(
        runtime.ort,
        "InferenceSession",
        lambda model, options, **_: real(model, options, ["CPUExecutionProvider"]),
    )
    with pytest.raises(DeviceError, match="could not start CUDAExecutionProvider"):
        Planner.load(toy_bundle, "cuda")


def test_warm_up_meets_every_shape_that_requests_use(toy_bundle, monkeypatch):
    planner, shapes = Planner.load(toy_bundle, "cpu"), set()
    run = planner._graphs.run

    def spy(name, *inputs):
        shapes.add((name, *(tuple(x.shape() if callable(x.shape) else x.shape) for x in inputs)))
        return run(name, *inputs)

    monkeypatch.setattr(planner._graphs, "fixed_shapes", True)
    monkeypatch.setattr(planner._graphs, "run", spy)
    planner._warm_up()
    warmed = set(shapes)
    for goal, steps, deadline in itertools.product(toy.STATES, (None, 2, 8), (None, 100)):
        planner.plan(toy.picture(OFF), toy.picture(goal), steps, deadline_s=deadline)
    assert shapes == warmed


def test_the_picture_grows_with_the_plan(planner):
    start, goal = toy.picture(OFF), toy.picture(BOLTED_OPEN)
    plan = planner.plan(start, goal)
    long = type(plan)(plan.status, actions=["открыть <ящик> {x}"] * 20)
    assert draw_plan(start, goal, long).shape[0] > draw_plan(start, goal, plan).shape[0]


def test_the_command_prints_one_json_object_without_torch(planner, toy_bundle, tmp_path):
    for name, state in (("start", OFF), ("goal", BOLTED_OPEN)):
        Image.fromarray(toy.picture(state)).save(tmp_path / f"{name}.png")
    code = "import sys; sys.modules['torch'] = None; from cefito_core.cli.main import main; main()"
    command = [sys.executable, "-c", code, "plan", toy_bundle, tmp_path / "start.png", tmp_path / "goal.png"]
    done = subprocess.run(
        [*command, "--json", "--picture", tmp_path / "plan.png"], capture_output=True, text=True
    )
    answer = json.loads(done.stdout)
    assert answer["actions"] == planner.plan(toy.picture(OFF), toy.picture(BOLTED_OPEN)).actions
    assert {"status", "task", "energy", "confidence", "optimal", "alternatives"} <= set(answer)
    assert "Planning on" in done.stderr
    assert Image.open(tmp_path / "plan.png").width > 500

    failed = subprocess.run([*command[:-1], tmp_path / "none.png"], capture_output=True, text=True)
    assert failed.returncode == 1
    assert "none.png" in failed.stderr
    assert "Traceback" not in failed.stderr
