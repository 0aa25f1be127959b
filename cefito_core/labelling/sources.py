"""The episodes of a source, each from its first frame to its last. Labels that they have are ignored."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cefito_core.data.episodes import Dataset, Episode, Frame, frames_of
from cefito_core.data.importers.labels.videos import VIDEO_SUFFIXES
from cefito_core.data.importers.lerobot.episodes import lerobot_episodes
from cefito_core.data.importers.lerobot.files import is_lerobot
from cefito_core.data.importers.lerobot.pictures import VideoStore
from cefito_core.data.importers.options import Options
from cefito_core.data.importers.recordings import import_sources
from cefito_core.data.importers.segments import step_of
from cefito_core.data.importers.windows import is_window_file
from cefito_core.data.media.paths import is_bag, is_part
from cefito_core.data.media.videos import video_duration
from cefito_core.data.names import name_key
from cefito_core.data.table.rows import is_feature_file
from cefito_core.data.table.sheet import find_table, read_sheet
from cefito_core.errors import DataError

TICK_S = 0.1  # between the frames that are decoded
_STILL_TICKS = 10  # for which a picture file or a row of features counts as being on show


def read_source(source: Path, store: VideoStore, cameras: Sequence[str], chosen: Sequence[str]) -> Dataset:
    """With the bundle's `cameras`, in their order. chosen: what the user gave as `--camera`."""
    options = Options(tuple(chosen), step_topic="none")
    by_name = replace(options, cameras=options.cameras or ("all",) * bool(cameras))
    if is_window_file(source):
        raise DataError(f"'{source}' is a window file. Import it, and label the dataset that this gives.")
    if is_lerobot(source):
        episodes, names = _lerobot(source, store, by_name)
    elif source.is_dir() and not _is_one_bag(source) and not find_table(source).exists():
        episodes, names = _folder(source, by_name)
    else:
        episodes, names = _imported([source], by_name if _is_one_bag(source) else options)
    order = _camera_order(source, names or [""], cameras)

    def ordered(frame: Frame) -> Frame:
        first, *others = (frame.views[number] for number in order)
        return replace(first, others=tuple(others))

    episodes = [
        replace(e, steps=tuple(replace(s, before=ordered(s.before), after=ordered(s.after)) for s in e.steps))
        for e in episodes
    ]
    features = is_feature_file(episodes[0].steps[0].before.path)
    return Dataset(source, "features" if features else "pictures", tuple(episodes), tuple(cameras))


def stretches(episode: Episode) -> list[list[Frame]]:
    """The frame on show at each tick, for each file that the episode passes through."""
    found = []
    for _, run in groupby(frames_of([episode]), key=lambda frame: [view.path for view in frame.views]):
        first, *_, last = 2 * sorted(run, key=lambda frame: frame.at or 0)
        if first.at is None or last.at is None:
            found.append([first] * _STILL_TICKS)
        elif is_feature_file(first.path):
            rows = np.arange(last.at - first.at + 1).repeat(_STILL_TICKS)
            found.append([_later(first, row) for row in rows.tolist()])
        else:
            length_s = min((b.at or 0) - (a.at or 0) for a, b in zip(first.views, last.views, strict=True))
            ticks = np.arange(round(length_s / TICK_S)) * TICK_S
            found.append([*(_later(first, seconds) for seconds in ticks.tolist()), last])
    return found


def _later(frame: Frame, seconds: float) -> Frame:
    others = tuple(_later(other, seconds) for other in frame.others)
    return replace(frame, at=round((frame.at or 0) + seconds, 6), others=others)


def _is_one_bag(path: Path) -> bool:
    return any(map(is_part, path.iterdir())) if path.is_dir() else is_bag(path)


def _lerobot(source: Path, store: VideoStore, options: Options) -> tuple[list[Episode], list[str]]:
    """As one step each, since an import otherwise leaves out all but the labelled episodes."""
    try:
        episodes, names = lerobot_episodes(source, store, replace(options, one_step=True))
    except DataError:  # A step needs a name, and there may be no instruction to take it from.
        return lerobot_episodes(source, store, replace(options, one_step=True, skill="all"))
    return [replace(episode, task=episode.steps[0].action) for episode in episodes], names


def _folder(folder: Path, options: Options) -> tuple[list[Episode], list[str]]:
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    videos = [path for path in paths if path.suffix.lower() in VIDEO_SUFFIXES]
    if not videos and (bags := [path for path in paths if _is_one_bag(path) and path.is_dir()]):
        return _imported(bags, options)
    if not videos:
        raise DataError(
            f"'{folder}' holds no video and no bag, and is no dataset. Name the folder in which they lie."
        )
    stems = [name_key(video.stem) for video in videos]
    return [
        Episode(
            video.stem if stems.count(stem) == 1 else video.name,
            "",
            (step_of("", [(Frame(video, 0.0), Frame(video, video_duration(video)))]),),
        )
        for video, stem in zip(videos, stems, strict=True)
    ], []


def _imported(sources: Sequence[Path], options: Options) -> tuple[list[Episode], list[str]]:
    with TemporaryDirectory() as scratch:
        episodes = import_sources(sources, Path(scratch), options)
        return episodes, list(read_sheet(find_table(Path(scratch)), head_only=True).cameras)


def _camera_order(source: Path, names: Sequence[str], cameras: Sequence[str]) -> list[int]:
    if len(names) == 1 and len(cameras) <= 1:
        return [0]
    keys = [name_key(name) for name in names]
    if cameras and all(name_key(camera) in keys for camera in cameras):
        return [keys.index(name_key(camera)) for camera in cameras]
    has, needs = (", ".join(some) or "one without a name" for some in (names, cameras))
    raise DataError(
        f"'{source}' has other cameras ({has}) than the bundle ({needs}). Give a recording with the "
        "bundle's cameras; in a bag or a LeRobot dataset, choose each with --camera NAME=SOURCE."
    )
