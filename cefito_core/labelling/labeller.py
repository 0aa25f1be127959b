"""From a source's episodes to their steps and verdicts, and from those to a dataset."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from cefito_core.console import console
from cefito_core.data.episodes import Dataset, Episode, Frame, Step
from cefito_core.data.media.frames import scan_frames
from cefito_core.data.names import name_key
from cefito_core.data.problems import Problem
from cefito_core.data.table.reading import DEFAULT_TASK
from cefito_core.errors import RequestError
from cefito_core.labelling.decoding import decode
from cefito_core.labelling.evidence import weigh
from cefito_core.labelling.sources import stretches
from cefito_core.labelling.steps import Attempt, Timeline
from cefito_core.labelling.verdict import reached
from cefito_core.labelling.watching import Content, Look, Viewing, watch
from cefito_core.planning.planner import Planner
from cefito_core.planning.request import needs_facts


@dataclass(frozen=True)
class Labels:
    """What one episode showed.

    runs: the attempts in order, parted where the scene changed by no skill.
    reached: None where that cannot be told, and `reason` then says why.
    """

    name: str
    task: str
    runs: tuple[tuple[Attempt, ...], ...]
    reached: bool | None
    reason: str = ""

    @property
    def attempts(self) -> list[Attempt]:
        return [attempt for run in self.runs for attempt in run]

    def episodes(self) -> list[Episode]:
        """For a dataset. One ends at a change that no row explains, so that training learns nothing of it."""
        parts = [
            tuple(Step(a.skill, a.before, a.after, 0, a.failed) for a in part)
            for run in self.runs
            for usable, part in groupby(run, key=_is_usable)
            if usable
        ]
        task = self.task if len(parts) == 1 else ""
        names = [self.name, *(f"{self.name} ({number + 1})" for number in range(1, len(parts)))]
        return [Episode(name, task, steps) for name, steps in zip(names, parts, strict=False)]


class Labeller:
    """wants: the goal of every episode. Without any, it is the episode's task, if the bundle knows that."""

    def __init__(self, planner: Planner, wants: Sequence[str] = ()) -> None:
        if planner.manifest.cell is None:
            raise needs_facts("Labelling")
        if (verdict := planner.manifest.verdict) and not verdict.usable:
            raise RequestError(f"Training judged this bundle not usable. {verdict.summary}")
        planner.check_wants(wants)
        self._planner, self._wants = planner, tuple(wants)

    def label(self, source: Dataset, episode: Episode) -> Labels:
        """A damaged frame is passed over with a warning."""
        if source.kind != (kind := self._planner.manifest.kind):
            raise RequestError(f"'{source.path}' holds {source.kind}, but the bundle reads {kind}.")
        faults: list[str] = []
        files = stretches(episode)
        viewing = watch(self._planner, _contents(source, files, faults))
        if faults:
            console.print(f"warning: episode {episode.name!r}: {faults[0]}")
        if viewing is None:
            return Labels(episode.name, "", (), None, f"It cannot be read: {faults[0]}")
        cut_short = viewing.frames[-1] != files[-1][-1]
        return self._explain(episode, viewing, f"Its end cannot be read: {faults[-1]}" if cut_short else "")

    def _explain(self, episode: Episode, viewing: Viewing, fault: str) -> Labels:
        planner, wants, looks = self._planner, self._wants or self._goal_of(episode.task), viewing.looks
        evidence = weigh(planner.domain, viewing)
        changes = decode(planner.domain, evidence)
        timeline = Timeline(planner.domain, viewing, evidence, changes)
        rests = sorted({rest.look for some in timeline.rests for rest in some})
        done = None
        if wants and not fault:
            done = reached(planner, looks, evidence, rests, changes[-1].state, wants)
        reason = "" if done is not None else fault or _why_not_told(looks[-1], wants)
        # Training takes a task's goal from how its episodes end, so one that fell short must not have it.
        tasks = [episode.task, *(task for task in planner.tasks if _is_among(task, wants))]
        task = next(filter(None, tasks), "") if done or not wants else ""
        return Labels(episode.name, task, tuple(map(tuple, timeline.runs())), done, reason)

    def _goal_of(self, task: str) -> tuple[str, ...]:
        if task not in ("", DEFAULT_TASK):
            with contextlib.suppress(RequestError):
                self._planner.check_wants([task])
                return (task,)
        return ()


def _contents(
    source: Dataset, files: Iterable[list[Frame]], faults: list[str]
) -> Iterator[tuple[Frame, Content]]:
    """One for each tick that can be read. What is wrong with the others is added to `faults`."""
    for frames in files:
        ticks = {frame: len(list(run)) for frame, run in groupby(frames)}
        for frame, content in scan_frames(source, ticks, lambda problem: faults.append(problem.message)):
            if isinstance(content, Problem):
                faults.append(content.message)
            else:
                yield from [(frame, content)] * ticks[frame]


def _is_among(name: str, wants: Sequence[str]) -> bool:
    return name_key(name) in map(name_key, wants)


def _is_usable(attempt: Attempt) -> bool:
    """A row has two frames of one recording, or two pictures."""
    before, after = attempt.before, attempt.after
    if before.at is None or after.at is None:
        return attempt.shown and before.at == after.at
    return attempt.shown and before.path == after.path and before.at < after.at


def _why_not_told(last: Look, wants: Sequence[str]) -> str:
    if not wants:
        return "It has no task whose goal the bundle knows. Give the goal with --want."
    return last.seen.reason or "Something that the goal counts is hidden, unclear or still moving at the end."
