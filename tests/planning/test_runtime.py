"""The GPU's code paths, as far as a machine without one can show them. `test_gpu.py` has the rest."""

import itertools
import subprocess
import sys

import pytest

from cefito_core import Planner
from cefito_core.errors import DeviceError
from cefito_core.planning import cuda, replay, runtime
from tests import toy


@pytest.fixture
def opened(monkeypatch):
    """A GPU on which every graph loads. The sessions run on the CPU; this lists what each asked for."""
    real, asked = runtime.ort.InferenceSession, []

    def open_session(model, options, providers, **_):
        session = real(model, options, ["CPUExecutionProvider"])
        session.get_providers = lambda: [name for name, _ in providers]
        if providers[0][0] != "CPUExecutionProvider":
            session.run_with_iobinding = fail
        asked.append((model, providers))
        return session

    def fail(*_):
        raise RuntimeError("CUDNN_STATUS_NOT_INITIALIZED")

    monkeypatch.setattr(runtime.ort, "InferenceSession", open_session)
    monkeypatch.setattr(runtime, "cuda_problem", lambda: None)
    monkeypatch.setattr(runtime, "has_nvidia_card", lambda: True)
    monkeypatch.setattr(cuda, "_preload", lambda: None)
    monkeypatch.setattr(cuda, "_loads", lambda library: "cudnn" not in library)
    return asked


def test_without_cudnn_auto_falls_back_at_load_and_names_it(toy_bundle, opened):
    planner = Planner.load(toy_bundle)
    assert planner.device == "cpu"
    assert "libcudnn.so.9 cannot be loaded. Run: pip install" in planner.device_note
    assert planner.plan(toy.picture(toy.STATES[0]), toy.picture(toy.STATES[1])).actions
    with pytest.raises(DeviceError, match=r"does not run there: libcudnn\.so\.9"):
        Planner.load(toy_bundle, "cuda")


def with_tensorrt(monkeypatch, **models):
    monkeypatch.setattr(runtime.OnnxGraphs, "_try", lambda *_: None)
    return runtime.OnnxGraphs(models, "cuda", 1, fp16=False, tensorrt=True)


def test_tensorrt_keeps_engines_apart_for_other_weights(toy_bundle, opened, monkeypatch):
    model = (toy_bundle / "encoder.onnx").read_bytes()
    middle = len(model) // 2  # among the weights
    other = model[:middle] + bytes([model[middle] ^ 1]) + model[middle + 1 :]
    for content in (model, other, model):
        with_tensorrt(monkeypatch, encoder=content)
    first, second, again = (providers[0][1]["trt_engine_cache_path"] for _, providers in opened[1::2])
    assert first == again != second


def test_tensorrt_gets_no_graph_whose_shapes_vary(toy_bundle, opened, monkeypatch):
    models = {name: (toy_bundle / f"{name}.onnx").read_bytes() for name in ("encoder", "predictor")}
    graphs = with_tensorrt(monkeypatch, **models)
    assert [session.get_providers()[0] for session in graphs._sessions.values()] == [
        "TensorrtExecutionProvider",
        "CUDAExecutionProvider",
    ]
    assert graphs._replayed == {"predictor"}


def test_a_machine_without_a_card_hears_nothing_of_cuda(toy_bundle, monkeypatch):
    monkeypatch.setattr(runtime, "cuda_problem", lambda: "no driver")
    monkeypatch.setattr(runtime, "has_nvidia_card", lambda: False)
    assert Planner.load(toy_bundle).device_note == "Planning on the CPU."
    with pytest.raises(DeviceError, match="no driver"):
        Planner.load(toy_bundle, "cuda")


def test_half_precision_needs_onnx_and_nothing_else_of_training(toy_bundle):
    program = f"""
import sys
sys.modules.update(dict.fromkeys(["torch", "onnxscript", "transformers", "sympy"]))
from cefito_core import Planner
Planner.load({str(toy_bundle)!r}, "cpu", fp16=True)
sys.modules["onnx"] = None
Planner.load({str(toy_bundle)!r}, "cpu", fp16=True)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert "line 7" in done.stderr
    assert done.stderr.strip().endswith("Run: pip install onnx")


@pytest.mark.parametrize("most", [256, 7])
def test_reusing_buffers_as_cuda_graphs_do_changes_no_plan(toy_bundle, monkeypatch, most):
    monkeypatch.setattr(replay, "_MAX_RECORDINGS", most)
    plain, replaying = (Planner.load(toy_bundle, "cpu", threads=1) for _ in range(2))
    plain._graphs.fixed_shapes = replaying._graphs.fixed_shapes = True
    replaying._graphs._replayed = set(replaying.manifest.graphs)
    monkeypatch.setattr("cefito_core.planning.sequence.search._GPU_CHUNK", 12)
    for goal, exhaustive in itertools.product(toy.STATES[1:5], (False, True)):
        asked = toy.picture(toy.STATES[0]), toy.picture(goal), 4
        assert replaying.rank(*asked, exhaustive=exhaustive) == plain.rank(*asked, exhaustive=exhaustive)
    assert min(most, 15) <= len(replaying._graphs._replayer._recordings) <= most
    assert not replaying._graphs._replayer._failed


def test_a_recording_that_repeats_its_first_answer_is_dropped(toy_bundle, monkeypatch):
    play, answers = replay._Recording.play, {}
    monkeypatch.setattr(replay._Recording, "play", lambda one, *x: answers.setdefault(id(one), play(one, *x)))
    plain, replaying = (Planner.load(toy_bundle, "cpu", threads=1) for _ in range(2))
    replaying._graphs._replayed = {"encoder"}
    for picture in map(toy.picture, toy.STATES):
        assert replaying.encode(picture).latent == pytest.approx(plain.encode(picture).latent)
