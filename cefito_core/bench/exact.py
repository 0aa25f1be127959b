"""Our exact search against the published one: the same full-size weights, device and threads."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from cefito_core.bench.timing import Figures, Times, ratio, time_in_turns
from cefito_core.bundle.calibration import Calibration
from cefito_core.bundle.manifest import Manifest, PlanningSettings
from cefito_core.console import console
from cefito_core.learning.export.sequence import export_graph
from cefito_core.learning.sequence.graphs import TorchGraphs
from cefito_core.learning.sequence.model import Model
from cefito_core.learning.sequence.predictor import Predictor, energy
from cefito_core.planning.planner import Observation, Planner
from cefito_core.planning.runtime import open_graphs
from cefito_core.recipe import load_settings
from cefito_core.settings import Settings

_ACTIONS = 11  # CrossTask's largest task
_LATENT = 1536  # the benchmarks' three rows of S3D features
_NAME_SIZE = 512
_BATCHES = {"cpu": (32, 64, 128, 256, 512, 1331), "cuda": (1331, 4096, 14641)}
_ROUNDS = {3: 7, 4: 3}


def untrained(
    settings: Settings, tasks: Mapping[str, Sequence[str]], latent_size: int
) -> tuple[Manifest, Model]:
    """Networks with seeded random weights, which cost as much to search as trained ones."""
    actions = sorted({action for used in tasks.values() for action in used})
    torch.manual_seed(settings.seed)
    model = Model(settings, latent_size, torch.randn(len(actions), _NAME_SIZE), len(tasks)).eval()
    manifest = Manifest(
        kind="features",
        input_size=latent_size,
        latent_size=latent_size,
        actions=tuple(actions),
        tasks={task: tuple(used) for task, used in tasks.items()},
        planning=PlanningSettings.of(settings),
        settings=settings.model_dump(mode="json"),
        calibration=Calibration(energy_weight=1),
        episodes={},
    )
    return manifest, model


def onnx_planner(
    manifest: Manifest, model: Model, device: str, threads: int | None, fp16: bool = False
) -> Planner:
    """A planner on ONNX Runtime for observations that are already encoded."""
    graphs = TorchGraphs(model)
    models = {name: export_graph(name, graphs, manifest) for name in graphs.modules}
    return Planner(manifest, *open_graphs(models, device, threads, fp16, tensorrt=False))


@torch.inference_mode()
def published_search(predictor: Predictor, start: Tensor, goal: Tensor, steps: int, batch: int) -> list[int]:
    """Score each sequence alone, `batch` at a time, in fp32; only the last mask goes through the head."""
    tokens = predictor.action_tokens()
    sequences = torch.cartesian_prod(*[torch.arange(len(tokens), device=start.device)] * steps)
    energies = [
        energy(predictor.head(predictor.transform(start, tokens[part], predictor.mask)[:, -1]), goal)
        for part in sequences.split(batch)
    ]
    return list(sequences[torch.cat(energies).argmin()].tolist())


def bench_exact(device: str, threads: int, fp16: bool) -> tuple[Figures, Times]:
    torch.set_num_threads(threads)
    settings = load_settings("paper", ["loss=softmax", "max_steps=4"])
    manifest, model = untrained(
        settings, {"task": [f"action {number:02}" for number in range(_ACTIONS)]}, _LATENT
    )
    console.print("Exporting the full-size predictor.")
    planner = onnx_planner(manifest, model, device, threads, fp16)
    console.print(planner.device_note)
    predictor, cases = model.predictor.to(planner.device), torch.randn(max(_ROUNDS.values()), 2, 1, _LATENT)
    answers: dict[tuple[int, int], set[tuple[int, ...]]] = {}
    screened: dict[tuple[int, int], set[tuple[int, ...]]] = {}

    def theirs(steps: int, batch: int, case: int) -> None:
        start, goal = cases[case].to(planner.device)
        answers.setdefault((steps, case), set()).add(
            tuple(published_search(predictor, start, goal, steps, batch))
        )

    def ours(steps: int, screen: bool, case: int) -> None:
        start, goal = (Observation(latent[0].numpy(), True) for latent in cases[case])
        actions = planner.rank(start, goal, steps, screen=screen)[0][0].actions
        found = screened if screen else answers
        found.setdefault((steps, case), set()).add(tuple(map(planner.actions.index, actions)))

    console.print("Finding the baseline's best batch size.")
    for steps in _ROUNDS if planner.device == "cuda" else (3,):  # a GPU is slow once for each shape
        ours(steps, False, 0)
    tuned_at = 4 if planner.device == "cuda" else 3
    tries = time_in_turns(
        {str(size): functools.partial(theirs, tuned_at, size) for size in _BATCHES[planner.device]}, range(3)
    )
    batch = int(min(tries, key=lambda size: tries[size]["median"]))
    times: Times = {}
    for steps, rounds in _ROUNDS.items():
        console.print(f"Timing exact search at T={steps}.")
        rivals = {
            f"baseline_t{steps}": functools.partial(theirs, steps, batch),
            f"exact_t{steps}": functools.partial(ours, steps, False),
            f"screened_t{steps}": functools.partial(ours, steps, True),
        }
        times |= time_in_turns(rivals, range(rounds))
    peak = _peak_flops(torch.device(planner.device))
    return {
        "exact_speedup_t3": ratio(times, "baseline_t3", "exact_t3"),
        "exact_speedup_t4": ratio(times, "baseline_t4", "exact_t4"),
        "same_best_plan": all(len(plans) == 1 for plans in answers.values()),
        "screened_speedup_t3": ratio(times, "baseline_t3", "screened_t3"),
        "screened_speedup_t4": ratio(times, "baseline_t4", "screened_t4"),
        "screened_same_best_plan": screened == answers,
        "share_of_peak": _search_flops(settings, 4) / (times["exact_t4"]["median"] / 1000) / peak,
        "peak_gflops": peak / 1e9,
        "baseline_batch": batch,
        "device": planner.device,
        "provider": f"{planner.device.upper()}ExecutionProvider",
        "precision": "fp16" if fp16 else "fp32",
        "threads": threads,
    }, times


def _search_flops(settings: Settings, steps: int) -> float:
    """Of the weight products that our search really does, in units of width² per child."""
    block = 4 + 2 * settings.mlp_ratio
    two_tokens = (
        2 * block * settings.blocks - 2 * 3 - (block - 2)
    )  # less shared projections and unread output
    return float(
        2 * (two_tokens + 1) * settings.width**2 * sum(_ACTIONS**step for step in range(1, steps + 1))
    )


def _peak_flops(device: torch.device) -> float:
    """The best fp32 rate of a large product, by PyTorch or, on a CPU, by NumPy if that is faster."""
    size = 8192 if device.type == "cuda" else 2048
    matrix = torch.randn(size, size, device=device)
    rivals = {"torch": lambda _: (matrix @ matrix)[0, 0].item()}
    if device.type == "cpu":
        rivals["numpy"] = lambda _: float(np.matmul(matrix.numpy(), matrix.numpy().copy())[0, 0])
    return 2 * size**3 / min(time["low"] / 1000 for time in time_in_turns(rivals, range(7)).values())
