"""Which of a source's episodes a dataset holds already, told by their frames and labels."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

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
        self.episodes = {name_key(episode.name): episode for episode in episodes}
        self._fingerprints = fingerprints

    def add(self, episode: Episode) -> None:
        """Add an episode, or more steps of one."""
        known = self.episodes.get(name_key(episode.name))
        self.episodes[name_key(episode.name)] = (
            replace(known, steps=known.steps + episode.steps) if known else episode
        )

    def match(self, episodes: Sequence[Episode]) -> list[Match]:
        """A source may show one job twice with the same pictures, so a copy stands for one episode only."""
        by_content: dict[Hashable, list[Episode]] = defaultdict(list)
        for known in reversed(self.episodes.values()):
            by_content[self._content(known.steps)].append(known)
        copies = [
            same.pop() if (same := by_content.get(self._content(episode.steps))) else None
            for episode in episodes
        ]
        by_name, by_file = defaultdict(list), defaultdict(list)
        for known in (known for some in by_content.values() for known in some):
            for name in _names_before_joining(known.name):
                by_name[name].append(known)
        for known in self.episodes.values():
            by_file[self._fingerprints.of(known.steps[0].before.path)].append(known)

        taken: set[str] = set()

        def match(episode: Episode) -> Match:
            if not episode.steps[0].action:  # A template's row, which the user may have filled in since.
                others = by_file[self._fingerprints.of(episode.steps[0].before.path)]
                filled = (known for known in others if self._overlap(known.steps[0], episode.steps[0]))
                return next(
                    (Match(episode, known, ()) for known in filled), Match(episode, None, episode.steps)
                )
            namesakes = (known for name in _names_before_joining(episode.name) for known in by_name[name])
            versions = (found for known in namesakes if (found := self._as_version_of(episode, known)))
            for version in versions:
                # Two episodes that begin alike cannot both go on with one.
                if version.known and not (version.lacking and version.known.name in taken):
                    taken.add(version.known.name)
                    return version
            return Match(episode, None, episode.steps)

        return [
            Match(episode, copy, ()) if copy else match(episode)
            for episode, copy in zip(episodes, copies, strict=True)
        ]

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


def _names_before_joining(name: str) -> Iterator[str]:
    """`week-tuesday-1`, `tuesday-1` and `1`: each join may have put a folder's name first."""
    parts = re.sub(r" \(\d+\)$", "", name_key(name)).split("-")
    return ("-".join(parts[first:]) for first in range(len(parts)))
