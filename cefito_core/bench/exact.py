"""Our exact search against the published one: the same full-size weights, device and threads."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from cefito_core.bench import operations
from cefito_core.bench.timing import Figures, Times, for_seconds, ratio, time_in_turns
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

ACTIONS = 11  # CrossTask's largest task
LATENT = 1536  # the benchmarks' three rows of S3D features
_NAME_SIZE = 512
_BATCHES = {"cpu": (32, 64, 128, 256), "cuda": (1331, 4096, 14641)}
_ROUNDS = 7
_SECONDS = 5.0  # after which no further round of one length begins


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
def published_search(
    predictor: Predictor, start: Tensor, goal: Tensor, steps: int, batch: int, part: slice = slice(None)
) -> list[int]:
    """Score each sequence alone, `batch` at a time, in fp32; only the last mask goes through the head.

    part: of all sequences in their lexical order.
    """
    tokens = predictor.action_tokens()
    sequences = torch.cartesian_prod(*[torch.arange(len(tokens), device=start.device)] * steps)[part]
    energies = [
        energy(predictor.head(predictor.transform(start, tokens[some], predictor.mask)[:, -1]), goal)
        for some in sequences.split(batch)
    ]
    return list(sequences[torch.cat(energies).argmin()].tolist())


def counted_operations(settings: Settings, actions: int, steps: int, latent: int) -> tuple[int, int]:
    """The multiply-adds with weights that PyTorch counts in the published search, and in ours."""
    manifest, model = untrained(settings, _one_task(actions), latent)
    planner, ends = Planner(manifest, TorchGraphs(model.requires_grad_(False))), torch.randn(2, 1, latent)

    def count(search: Callable[[], object]) -> int:
        with FlopCounterMode(display=False) as counter:
            search()
        by_operator = counter.get_flop_counts()["Global"]
        return sum(by_operator.get(product, 0) for product in (torch.ops.aten.mm, torch.ops.aten.addmm)) // 2

    start, goal = (Observation(end[0].numpy(), True) for end in ends)
    return (
        count(lambda: published_search(model.predictor, ends[0], ends[1], steps, 1024)),
        count(lambda: planner.rank(start, goal, steps)),
    )


def bench_exact(device: str, threads: int, fp16: bool) -> tuple[Figures, Times]:
    """On a CPU the published search at T=4 would take half a minute. Each sequence costs it the same, so it
    scores only those that begin as our answer does, and its time is scaled up.
    """
    torch.set_num_threads(threads)
    settings = load_settings("paper", ["loss=softmax", "max_steps=4"])
    manifest, model = untrained(settings, _one_task(ACTIONS), LATENT)
    console.print("Exporting the full-size predictor.")
    planner = onnx_planner(manifest, model, device, threads, fp16)
    console.print(planner.device_note)
    on_gpu = planner.device == "cuda"
    predictor, cases = model.predictor.to(planner.device), torch.randn(_ROUNDS, 2, 1, LATENT)
    parts = {3: 1, 4: 1 if on_gpu else ACTIONS}
    plans: dict[str, dict[tuple[int, int], list[int]]] = {"exact": {}, "screened": {}, "baseline": {}}

    def ours(kind: str, steps: int, case: int) -> None:
        start, goal = (Observation(latent[0].numpy(), True) for latent in cases[case])
        actions = planner.rank(start, goal, steps, screen=kind == "screened")[0][0].actions
        plans[kind][steps, case] = [planner.actions.index(action) for action in actions]

    def theirs(steps: int, batch: int, case: int) -> None:
        (start, goal), size = cases[case].to(planner.device), ACTIONS**steps // parts[steps]
        first = plans["exact"][steps, case][0] * size if parts[steps] > 1 else 0
        part = slice(first, first + size)
        plans["baseline"][steps, case] = published_search(predictor, start, goal, steps, batch, part)

    console.print("Finding the baseline's best batch size.")
    batch = _best_batch(predictor, cases[0].to(planner.device))
    times: Times = {}
    for steps in parts:
        console.print(f"Timing exact search at T={steps}.")
        if on_gpu:  # it is slow once for each shape
            ours("exact", steps, 0)
        rivals = {
            f"exact_t{steps}": functools.partial(ours, "exact", steps),
            f"screened_t{steps}": functools.partial(ours, "screened", steps),
            f"baseline_t{steps}": functools.partial(theirs, steps, batch),
        }
        times |= time_in_turns(rivals, for_seconds(_SECONDS, range(_ROUNDS)))
    times["baseline_t4"] = {key: parts[4] * time for key, time in times["baseline_t4"].items()}
    peak, flops = _peak_flops(torch.device(planner.device)), 2 * operations.shared(settings, ACTIONS, 4)
    return {
        "exact_speedup_t3": ratio(times, "baseline_t3", "exact_t3"),
        "exact_speedup_t4": ratio(times, "baseline_t4", "exact_t4"),
        "same_best_plan": plans["exact"] == plans["baseline"],
        "screened_speedup_t3": ratio(times, "baseline_t3", "screened_t3"),
        "screened_speedup_t4": ratio(times, "baseline_t4", "screened_t4"),
        "screened_same_best_plan": plans["screened"] == plans["exact"] == plans["baseline"],
        "share_of_peak": flops / (times["exact_t4"]["median"] / 1000) / peak,
        "peak_gflops": peak / 1e9,
        "baseline_batch": batch,
        "baseline_t4_share_scored": 1 / parts[4],
        "device": planner.device,
        "provider": f"{planner.device.upper()}ExecutionProvider",
        "precision": "fp16" if fp16 else "fp32",
        "threads": threads,
    }, times


def _one_task(actions: int) -> dict[str, list[str]]:
    return {"task": [f"action {number:02}" for number in range(actions)]}


def _best_batch(predictor: Predictor, ends: Tensor) -> int:
    """The published search's quickest batch size, on as many sequences as the largest holds."""
    sizes = _BATCHES[ends.device.type]
    steps, part = 4 if ends.is_cuda else 3, slice(max(sizes))

    def search(size: int, _: int) -> None:
        published_search(predictor, ends[0], ends[1], steps, size, part)

    tries = time_in_turns({str(size): functools.partial(search, size) for size in sizes}, range(2))
    return int(min(tries, key=lambda size: tries[size]["low"]))


def _peak_flops(device: torch.device) -> float:
    """The best fp32 rate of a large product, by PyTorch or, on a CPU, by NumPy if that is faster."""
    size = 8192 if device.type == "cuda" else 2048
    matrix = torch.randn(size, size, device=device)
    rivals = {"torch": lambda _: (matrix @ matrix)[0, 0].item()}
    if device.type == "cpu":
        rivals["numpy"] = lambda _: float(np.matmul(matrix.numpy(), matrix.numpy().copy())[0, 0])
    return 2 * size**3 / min(time["low"] / 1000 for time in time_in_turns(rivals, range(3)).values())
