"""Small calls on a GPU as CUDA graphs: one launch for each call, in place of one for each of its kernels.

A CUDA graph is bound to its buffers. So there is one recording for each set of shapes and of inputs
that lie on the device, and its outputs stay valid until the same recording plays again. A search
that walks down a tree thus has one recording for each depth, and overwrites nothing that it still needs.
Each recording's first answers are compared with a plain call's, and one that differs is never used again.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime as ort

_MAX_RECORDINGS = 256
_MAX_BYTES = 64 << 20  # of one call's outputs; a larger call spends its time in kernels, not in launches


@dataclass
class _Recording:
    inputs: list[Any]
    outputs: list[Any]
    binding: Any
    options: Any
    checks_left: int = 3

    def play(self, session: Any, inputs: Sequence[Any], fetched: int) -> list[Any]:
        for buffer, value in zip(self.inputs, inputs, strict=True):
            if buffer is not value:
                buffer.update_inplace(np.ascontiguousarray(value))
        session.run_with_iobinding(self.binding, self.options)
        return [*(output.numpy().copy() for output in self.outputs[:fetched]), *self.outputs[fetched:]]


def run_options(recording: int = -1) -> Any:
    """Without a number, a call is neither recorded nor replayed."""
    options = ort.RunOptions()
    options.add_run_config_entry("gpu_graph_id", str(recording))
    return options


class Replayer:
    """The recordings of one bundle's graphs, whose sessions were opened with `enable_cuda_graph`."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._recordings: dict[Hashable, _Recording | None] = {}
        self._failed: set[Hashable] = set()  # their buffers are kept, since other recordings may read them
        self._owned: set[int] = set()
        # ONNX Runtime keeps recordings by thread. One thread also keeps two callers out of one buffer.
        self._thread = ThreadPoolExecutor(1, "cefito-gpu")

    def run(
        self, session: Any, inputs: Sequence[Any], fetched: int, plainly: Callable[[], list[Any]]
    ) -> list[Any]:
        """The outputs, the first `fetched` of them as arrays. `plainly` makes the same call unrecorded."""
        return self._thread.submit(self._run, session, inputs, fetched, plainly).result()

    def _run(
        self, session: Any, inputs: Sequence[Any], fetched: int, plainly: Callable[[], list[Any]]
    ) -> list[Any]:
        if any(id(value) not in self._owned for value in inputs if not isinstance(value, np.ndarray)):
            return plainly()
        key = (
            id(session),
            *(value.shape if isinstance(value, np.ndarray) else id(value) for value in inputs),
        )
        if key not in self._recordings:
            if len(self._recordings) == _MAX_RECORDINGS:
                return plainly()
            self._recordings[key] = self._prepare(session, inputs, plainly())
        if (recording := self._recordings[key]) is None or key in self._failed:
            return plainly()
        if not recording.checks_left:
            return recording.play(session, inputs, fetched)
        recording.checks_left -= 1
        expected = plainly()
        with contextlib.suppress(Exception):  # ONNX Runtime's exceptions share no narrower base
            got = recording.play(session, inputs, fetched)
            pairs = zip(got[:fetched], expected[:fetched], strict=True)
            if all(np.allclose(one, other, rtol=1e-3, atol=1e-4) for one, other in pairs):
                return got
        self._failed.add(key)
        return expected

    def _prepare(self, session: Any, inputs: Sequence[Any], example: list[Any]) -> _Recording | None:
        """Buffers shaped like `inputs` and the `example` outputs. ONNX Runtime records their first use."""
        layouts = [
            (value.shape, value.dtype.type) if isinstance(value, np.ndarray) else (value.shape(), np.float32)
            for value in example
        ]
        if sum(np.prod(shape) * np.dtype(kind).itemsize for shape, kind in layouts) > _MAX_BYTES:
            return None
        outputs = [self._buffer(*layout) for layout in layouts]
        buffers = [self._buffer(x.shape, x.dtype.type) if isinstance(x, np.ndarray) else x for x in inputs]
        binding = session.io_binding()
        for port, buffer in zip(session.get_inputs(), buffers, strict=True):
            binding.bind_ortvalue_input(port.name, buffer)
        for port, buffer in zip(session.get_outputs(), outputs, strict=True):
            binding.bind_ortvalue_output(port.name, buffer)
        self._owned.update(map(id, outputs))
        return _Recording(buffers, outputs, binding, run_options(len(self._recordings) + 1))

    def _buffer(self, shape: Sequence[int], kind: Any) -> Any:
        return ort.OrtValue.ortvalue_from_shape_and_type(list(shape), kind, self._device, 0)
