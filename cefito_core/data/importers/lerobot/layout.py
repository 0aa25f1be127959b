"""Where each episode lies in a camera's v3 videos. LeRobot's merge has written wrong files and times."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import numpy as np

from cefito_core.console import console
from cefito_core.data.importers.lerobot.files import Files, MissingError, Record
from cefito_core.data.importers.lerobot.timing import OVERHANG_S, Times
from cefito_core.errors import DataError

_Span = tuple[float, float]
# A video, and the seconds in it of one episode's frames.
Footage = tuple[Path, Times]


class Layout:
    """The list of episodes is believed as long as its spans fit into their files, side by side."""

    def __init__(self, files: Files, camera: str, frame_times: Callable[[Path], Times]) -> None:
        self._files, self._camera, self._frame_times = files, camera, frame_times
        self._spans: dict[Path, list[_Span]] = defaultdict(list)
        for episode in files.episodes:
            with suppress(MissingError):
                span = self._stated(episode)
                self._spans[files.video(episode, camera)].append(span)
        self._videos = files.videos_of(camera)
        self._all_found = sum(map(len, self._spans.values())) == len(files.episodes)
        fits = self._all_found and not any(
            self._overruns(video) or self._overlaps(video) for video in self._spans
        )
        self._counted = {} if fits else self._count_off()
        if self._counted:
            console.print(
                f"note: '{files.root}' lists wrong files or times for {camera}, as after a faulty merge. Its "
                "episodes fill the videos exactly, so they were counted off in order."
            )

    def footage(self, episode: Record) -> Footage:
        if self._counted:
            return self._counted[episode["episode_index"]]
        video = self._files.video(episode, self._camera)
        frames, (start, end) = self._frame_times(video), self._stated(episode)
        if self._is_misplaced(video):
            raise MissingError(
                f"lists episodes that do not fit into '{video}', as after a faulty merge, so their frames "
                "are not known. Import the datasets that it was merged from"
            )
        if end == start:
            end = min((later for later, _ in self._spans[video] if later > start), default=np.inf)
        first, after = np.searchsorted(frames, np.array([start, end]) - 0.4 / self._files.fps)
        return video, frames[first:after]

    def _stated(self, episode: Record) -> _Span:
        """It ends where it starts if no end is given."""
        start, end = (episode.get(f"videos/{self._camera}/{edge}_timestamp") for edge in ("from", "to"))
        if start is None:
            raise MissingError(f"does not say where it starts in the videos of {self._camera}")
        return start, start if end is None else end

    def _overruns(self, video: Path) -> bool:
        try:
            length = self._frame_times(video)[-1] + 1 / self._files.fps
        except DataError:
            return False
        return bool(max(end for _, end in self._spans[video]) > length + OVERHANG_S)

    def _overlaps(self, video: Path) -> bool:
        return any(gap < -OVERHANG_S for gap in self._gaps(video))

    def _gaps(self, video: Path) -> list[float]:
        return [start - end for (_, end), (start, _) in pairwise([(0.0, 0.0), *sorted(self._spans[video])])]

    def _is_misplaced(self, video: Path) -> bool:
        """A file that was only cut short still shows its first episodes."""
        overruns = self._overruns(video)
        if unlisted := [other for other in self._videos if other not in self._spans]:
            shifted = not self._all_found and unlisted[0] < video
            return overruns or shifted or self._overlaps(video)
        return overruns and any(abs(gap) > OVERHANG_S for gap in self._gaps(video))

    def _count_off(self) -> dict[int, Footage]:
        """Empty unless the episodes, one after another, fill every video to its last frame."""
        episodes = self._files.episodes
        try:
            stated = [round((end - start) * self._files.fps) for start, end in map(self._stated, episodes)]
            rows = [episode.get("length") or 0 for episode in episodes]
            return self._filled_by(stated) or self._filled_by(rows)
        except DataError:
            return {}

    def _filled_by(self, lengths: Iterable[int]) -> dict[int, Footage]:
        waiting = list(zip(self._files.episodes, lengths, strict=True))[::-1]
        found = {}
        for video in self._videos:
            frames = self._frame_times(video)
            while len(frames):
                if not waiting or not 0 < waiting[-1][1] <= len(frames):
                    return {}
                episode, length = waiting.pop()
                found[episode["episode_index"]], frames = (video, frames[:length]), frames[length:]
        return {} if waiting else found
