"""Why an object may not show: a fixture hides its place, or the episode does without it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from cefito_core.learning.perception.fixtures import FoundFixture
from cefito_core.learning.perception.objects import Found
from cefito_core.learning.perception.steps import NONE, Steps
from cefito_core.perception.regions import Regions
from cefito_core.perception.scene import Region

Cover = tuple[int, int]  # the numbers of a fixture and of one of its looks


def covers_of(
    regions: Sequence[Region], found: Sequence[Found], fixtures: Sequence[FoundFixture], steps: Steps
) -> list[Cover]:
    """The looks under which nothing shows in a place, although something did just before or after."""
    place, shows = Regions(regions), np.zeros(len(steps.frames), bool)
    for kind in found:
        frames = np.repeat(np.arange(len(shows)), [len(peaks) for peaks in kind.peaks])
        shows[frames[(place.odds(np.vstack(kind.peaks)[:, :2]) > 1).any(axis=1)]] = True
    carried = np.any([kind.candidate.look.own for kind in found], axis=0)
    ends, covers = np.column_stack([steps.before, steps.after])[~carried], []
    for number, fixture in enumerate(fixtures):
        for look in range(fixture.shown.max() + 1):
            holds = fixture.shown == look
            crossing = ends[(holds[ends].sum(axis=1) == 1) & (fixture.shown[ends] != NONE).all(axis=1)]
            without, under = (shows[crossing[side]].sum() for side in (~holds[crossing], holds[crossing]))
            if without >= 2 and under < 0.2 * without and shows[holds].mean() < 0.1:
                covers.append((number, look))
    return covers


def optional_objects(
    found: Sequence[Found],
    covers: Mapping[str, Sequence[Cover]],
    fixtures: Sequence[FoundFixture],
    steps: Steps,
) -> list[Found]:
    """The single objects that several episodes never show, although they show every place."""
    episode = steps.frame_episode
    searched = np.bincount(episode) > 0
    for some in filter(None, covers.values()):
        hidden = np.any([fixtures[number].shown == look for number, look in some], axis=0)
        searched &= np.bincount(episode, ~hidden) > 0
    optional = []
    for kind in found:
        seen = np.bincount(episode, [len(peaks) for peaks in kind.peaks]) > 0
        seen |= np.isin(np.arange(len(seen)), steps.episode[kind.candidate.look.own])
        if not kind.many and (searched & ~seen).sum() >= max(2, 0.1 * searched.sum()):
            optional.append(kind)
    return optional
