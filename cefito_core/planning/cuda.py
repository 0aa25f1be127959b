"""What stands between ONNX Runtime and this machine's GPU, in words that name the fix."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import io
import platform
from pathlib import Path

import onnxruntime as ort

CUDA = "CUDAExecutionProvider"
_NVIDIA_VENDOR = "0x10de"


def has_nvidia_card() -> bool:
    """Whether there is a card on the bus, or a driver for one that is not: a Jetson's, or under WSL."""
    vendors = Path("/sys/bus/pci/devices").glob("*/vendor")
    return any(path.read_text().strip() == _NVIDIA_VENDOR for path in vendors) or _loads("libcuda.so.1")


def is_jetson() -> bool:
    return "tegra" in platform.release()


def built_for_cuda() -> int:
    """The major CUDA version that this `onnxruntime-gpu` was built for. Releases that do not say had 12."""
    return int((getattr(ort, "cuda_version", "") or "12").partition(".")[0])


def library_advice() -> str:
    """How to get the NVIDIA libraries that this ONNX Runtime needs."""
    if is_jetson():
        return "Run `sudo apt install nvidia-jetpack`, and take NVIDIA's onnxruntime-gpu for that JetPack"
    return f"Run: pip install 'onnxruntime-gpu[cuda,cudnn]=={ort.__version__}'"


@functools.cache
def cuda_problem() -> str | None:
    """Why CUDA cannot work here and the fix, or None if nothing is known against it."""
    if CUDA not in ort.get_available_providers():
        return (
            "this ONNX Runtime has no CUDA provider. Uninstall both `onnxruntime` and `onnxruntime-gpu`, "
            "then install only `onnxruntime-gpu`"
        )
    if not _loads("libcuda.so.1"):
        return "no NVIDIA driver was found (libcuda.so.1). Install one, or run the container with --gpus"
    if status := ctypes.CDLL("libcuda.so.1").cuInit(0):
        return f"the NVIDIA driver finds no usable GPU (CUDA error {status}). Check `nvidia-smi`"
    _preload()
    return None


def library_problem(tensorrt: bool = False) -> str | None:
    """The NVIDIA libraries that this ONNX Runtime needs and cannot load, and the fix; None if it has all."""
    _preload()
    cuda = built_for_cuda()
    needed = (f"libcudart.so.{cuda}", f"libcublas.so.{cuda}", "libcurand.so.10", "libcudnn.so.9")
    if missing := [name for name in needed if not _loads(name)]:
        return f"{', '.join(missing)} cannot be loaded. {library_advice()}"
    if tensorrt and not _loads("libnvinfer.so.10"):
        return (
            f"libnvinfer.so.10 cannot be loaded. Install TensorRT 10 for CUDA {cuda}, "
            "and put its libraries on LD_LIBRARY_PATH"
        )
    return None


@functools.cache
def _preload() -> None:
    """Load the libraries of NVIDIA's pip packages, which are not on the linker's path."""
    with contextlib.redirect_stdout(io.StringIO()):  # it prints its failures; `library_problem` names them
        getattr(ort, "preload_dlls", lambda: None)()


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
