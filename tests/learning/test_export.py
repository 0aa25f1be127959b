from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from cefito_core.errors import BundleError
from cefito_core.learning.export import tracing
from cefito_core.planning.runtime import OnnxGraphs

SAMPLES = [[np.full((1, 3), value, np.float32)] * 2 for value in (1, -2)]


class Difference(nn.Module):
    def forward(self, start, goal):
        return torch.tanh(3 * start - goal)


class Branching(nn.Module):
    def forward(self, start, goal):
        return start + goal if start.sum() > 0 else start * goal


def failing(kind):
    def export(*_):
        raise kind("no such operator")

    return export


def test_a_fault_of_our_own_is_not_hidden_by_the_second_exporter(monkeypatch):
    monkeypatch.setattr(tracing, "_by_torchscript", failing(NameError))
    with pytest.raises(NameError):
        tracing.export_module("classifier", Difference(), SAMPLES)


@pytest.mark.parametrize("torchscript", [True, False])
def test_either_exporter_gives_the_modules_answers_and_no_path(monkeypatch, torchscript):
    monkeypatch.setattr(tracing, "_by_dynamo" if torchscript else "_by_torchscript", failing(RuntimeError))
    model = tracing.export_module("classifier", Difference(), SAMPLES)
    (got,) = OnnxGraphs({"classifier": model}, "cpu", 1, False, False).run("classifier", *SAMPLES[1])
    assert got == pytest.approx(np.full((1, 3), np.tanh(-4)))
    assert Path(__file__).name.encode() not in model


def test_a_branch_that_the_trace_froze_is_caught(monkeypatch):
    monkeypatch.setattr(tracing, "_by_dynamo", tracing._by_torchscript)
    with pytest.raises(BundleError, match=r"classifier\.onnx.*differs from PyTorch"):
        tracing.export_module("classifier", Branching(), SAMPLES)
