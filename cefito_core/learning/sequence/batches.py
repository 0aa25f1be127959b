"""Training examples as tensors. One example is a start frame with the steps that followed it.

The predictor is causal, so one pass over an example trains the windows of every length at once.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Generator, Tensor

from cefito_core.data.episodes import Episode, Frame
from cefito_core.learning.sequence.negatives import draw_actions, edit_negatives, task_negatives
from cefito_core.learning.sequence.splicing import UNKNOWN, StepGraph
from cefito_core.settings import Settings

_END = -1
_IMAGINED_SHARE = 0.5


def seeded(*keys: int) -> Generator:
    """A generator that depends on its keys alone, so a resumed run draws what an unbroken one would."""
    return Generator().manual_seed(int(np.random.SeedSequence(keys).generate_state(1)[0]))


@dataclass(frozen=True)
class Batch:
    start: Tensor  # [batch, latent]
    goals: Tensor  # [batch, steps + 1, latent]: what was seen after 0, 1, … steps
    supervised: Tensor  # [batch, steps + 1]: the goals that end a window of a trained length
    actions: Tensor  # [batch, steps], random beyond the episode's end
    task: Tensor  # [batch]
    negatives: Tensor  # [batch, n, steps]
    counted: Tensor  # [batch, n]: False where there was no further negative
    reached: Tensor  # [batch, 1 + n, steps + 1]: `StepGraph.follow` of the actions and the negatives
    imagined: Tensor  # [batch, steps + 1]: the goals that the proposal sees as predicted, not as recorded

    def to(self, device: torch.device) -> Batch:
        return Batch(*(getattr(self, field.name).to(device) for field in fields(self)))

    def share(self, rank: int, processes: int) -> Batch:
        """One process's part of the batch; it may be empty."""
        return Batch(*(getattr(self, field.name)[rank::processes] for field in fields(self)))


class Demonstrations:
    """`latents` is [frames, views, latent], and `frame_rows` finds a frame in it.

    `paths` [examples, max_steps] lists each example's steps by their number, padded with `_END`.
    """

    def __init__(
        self,
        episodes: Sequence[Episode],
        latents: Tensor,
        frame_rows: Mapping[Frame, int],
        actions: Sequence[str],
        tasks: Mapping[str, Sequence[str]],
        settings: Settings,
    ) -> None:
        self.latents, self.settings = latents, settings
        self.task_actions = torch.tensor(np.array([np.isin(actions, used) for used in tasks.values()]))
        action_ids = {name: number for number, name in enumerate(actions)}
        task_ids = {name: number for number, name in enumerate(tasks)}
        # All episodes end to end: per step its action, its task, its frames, and whether it is the last.
        table = [
            (
                action_ids.get(step.action, -1),
                task_ids.get(episode.task, -1),
                frame_rows[step.before],
                frame_rows[step.after],
                frame_rows[episode.steps[index - 1].after if index else step.before],
                index == len(episode.steps) - 1,
            )
            for episode in episodes
            for index, step in enumerate(episode.steps)
        ]
        columns = torch.tensor(table, dtype=torch.long).reshape(-1, 6).unbind(dim=1)
        self._action, self._task, self._before, self._after, self._earlier, last = columns
        self._continues = last == 0
        # A window ends with its episode, or before a step that training never saw.
        known, left = ((self._action >= 0) & (self._task >= 0)).tolist(), [0] * (len(table) + 1)
        for row, continues in reversed(list(enumerate(self._continues.tolist()))):
            left[row] = known[row] * (1 + continues * left[row + 1])
        length, place = torch.tensor(left[:-1], dtype=torch.long)[:, None], torch.arange(settings.max_steps)
        paths = torch.where(place < length, torch.arange(len(table))[:, None] + place, _END)
        self.paths = paths[length[:, 0] >= max(settings.min_steps, 1)]

    def __len__(self) -> int:
        return len(self.paths)

    def single_steps(self) -> tuple[Tensor, Tensor, Tensor]:
        """For each step, the rows of `latents` before and after it, and its action."""
        known = self._action >= 0
        return self._before[known], self._after[known], self._action[known]

    def graph(self, state: Callable[[Tensor], Tensor]) -> StepGraph:
        """The steps joined at like states. `state` maps latents to learned states."""
        states = state(self.latents).mean(dim=1)
        return StepGraph(states[self._before], states[self._after], self._action, self._task, self._continues)

    def spliced(self, graph: StepGraph, generator: Generator) -> Tensor:
        """`paths`, of which `splice_share` go on through other episodes."""
        settings, paths = self.settings, self.paths.clone()
        rng = np.random.default_rng(int(torch.randint(2**62, (), generator=generator)))
        for index in np.flatnonzero(rng.random(len(paths)) < settings.splice_share):
            path = graph.walk(int(paths[index, 0]), settings.max_steps, rng)
            if len(path) >= settings.min_steps:
                paths[index] = torch.tensor(path + [_END] * (settings.max_steps - len(path)))
        return paths

    def epoch(self, paths: Tensor, generator: Generator) -> list[Tensor]:
        """Every path once, in batches of about one length, so that little is padding."""
        rough = (paths != _END).sum(dim=1) + 2 * torch.rand(len(paths), generator=generator)
        batches = paths[rough.argsort(stable=True)].tensor_split(-(-len(paths) // self.settings.batch_size))
        return [batches[index] for index in torch.randperm(len(batches), generator=generator)]

    def batch(
        self,
        paths: Tensor,
        generator: Generator,
        noise: float = 0.0,
        blend: float = 0.0,
        graph: StepGraph | None = None,
    ) -> Batch:
        """Random views and negatives for `paths`. See the settings `latent_noise` and `latent_blend`."""
        settings, length, first = self.settings, (paths != _END).sum(dim=1), paths[:, 0]
        steps = min(int(length.max()) + 1, settings.max_steps)  # room for a step too many
        paths, task = paths[:, :steps], self._task[first]
        actions = self._actions(paths, generator)
        if settings.negative_kind == "tasks":
            shares = settings.hard_share, settings.permutation_share
            negatives, counted = task_negatives(
                actions, task, self.task_actions, settings.negatives, *shares, generator
            )
        else:
            drawn = torch.randint(len(self), (len(paths) * settings.negatives,), generator=generator)
            others = self._actions(self.paths[drawn, :steps], generator).unflatten(0, (len(paths), -1))
            negatives = edit_negatives(actions, self.task_actions[task], others, generator)
            counted = (negatives != actions[:, None]).any(dim=-1)
        # After no step, the goal is the frame that ended the step before: the same state, seen again.
        frames = torch.column_stack([self._before[first], self._earlier[first], self._after[paths]])
        seen = self.latents[frames, torch.randint(self.latents.shape[1], frames.shape, generator=generator)]
        strangers = self._after[torch.randint(len(self._after), frames.shape, generator=generator)]
        seen = seen.lerp(
            self.latents[strangers, 0], blend * torch.rand(*frames.shape, 1, generator=generator)
        )
        seen = seen + noise * torch.randn(seen.shape, generator=generator)
        taken = torch.arange(steps + 1)
        supervised = (taken >= settings.min_steps) & (taken <= length[:, None])
        imagined = torch.rand(supervised.shape, generator=generator) < _IMAGINED_SHARE
        sequences = torch.cat([actions[:, None], negatives], dim=1)
        reached = (
            graph.follow(first, sequences)
            if graph
            else torch.full((*sequences.shape[:2], steps + 1), UNKNOWN)
        )
        return Batch(
            seen[:, 0], seen[:, 1:], supervised, actions, task, negatives, counted, reached, imagined
        )

    def _actions(self, paths: Tensor, generator: Generator) -> Tensor:
        filler = draw_actions(self.task_actions[self._task[paths[:, 0]]], paths.shape[1], generator)
        return torch.where(paths == _END, filler, self._action[paths])
