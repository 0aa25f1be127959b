"""Which of a source's episodes a dataset holds already, told by their frames and labels."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from cefito_core.data.episodes import Episode, Frame, Step
from cefito_core.data.importers.fingerprints import Fingerprints
from cefito_core.data.names import name_key


@dataclass(frozen=True)
class Match:
    """`known` is the dataset's version of `episode`, or None if it has none.

    lacking: the steps that come after all of those that the dataset has.
    differs: the steps before them have other labels or times in the dataset.
    """

    episode: Episode
    known: Episode | None
    lacking: tuple[Step, ...]
    differs: bool = False


class Holdings:
    """A dataset's episodes by `name_key`. All frames must have their cameras in one order."""

    def __init__(self, episodes: Sequence[Episode], fingerprints: Fingerprints) -> None:
        self.episodes: dict[str, Episode] = {}
        self._fingerprints = fingerprints
        self._by_content: dict[Hashable, list[str]] = defaultdict(list)
        self._by_file: dict[str, list[str]] = defaultdict(list)
        for episode in episodes:
            self.add(episode)

    def add(self, episode: Episode) -> None:
        """Add an episode, or more steps of one."""
        key = name_key(episode.name)
        for file in self._files_of(episode):
            self._by_file[file].append(key)
        if known := self.episodes.get(key):
            self._by_content[self._content(known.steps)].remove(key)
            episode = replace(known, steps=known.steps + episode.steps)
        self.episodes[key] = episode
        self._by_content[self._content(episode.steps)].append(key)

    def match(self, episodes: Sequence[Episode]) -> list[Match]:
        """A source may show one job twice with the same pictures, so a copy stands for one episode only."""
        unused: dict[Hashable, Iterator[str]] = {}
        copies = [
            next(unused.setdefault(content, iter(self._by_content.get(content, ()))), None)
            for content in (self._content(episode.steps) for episode in episodes)
        ]
        taken = set(filter(None, copies))
        return [
            Match(episode, self.episodes[copy], ()) if copy else self._nearest(episode, taken)
            for episode, copy in zip(episodes, copies, strict=True)
        ]

    def _nearest(self, episode: Episode, taken: set[str]) -> Match:
        """taken: the dataset's episodes that stand for another one of this source; this adds to them."""
        first, names = episode.steps[0], _names_before_joining(episode.name)
        for key in dict.fromkeys(key for file in self._files_of(episode) for key in self._by_file[file]):
            known = self.episodes[key]
            if not first.action:  # A template's row, which the user may have filled in since.
                if any(self._overlap(step, first) for step in known.steps):
                    return Match(episode, known, ())
            elif names & _names_before_joining(known.name):
                version = self._as_version_of(episode, known)
                # The second half of an episode that was cut in two belongs to the same one.
                if version and (key not in taken or (version.differs and not version.lacking)):
                    taken.add(key)
                    return version
        return Match(episode, None, episode.steps)

    def _files_of(self, episode: Episode) -> list[str]:
        return list(dict.fromkeys(self._fingerprints.of(step.before.path) for step in episode.steps))

    def _as_version_of(self, episode: Episode, known: Episode) -> Match | None:
        """One demonstration, which has grown or was corrected on either side; None if they are two."""
        old, new = known.steps, episode.steps
        common = min(len(old), len(new))
        if self._content(old[:common]) == self._content(new[:common]):
            return Match(episode, known, new[common:])
        if new[0].before.at is None:
            # Two jobs can pass through the same pictures, so here it takes the very files, and all of them.
            had, has = ([_files(step) for step in steps] for steps in (old, new))
            nested = set(had) <= set(has) or set(has) <= set(had)
            shared = [nested and files in had for files in has]
        elif (file := old[0].before.path).exists() and file.resolve() != new[0].before.path.resolve():
            return None  # A copy with other labels is no correction.
        else:
            shared = [any(other.action and self._overlap(step, other) for other in old) for step in new]
        if not any(shared):
            return None
        return Match(episode, known, new[len(shared) - shared[::-1].index(True) :], differs=True)

    def _content(self, steps: Sequence[Step]) -> Hashable:
        return tuple(
            (name_key(s.action), s.failed, self._shown(s.before), self._shown(s.after)) for s in steps
        )

    def _shown(self, frame: Frame) -> Hashable:
        return tuple((self._fingerprints.of(view.path), view.topic, _moment(view)) for view in frame.views)

    def _overlap(self, one: Step, other: Step) -> bool:
        """Whether they share a stretch of one recording."""
        first, second = one.before, other.before
        if first.at is None or second.at is None or (first.topic and second.topic not in (None, first.topic)):
            return False
        same_file = self._fingerprints.of(first.path) == self._fingerprints.of(second.path)
        starts, ends = (_moment(first), _moment(second)), (_moment(one.after), _moment(other.after))
        return same_file and max(starts) < min(ends)


def _moment(frame: Frame) -> float:
    """As the table holds it."""
    return round(frame.at or 0, 6)


def _files(step: Step) -> Hashable:
    return tuple(view.path for view in (*step.before.views, *step.after.views))


@lru_cache(maxsize=2**16)
def _names_before_joining(name: str) -> frozenset[str]:
    """`week-tuesday-1`, `tuesday-1` and `1`: each join may have put a folder's name first."""
    parts = re.sub(r" \(\d+\)$", "", name_key(name)).split("-")
    return frozenset("-".join(parts[first:]) for first in range(len(parts)))
