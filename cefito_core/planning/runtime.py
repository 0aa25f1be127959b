"""A bundle's graphs on ONNX Runtime, on the device that was really asked for."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnxruntime as ort

from cefito_core.errors import BundleError, DeviceError, needs_extra
from cefito_core.files import cache_folder
from cefito_core.planning.graphs import SIGNATURES, file_of

_CUDA, _TENSORRT, _CPU = "CUDAExecutionProvider", "TensorrtExecutionProvider", "CPUExecutionProvider"
_HEAVY = ("encoder", "reader", "predictor")  # the other graphs are too small to gain from threads or fp16


@functools.cache
def cuda_problem() -> str | None:
    """Why CUDA cannot work here and the fix, or None if nothing is known against it."""
    if _CUDA not in ort.get_available_providers():
        return (
            "this ONNX Runtime has no CUDA provider. Uninstall both `onnxruntime` and `onnxruntime-gpu`, "
            "then install only `onnxruntime-gpu`"
        )
    try:
        status = ctypes.CDLL("libcuda.so.1").cuInit(0)
    except OSError:
        return "no NVIDIA driver was found (libcuda.so.1). Install one, or run the container with --gpus"
    if status:
        return f"the NVIDIA driver finds no usable GPU (CUDA error {status}). Check `nvidia-smi`"
    with contextlib.redirect_stdout(io.StringIO()):  # it prints its failures; loading a graph shows them
        getattr(ort, "preload_dlls", lambda: None)()
    return None


class OnnxGraphs:
    """Runs graphs through IOBinding, so that cached keys and values never leave the device."""

    def __init__(
        self, models: Mapping[str, bytes], device: str, threads: int | None, fp16: bool, tensorrt: bool
    ) -> None:
        if device == "cuda" and (problem := cuda_problem()):
            raise DeviceError(f"CUDA does not work: {problem}.")
        if tensorrt and device != "cuda":
            raise DeviceError("TensorRT needs a working GPU. Use device cuda, or switch tensorrt off.")
        self.device = device
        self.fixed_shapes = device == "cuda"
        self._sessions = {}
        for name, model in models.items():
            heavy = name in _HEAVY
            providers = _providers(device, tensorrt and heavy, fp16)
            converted = _to_fp16(model) if fp16 and heavy and not tensorrt else model
            self._sessions[name] = _open(name, converted, providers, (threads or 0) if heavy else 1)

    def run(self, name: str, *inputs: Any) -> list[Any]:
        session, signature = self._sessions[name], SIGNATURES[name]
        binding = session.io_binding()
        for key, value in zip(signature.inputs, inputs, strict=True):
            if isinstance(value, np.ndarray):
                binding.bind_cpu_input(key, np.ascontiguousarray(value))
            else:
                binding.bind_ortvalue_input(key, value)
        for key in signature.fetched:
            binding.bind_output(key, "cpu")
        for key in signature.kept:
            binding.bind_output(key, self.device)
        session.run_with_iobinding(binding)
        outputs, fetched = binding.get_outputs(), len(signature.fetched)
        return [*(output.numpy().copy() for output in outputs[:fetched]), *outputs[fetched:]]


def open_graphs(
    models: Mapping[str, bytes], device: str, threads: int | None, fp16: bool, tensorrt: bool
) -> tuple[OnnxGraphs, str]:
    """The graphs on `cuda`, on `cpu` or with `auto` on whichever works, and a note on the choice."""
    if device not in ("auto", "cuda", "cpu"):
        raise DeviceError(f"device is {device!r}. Use auto, cuda or cpu.")
    note = "Planning on the CPU."
    if device != "cpu":
        try:
            return OnnxGraphs(models, "cuda", threads, fp16, tensorrt), "Planning on the GPU."
        except DeviceError as error:
            if device == "cuda" or tensorrt:
                raise
            note += f" {error}"
    return OnnxGraphs(models, "cpu", threads, fp16, tensorrt), note


def _providers(device: str, tensorrt: bool, fp16: bool) -> list[tuple[str, dict[str, Any]]]:
    providers: list[tuple[str, dict[str, Any]]] = []
    if tensorrt:
        engines = cache_folder() / "tensorrt"
        engines.mkdir(parents=True, exist_ok=True)
        cache = {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(engines)}
        providers.append((_TENSORRT, cache | {"trt_fp16_enable": fp16}))
    if device == "cuda":
        providers.append((_CUDA, {"use_tf32": 0}))  # TF32 would reorder nearly tied plans
    return [*providers, (_CPU, {})]


def _open(name: str, model: bytes, providers: list[tuple[str, dict[str, Any]]], threads: int) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # it would keep a memory plan for every batch size seen
    # Workers that spin after a call take the cores from the next graph and keep an idle node busy.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    wanted = providers[0][0]
    try:
        session = ort.InferenceSession(model, options, providers=providers, enable_fallback=False)
    except Exception as error:  # ONNX Runtime's exceptions share no narrower base
        kind = BundleError if wanted == _CPU else DeviceError
        raise kind(
            f"ONNX Runtime {ort.__version__} cannot load {file_of(name)} on {wanted}: {error}"
        ) from error
    # A provider whose libraries are missing is dropped without an exception.
    if session.get_providers()[0] != wanted:
        raise DeviceError(
            f"ONNX Runtime {ort.__version__} could not start {wanted}: its libraries are missing or of "
            "another version (1.27 and later need CUDA 13; use 1.26 with CUDA 12). Run `cefito doctor`."
        )
    session.disable_fallback()
    return session


def _to_fp16(model: bytes) -> bytes:
    with needs_extra("train"):
        import onnx
        from onnxruntime.transformers.float16 import convert_float_to_float16

    half = convert_float_to_float16(onnx.load_from_string(model), keep_io_types=True)
    return bytes(half.SerializeToString())
