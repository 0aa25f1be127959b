import os
import socket
import subprocess
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file

from cefito_core import Planner
from cefito_core.learning.fitting.processes import Processes, join
from tests import toy
from tests.learning.gradients import gradients_of


def torchrun(*arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launcher = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    command = [sys.executable, *launcher, "-m", *arguments]
    done = subprocess.run(
        command, env=environment, cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_two_processes_give_the_gradients_of_one(tmp_path):
    """Also for the mean over violated triplets, uneven shares, and a batch that leaves one process idle."""
    toy.write_features(tmp_path, 12)
    single = gradients_of(tmp_path, Processes(torch.device("cpu")))
    torchrun("tests.learning.gradients", tmp_path)
    assert all(single[f"{case}/predictor.mask"].abs().max() > 1e-4 for case in ("robot", "violated", "lone"))
    for rank in (0, 1):
        torch.testing.assert_close(
            load_file(tmp_path / f"shared{rank}.safetensors"), single, atol=1e-5, rtol=1e-4
        )


def test_mixed_precision_gives_nearly_the_same_gradients(tmp_path, monkeypatch):
    """The GPU's bfloat16 path, on the CPU."""
    cpu = Processes(torch.device("cpu"))
    full = gradients_of(toy.write_features(tmp_path, 12), cpu)
    monkeypatch.setattr(Processes, "mixed_precision", True)
    mixed = gradients_of(tmp_path, cpu)
    for name in (
        "robot/predictor.head.weight",
        "robot/proposal.cell.weight_hh",
        "violated/predictor.head.weight",
    ):
        assert not torch.equal(mixed[name], full[name])
        assert torch.cosine_similarity(mixed[name].flatten(), full[name].flatten(), dim=0) > 0.95


def test_training_is_deterministic_without_filling_empty_tensors():
    def switches():
        return (
            torch.are_deterministic_algorithms_enabled(),
            torch.utils.deterministic.fill_uninitialized_memory,
        )

    before = switches()
    with join("cpu"):
        assert switches() == (True, False)
    assert switches() == before


def test_the_command_runs_under_torchrun(tmp_path):
    tiny = ("text_encoder=random", "width=16", "blocks=1", "epochs=2", "max_steps=3", "beam_width=4")
    settings = [f"--set={setting}" for setting in tiny]
    data = toy.write_features(tmp_path / "data", 12)
    log = torchrun(
        "cefito_core",
        "train",
        data,
        "--out",
        tmp_path / "bundle",
        "--device=cpu",
        "--recipe=robot",
        *settings,
    )
    assert log.count("Epoch 2/2") == 1
    assert Planner.load(tmp_path / "bundle").actions == toy.ACTIONS
