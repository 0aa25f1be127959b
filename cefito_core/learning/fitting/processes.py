"""One training process, or several started by `torchrun`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from cefito_core.devices import check_device
from cefito_core.errors import DeviceError

_T = TypeVar("_T")


@dataclass(frozen=True)
class Processes:
    """Every process draws the same batch and takes a share, so their number does not change the result."""

    device: torch.device
    rank: int = 0
    count: int = 1

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    @property
    def mixed_precision(self) -> bool:
        """bfloat16 needs no loss scaling; a GPU without it trains in fp32."""
        return self.device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)

    def add_up(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor, in place, by its sum over all processes."""
        if self.count > 1:
            flat = torch.cat([tensor.flatten() for tensor in tensors])
            dist.all_reduce(flat)
            for tensor, part in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
                tensor.copy_(part.view_as(tensor))

    def from_main(self, value: _T) -> _T:
        """The main process's `value`, in every process; the others wait for it."""
        values = [value]
        if self.count > 1:
            dist.broadcast_object_list(values)
        return values[0]

    @contextmanager
    def main_first(self) -> Iterator[None]:
        """Let the main process run the block, and fill the caches, before the others."""
        if not self.is_main:
            dist.barrier()
        yield
        if self.is_main and self.count > 1:
            dist.barrier()


@contextmanager
def join(device: str) -> Iterator[Processes]:
    """Choose `cuda`, `cpu` or with `auto` a GPU if there is one, and meet the other processes."""
    check_device(device)
    if device == "cuda" and not torch.cuda.is_available():
        raise DeviceError(
            "PyTorch finds no GPU. Check `nvidia-smi` and that torch is a CUDA build, or use cpu."
        )
    chosen = torch.device("cpu")
    if device != "cpu" and torch.cuda.is_available():
        chosen = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(chosen)
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    several = int(os.environ.get("WORLD_SIZE", 1)) > 1
    if several:  # the others wait while the main process encodes the dataset
        dist.init_process_group("nccl" if chosen.type == "cuda" else "gloo", timeout=timedelta(hours=12))
    try:
        with _deterministic():
            yield Processes(chosen, dist.get_rank(), dist.get_world_size()) if several else Processes(chosen)
    finally:
        if several:
            dist.destroy_process_group()


@contextmanager
def _deterministic() -> Iterator[None]:
    """Also on a CPU, where threads would add up the gradients of large index operations in any order."""
    options: Any = torch.utils.deterministic
    enabled, filled = torch.are_deterministic_algorithms_enabled(), options.fill_uninitialized_memory
    warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    torch.use_deterministic_algorithms(True, warn_only=True)
    # Nothing reads a `torch.empty` before writing it, and filling it would claim all its memory at once.
    options.fill_uninitialized_memory = False
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(enabled, warn_only=warn_only)
        options.fill_uninitialized_memory = filled
