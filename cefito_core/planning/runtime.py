"""A bundle's graphs on ONNX Runtime, on the device that was really asked for."""

from __future__ import annotations

import contextlib
import functools
import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnxruntime as ort

from cefito_core.devices import check_device
from cefito_core.errors import BundleError, CefitoError, DeviceError
from cefito_core.files import cache_folder
from cefito_core.planning.cuda import CUDA, cuda_problem, has_nvidia_card, library_problem
from cefito_core.planning.graphs import SIGNATURES, file_of
from cefito_core.planning.replay import Replayer, run_options

_TENSORRT, _CPU = "TensorrtExecutionProvider", "CPUExecutionProvider"
_HEAVY = ("encoder", "detector", "reader", "predictor")  # the others gain nothing from threads or fp16
_INPUT_TYPES = {"tensor(uint8)": np.uint8, "tensor(int64)": np.int64, "tensor(float)": np.float32}
_Providers = list[tuple[str, dict[str, Any]]]


class OnnxGraphs:
    """Runs graphs through IOBinding, so that cached keys and values never leave the device.

    Inputs and outputs are matched by position, so the names in a stored file do not matter.
    """

    def __init__(
        self, models: Mapping[str, bytes], device: str, threads: int | None, fp16: bool, tensorrt: bool
    ) -> None:
        if device == "cuda" and (problem := cuda_problem()):
            raise DeviceError(f"CUDA does not work: {problem}.")
        if tensorrt and device != "cuda":
            raise DeviceError("TensorRT needs a working GPU. Use device cuda, or switch tensorrt off.")
        self.device = device
        self.fixed_shapes = device == "cuda"
        self._threads, self._fp16, self._tensorrt = threads, fp16, tensorrt
        self._sessions: dict[str, Any] = {}
        self._replayed: set[str] = set()
        self._replayer, self._unrecorded = Replayer(device), run_options()
        for name, model in models.items():
            self._add(name, model)

    def _add(self, name: str, model: bytes) -> None:
        """Load one graph. On a GPU it is also tried, since a missing cuDNN shows only when it is called."""
        heavy = name in _HEAVY
        threads = (self._threads or 0) if heavy else 1
        # TensorRT builds an engine for each new shape, in the middle of a request. So it gets only the graphs
        # of fixed shape; the predictor's batches vary, and its small calls gain most from being replayed.
        if self._tensorrt and heavy and _has_fixed_shapes(_open(name, model, [(_CPU, {})], 1)):
            self._sessions[name] = _open(name, model, [_tensorrt(model, self._fp16), *_cuda()], threads)
            self._try(name)
            return
        if self._fp16 and heavy:
            model = _to_fp16(model)
        if self.device == "cpu":
            self._sessions[name] = _open(name, model, [(_CPU, {})], threads)
            return
        if name != "facts_step":  # whose shapes depend on its inputs' values
            # ONNX Runtime refuses to record a graph that leaves part of its work to the CPU.
            with contextlib.suppress(DeviceError):
                self._sessions[name] = _open(name, model, _cuda(enable_cuda_graph=1), threads)
                self._replayed.add(name)
        if name not in self._replayed:
            self._sessions[name] = _open(name, model, _cuda(), threads)
        self._try(name)

    def run(self, name: str, *inputs: Any) -> list[Any]:
        if name not in self._replayed:
            return self._run_plainly(name, inputs)
        plainly = functools.partial(self._run_plainly, name, inputs)
        return self._replayer.run(self._sessions[name], inputs, len(SIGNATURES[name].fetched), plainly)

    def _run_plainly(self, name: str, inputs: Sequence[Any]) -> list[Any]:
        session, fetched = self._sessions[name], len(SIGNATURES[name].fetched)
        binding = session.io_binding()
        for port, value in zip(session.get_inputs(), inputs, strict=True):
            if isinstance(value, np.ndarray):
                binding.bind_cpu_input(port.name, np.ascontiguousarray(value))
            else:
                binding.bind_ortvalue_input(port.name, value)
        for number, port in enumerate(session.get_outputs()):
            binding.bind_output(port.name, "cpu" if number < fetched else self.device)
        session.run_with_iobinding(binding, self._unrecorded)
        outputs = binding.get_outputs()
        return [*(output.numpy().copy() for output in outputs[:fetched]), *outputs[fetched:]]

    def _try(self, name: str) -> None:
        ports = self._sessions[name].get_inputs()
        if not _has_fixed_shapes(self._sessions[name]):
            return  # its inputs depend on each other; the graphs of fixed shape use the same libraries
        try:
            self.run(name, *(np.zeros(port.shape, _INPUT_TYPES[port.type]) for port in ports))
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base
            cause = library_problem(self._tensorrt) or error
            raise DeviceError(f"{file_of(name)} loads on the GPU but does not run there: {cause}") from error


def open_graphs(
    models: Mapping[str, bytes], device: str, threads: int | None, fp16: bool, tensorrt: bool
) -> tuple[OnnxGraphs, str]:
    """The graphs on `cuda`, on `cpu` or with `auto` on whichever works, and a note on the choice."""
    check_device(device)
    note = "Planning on the CPU."
    if device != "cpu":
        try:
            return OnnxGraphs(models, "cuda", threads, fp16, tensorrt), "Planning on the GPU."
        except DeviceError as error:
            if device == "cuda" or tensorrt:
                raise
            if has_nvidia_card():
                note += f" {error}"
    return OnnxGraphs(models, "cpu", threads, fp16, tensorrt), note


def _has_fixed_shapes(session: Any) -> bool:
    return all(isinstance(size, int) for port in session.get_inputs() for size in port.shape)


def _cuda(**options: int) -> _Providers:
    return [(CUDA, {"use_tf32": 0, **options}), (_CPU, {})]  # TF32 would reorder nearly tied plans


def _tensorrt(model: bytes, fp16: bool) -> tuple[str, dict[str, Any]]:
    # TensorRT names an engine after the graph's shape alone, so each set of weights needs its own folder.
    engines = cache_folder() / "tensorrt" / f"{hashlib.sha256(model).hexdigest()[:32]}-{ort.__version__}"
    engines.mkdir(parents=True, exist_ok=True)
    cache = {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(engines)}
    return _TENSORRT, cache | {"trt_fp16_enable": fp16}


def _open(name: str, model: bytes, providers: _Providers, threads: int) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # what fails is raised, and may be recovered from
    options.enable_mem_pattern = False  # it would keep a memory plan for every batch size seen
    # Workers that spin after a call take the cores from the next graph and keep an idle node busy.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    wanted = providers[0][0]
    try:
        session = ort.InferenceSession(model, options, providers=providers, enable_fallback=False)
    except Exception as error:  # ONNX Runtime's exceptions share no narrower base
        what = f"ONNX Runtime {ort.__version__} cannot load {file_of(name)} on {wanted}"
        if wanted == _CPU:
            raise BundleError(f"{what}: {error}") from error
        raise DeviceError(f"{what}: {library_problem(wanted == _TENSORRT) or error}") from error
    # A provider whose libraries are missing is dropped without an exception.
    if session.get_providers()[0] != wanted:
        cause = library_problem(wanted == _TENSORRT) or (
            "its libraries may be of another version (1.27 and later need CUDA 13; use 1.26 with CUDA 12). "
            "Run `cefito doctor`"
        )
        raise DeviceError(f"ONNX Runtime {ort.__version__} could not start {wanted}: {cause}.")
    session.disable_fallback()
    return session


def _to_fp16(model: bytes) -> bytes:
    try:
        import onnx
    except ModuleNotFoundError as error:
        raise CefitoError("fp16 needs the Python package 'onnx'. Run: pip install onnx") from error
    from onnxruntime.transformers.float16 import convert_float_to_float16

    half = convert_float_to_float16(onnx.load_from_string(model), keep_io_types=True)
    return bytes(half.SerializeToString())
