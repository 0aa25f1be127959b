"""From a label tool's marks to episodes: which of them are steps, and where they lie in their videos."""

from __future__ import annotations

import math
from collections import Counter
from itertools import accumulate, pairwise
from pathlib import Path

from cefito_core.console import console
from cefito_core.data.episodes import Episode, Frame
from cefito_core.data.importers.frame_times import frame_times
from cefito_core.data.importers.labels.formats import read_tracks
from cefito_core.data.importers.labels.marks import Mark, Track
from cefito_core.data.importers.labels.videos import VideoFinder
from cefito_core.data.importers.options import Options
from cefito_core.data.importers.segments import Span, step_of
from cefito_core.data.limits import END_TOLERANCE_S
from cefito_core.data.media.videos import picture_delay
from cefito_core.data.names import clean_name, name_key, suggest
from cefito_core.errors import DataError

_STEP_TIERS = {"step", "steps", "skill", "skills", "action", "actions", "subtask", "subtasks"}
_LABEL_STUDIO_FPS = 24


def label_episodes(path: Path, videos: VideoFinder, options: Options) -> list[Episode]:
    """One episode for each video of each observation or task that has steps."""
    if options.one_step:
        raise DataError(f"'{path}' has labels of its own. Leave out --one-step.")
    return _Importer(path, videos, options).run()


class _Video:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.times = frame_times(path)
        self.delay_s = picture_delay(path)
        self.interval_s = float(self.times[-1]) / max(len(self.times) - 1, 1)
        self.length_s = self.delay_s + float(self.times[-1]) + self.interval_s

    def seconds(self, frame: float) -> float:
        """On a player's clock. Past the last frame, time goes on at the mean rate."""
        index = min(max(int(frame), 0), len(self.times) - 1)
        return self.delay_s + float(self.times[index]) + (frame - index) * self.interval_s


class _Importer:
    def __init__(self, path: Path, videos: VideoFinder, options: Options) -> None:
        self._path, self._videos, self._options = path, videos, options
        self._notes: Counter[str] = Counter()
        self._own_rates: set[str] = set()

    def run(self) -> list[Episode]:
        tracks = read_tracks(self._path)
        for track in tracks:
            track.marks = [m for m in track.marks if clean_name(m.name) and not self._options.ignores(m.name)]
        tiers = self._tiers(list(dict.fromkeys(mark.tier for track in tracks for mark in track.marks)))
        for track in tracks:
            track.marks = self._lasting([mark for mark in track.marks if mark.tier in tiers])
        labelled = [track for track in tracks if track.marks]
        if not labelled:
            raise DataError(
                f"'{self._path}' has no label that lasts from a start to an end. Give each step a stretch of "
                "time: a state event in BORIS, a track in CVAT, a timeline label in Label Studio."
            )
        self._notes["videos without labels were left out"] += len(tracks) - len(labelled)
        episodes = [episode for track in labelled for episode in self._episodes(track, len(labelled) == 1)]
        for note, count in (+self._notes).items():
            console.print(f"note: '{self._path}': {count} {note}.")
        if self._own_rates:
            console.print(
                f"note: '{self._path}' does not say at which rate Label Studio counted frames, so each "
                f"video's own was taken ({', '.join(sorted(self._own_rates))}). If the project's <Video> "
                f"tag has no frameRate, import with --fps {_LABEL_STUDIO_FPS}."
            )
        return _told_apart(episodes)

    def _tiers(self, tiers: list[str]) -> list[str]:
        by_key = {name_key(tier): tier for tier in tiers}
        for wanted in self._options.tiers:
            if name_key(wanted) not in by_key:
                raise DataError(
                    f"'{self._path}' has no labels in a tier {wanted!r}. {suggest(wanted, tiers)}"
                )
        keys = set(map(name_key, self._options.tiers))
        if not keys:
            keys = _STEP_TIERS.intersection(by_key) or set(by_key)
            if len(keys) > 1:
                raise DataError(
                    f"'{self._path}' has labels in several tiers or subjects: {', '.join(map(repr, tiers))}. "
                    "Choose those that hold the steps with --tier."
                )
            others = [repr(tier) for key, tier in by_key.items() if key not in keys]
            self._notes[f"tiers were left out ({', '.join(others)}); choose with --tier"] += len(others)
        return [tier for tier in tiers if name_key(tier) in keys]

    def _lasting(self, marks: list[Mark]) -> list[Mark]:
        distinct = list({(name_key(m.name), m.start, m.end, m.frames): m for m in marks}.values())
        lasting = [mark for mark in distinct if mark.end != mark.start]
        self._notes["labels that repeat another were left out"] += len(marks) - len(distinct)
        self._notes["labels of a single moment were left out"] += len(distinct) - len(lasting)
        return lasting

    def _episodes(self, track: Track, alone: bool) -> list[Episode]:
        references: list[str | None] = [*track.videos] or [None]
        alone = alone and len(references) == 1
        videos = [_Video(self._videos.find(self._path, name, alone=alone)) for name in references]
        starts = [0.0, *accumulate(video.length_s for video in videos)]
        if track.length_s and abs(track.length_s - starts[-1]) > END_TOLERANCE_S:
            raise DataError(
                f"'{self._path}': the videos of {track.name!r} lasted {track.length_s:g} s, but those found "
                f"last {starts[-1]:.1f} s. Import BORIS's project file, which lists all."
            )
        spans = sorted((self._span(track, mark, videos[0], starts[-1]) for mark in track.marks), key=_start)
        self._check_overlaps(spans)
        episodes, placed = [], 0
        for video, (begin, finish) in zip(videos, pairwise(starts), strict=True):
            latest = math.inf if video is videos[-1] else finish + video.interval_s
            earliest = -math.inf if video is videos[0] else begin - video.interval_s
            steps = []
            for name, *times in (span for span in spans if earliest <= span[1] and span[2] <= latest):
                before, after = (
                    min(max(time - begin - video.delay_s, 0.0), video.times[-1]) for time in times
                )
                steps.append(
                    step_of(name, [(Frame(video.path, float(before)), Frame(video.path, float(after)))])
                )
            name = (
                video.path.stem if track.name in ("", video.path.stem) else f"{video.path.stem}-{track.name}"
            )
            episodes += [Episode(name, "", tuple(steps))] if steps else []
            placed += len(steps)
        self._notes["steps that run from one video into the next were left out"] += len(spans) - placed
        return episodes

    def _span(self, track: Track, mark: Mark, video: _Video, length_s: float) -> Span:
        """In seconds on a player's clock."""
        fps = self._options.fps or track.fps
        guessed = mark.frames and track.guesses_fps and not fps
        if guessed and abs(video.interval_s * _LABEL_STUDIO_FPS - 1) > 1e-4 and video.interval_s:
            self._own_rates.add(f"{1 / video.interval_s:.4g}")

        def seconds(time: float) -> float:
            return time if not mark.frames else time / fps if fps else video.seconds(time)

        start, end = seconds(mark.start), length_s if mark.end is None else seconds(mark.end)
        where = f"'{self._path}': {mark.name!r}"
        if math.isnan(start + end):
            raise DataError(f"{where} in tier {mark.tier!r} has no times of its own. Choose another --tier.")
        if end < start:
            raise DataError(f"{where} ends ({end:g} s) before it starts ({start:g} s). Export begin and end.")
        if end > length_s + END_TOLERANCE_S or start >= length_s or start < -END_TOLERANCE_S:
            fix = f"Give the project's frameRate; without one it is --fps {_LABEL_STUDIO_FPS}."
            raise DataError(
                f"{where} lies from {start:g} s to {end:g} s, but '{video.path}' lasts {length_s:.1f} s. "
                + (fix if guessed else "Is it the video that was labelled?")
            )
        if end - start < video.interval_s / 2:
            raise DataError(
                f"{where} at {start:g} s is shorter than a frame. Delete it; or, if the file's whole numbers "
                "are not milliseconds, copy its steps into a steps.csv."
            )
        return clean_name(mark.name), start, end

    def _check_overlaps(self, spans: list[Span]) -> None:
        for (name, start, end), (other, other_start, other_end) in pairwise(spans):
            shared = min(end, other_end) - other_start
            if shared > 0.5 * min(end - start, other_end - other_start):
                raise DataError(
                    f"'{self._path}': {name!r} and {other!r} both run at {other_start:g} s, and steps come "
                    "one after another. Leave out what is no step with --ignore, or choose a --tier."
                )
            self._notes["steps begin before the one before them has ended"] += shared > 0.1


def _start(span: Span) -> float:
    return span[1]


def _told_apart(episodes: list[Episode]) -> list[Episode]:
    """Videos in different folders may have one name."""
    seen: Counter[str] = Counter()
    named = []
    for episode in episodes:
        seen[name_key(episode.name)] += 1
        number = seen[name_key(episode.name)]
        named.append(episode if number == 1 else Episode(f"{episode.name} ({number})", "", episode.steps))
    return named
