"""The states that the episodes showed, and the recorded steps between them."""

from __future__ import annotations

import functools
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations, pairwise

import torch
from scipy.sparse.csgraph import shortest_path
from torch import Tensor, nn

from cefito_core.bundle.calibration import Experience
from cefito_core.data.episodes import Episode, Frame, frames_of
from cefito_core.learning.sequence.batches import seeded
from cefito_core.learning.sequence.latents import Latents
from cefito_core.learning.sequence.predictor import energy
from cefito_core.learning.sequence.splicing import group_states

# Two frames show one state if they are closer than nearly every step's ends, within these shares of a
# typical step. The lower one leaves room for a few skills whose effect the camera does not see.
_SAME_STATE = (0.08, 0.25)
_SMALL_STEP = 0.05  # the quantile
_FEWEST_EPISODES = 2  # a state of a single episode joins nothing
_TWO_LOOKS = 2.0  # times the limit for one state, which is still less than a small step
_NO_STEP = 1e-4  # the length of an edge between two looks; zero would mean no edge
_NOWHERE = 100.0  # far from any learned state


class KnownStates:
    """centres: [n, state]. experience: the limits for comparing two pictures, fitted on `val`."""

    @torch.no_grad()
    def __init__(
        self, state: nn.Module, latents: Latents, train: Sequence[Episode], val: Sequence[Episode]
    ) -> None:
        self._rows = latents.rows
        states = torch.cat([state(part) for part in latents.values.split(1024)])  # [frames, views, state]
        self.experience = _compare_ends(states, latents, val)
        limit, typical = self.experience.same_state, states.mean(dim=1)
        self.centres = _recurring(typical, latents, train, limit)
        found = [torch.cdist(part, self.centres).min(dim=1) for part in typical.split(1024)]
        nearest = torch.cat([torch.where(gap**2 / states.shape[-1] <= limit, i, -1) for gap, i in found])
        self._nearest: list[int] = nearest.tolist()
        steps = Counter(
            (self.of(step.before), step.action, self.of(step.after))
            for episode in (*train, *val)
            for step in episode.steps
        )
        self._outcomes = {
            (before, skill): after
            for (before, skill, after), _ in reversed(steps.most_common())
            if before is not None and after is not None
        }
        self._looks: dict[tuple[object, ...], set[int]] = defaultdict(set)
        self._stepped = torch.zeros(len(self.centres), len(self.centres), dtype=torch.bool)
        for before, skill, after in steps:
            if before is not None and after is not None:
                self._stepped[before, after] = self._stepped[after, before] = True
                self._looks["from", before, skill].add(after)
                self._looks["to", after, skill].add(before)
        # Good and Turing's estimate: the next step is new as often as the steps so far occurred only once.
        leaving = [count for (before, _, _), count in steps.items() if before is not None]
        self.unrecorded_share = leaving.count(1) / sum(leaving) if leaving else 1.0

    def of(self, frame: Frame) -> int | None:
        """The number of the state that `frame` shows, if that is a known one."""
        number = self._nearest[self._rows[frame]]
        return None if number < 0 else number

    @functools.cached_property
    def steps_apart(self) -> Tensor:
        """[n, n]: the fewest recorded steps from one state to another; -1 where none lead there."""
        joined = torch.zeros(len(self.centres), len(self.centres))
        for (before, _), after in self._outcomes.items():
            joined[before, after] = 1
        # One state may have two looks, as when the arm hides something. Those are close, and one skill joins
        # both to the same state.
        gaps = {
            (one, other): float(energy(self.centres[one], self.centres[other]))
            for looks in self._looks.values()
            for one, other in combinations(sorted(looks), 2)
        }
        close = [pair for pair in gaps if gaps[pair] <= _TWO_LOOKS * self.experience.same_state]
        state = merge_looks(sorted(close, key=gaps.__getitem__), self._stepped)
        joined[state[:, None] == state] = _NO_STEP
        return torch.tensor(shortest_path(joined.numpy())).float().round().nan_to_num(posinf=-1)

    def frames_by_state(self, frames: Sequence[Frame]) -> list[list[Frame]]:
        groups: list[list[Frame]] = [[] for _ in self.centres]
        for frame in frames:
            if (state := self.of(frame)) is not None:
                groups[state].append(frame)
        return groups

    def pairs_of_one_state(self, frames: Sequence[Frame]) -> list[tuple[Frame, Frame]]:
        """Each of `frames` whose state recurs, with a random other one of that state, in any of its looks."""
        first_look = (self.steps_apart == 0).int().argmax(dim=1).tolist()
        groups = defaultdict(list)
        for index in torch.randperm(len(frames), generator=seeded(0)).tolist():
            if (state := self.of(frames[index])) is not None:
                groups[first_look[state]].append(index)
        pairs = sorted(pair for group in groups.values() for pair in pairwise(group))
        return [(frames[one], frames[other]) for one, other in pairs]

    def reaches(self, start: Frame, skills: Sequence[str], goal: Frame) -> bool | None:
        """Whether the recorded steps lead by `skills` from `start` to `goal`; None if they do not tell."""
        state = self.of(start)
        for skill in skills:
            state = None if state is None else self._outcomes.get((state, skill))
        wanted = self.of(goal)
        return None if state is None else wanted is not None and bool(self.steps_apart[state, wanted] == 0)


def merge_looks(alike: Sequence[tuple[int, int]], stepped: Tensor) -> Tensor:
    """A state's number for each look. `alike` pairs are joined in order, but never a step's two ends.

    stepped: [looks, looks], whether a recorded step leads from either to the other.
    """
    state = torch.arange(len(stepped))
    for one, other in alike:
        first, second = state == state[one], state == state[other]
        if not stepped[first][:, second].any():
            state[second] = int(state[one])
    return state


def _compare_ends(states: Tensor, latents: Latents, val: Sequence[Episode]) -> Experience:
    """A step's two frames differ. Views of one frame do not, nor a step's end and the next one's start."""
    rows = latents.rows
    before, after = torch.tensor([(rows[s.before], rows[s.after]) for e in val for s in e.steps]).T
    earlier = torch.tensor(
        [rows[e.steps[i - 1].after if i else s.before] for e in val for i, s in enumerate(e.steps)]
    )
    changed = energy(states[before, :1], states[after]).flatten()
    unchanged = energy(states[earlier, :1], states[before]).flatten()
    low, high = (share * float(changed.median()) for share in _SAME_STATE)
    limit = min(max(float(changed.quantile(_SMALL_STEP)) / 2, low), high)
    hits, mistakes = (
        (float((gaps <= limit).float().mean()) * len(before) + 0.5) / (len(before) + 1)
        for gaps in (unchanged, changed)
    )
    moved = energy(latents.values[before, 0], latents.values[after, 0])
    return Experience(
        same_state=limit,
        same_latent=float(moved.quantile(_SMALL_STEP)) / 4,
        reached_confidence=hits / (hits + mistakes),
    )


def _recurring(states: Tensor, latents: Latents, train: Sequence[Episode], limit: float) -> Tensor:
    """The centres of the groups of `states` [frames, state] that several episodes pass through."""
    owner = {frame: episode.name for episode in train for frame in frames_of([episode])}
    shown = states[[latents.rows[frame] for frame in owner]]
    groups = group_states(shown, torch.zeros(len(shown)), limit)
    episodes = defaultdict(set)
    for group, name in zip(groups.tolist(), owner.values(), strict=True):
        episodes[group].add(name)
    kept = [group for group, names in episodes.items() if len(names) >= _FEWEST_EPISODES]
    centres = [shown[groups == group].mean(dim=0) for group in kept]
    return torch.stack(centres) if centres else torch.full_like(shown[:1], _NOWHERE)
