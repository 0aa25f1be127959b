"""Which importer reads which source, for `cefito import`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cefito_core.console import console
from cefito_core.data.episodes import Episode, Frame
from cefito_core.data.importers.bag import bag_cameras, bag_segments
from cefito_core.data.importers.joining import Addition
from cefito_core.data.importers.labels.episodes import label_episodes
from cefito_core.data.importers.labels.formats import is_label_file
from cefito_core.data.importers.labels.videos import VideoFinder
from cefito_core.data.importers.lerobot.episodes import lerobot_episodes
from cefito_core.data.importers.lerobot.files import is_lerobot
from cefito_core.data.importers.lerobot.pictures import VideoStore
from cefito_core.data.importers.options import Options
from cefito_core.data.importers.segments import Segment, episodes_of, step_of
from cefito_core.data.knowledge import KNOWLEDGE_NAME, Knowledge
from cefito_core.data.media.paths import is_bag
from cefito_core.data.media.videos import video_duration
from cefito_core.data.names import clean_name, name_key
from cefito_core.data.table.reading import DEFAULT_TASK, read_dataset
from cefito_core.data.table.sheet import TABLE_NAME, find_table, read_sheet
from cefito_core.errors import DataError

_COMMON_TOPIC_PARTS = {
    "",
    "color",
    "compressed",
    "image",
    "image_color",
    "image_raw",
    "image_rect_color",
    "rgb",
}
# The episodes of a source, and the names of their cameras; one empty name for a camera without one.
_Found = tuple[list[Episode], list[str]]


def import_sources(sources: Sequence[Path], out: Path, options: Options) -> list[Episode]:
    """Add the steps of every source to the dataset folder `out`, or none of them.

    Returns what was added. A source without labels adds steps with no action, as a template.
    """
    kinds = {source: _kind(source) for source in sources}
    if (options.tiers or options.fps) and "labels" not in kinds.values():
        raise DataError("--tier and --fps are for the exports of label tools. Leave them out.")
    videos = VideoFinder([source for source in sources if kinds[source] == "video"])
    addition = Addition(out)
    with VideoStore(out) as store:
        # Label files go first, to claim their videos among the sources.
        for source in sorted(sources, key=lambda source: kinds[source] != "labels"):
            if kinds[source] == "labels":
                episodes, cameras = label_episodes(source, videos, options), _one_camera(source, options)
            elif kinds[source] == "lerobot":
                episodes, cameras = lerobot_episodes(source, store, options)
            elif kinds[source] == "dataset":
                episodes, cameras = _dataset(source, options)
            elif kinds[source] == "bag":
                episodes, cameras = _bag(source, options)
            elif source.resolve() not in videos.found:
                episodes, cameras = _video(source, options), _one_camera(source, options)
            else:
                continue
            addition.add(source, _as_asked(episodes, options), [*filter(None, cameras)])
        addition.write()
    return addition.episodes


def _kind(source: Path) -> str:
    if not source.exists():
        raise DataError(
            f"'{source}' does not exist. Name a bag, a LeRobot dataset's folder, a video or a label file."
        )
    if is_lerobot(source):
        return "lerobot"
    if source.is_dir() and not any(is_bag(file) for file in source.iterdir() if file.is_file()):
        if find_table(source).exists():
            return "dataset"
        raise DataError(
            f"'{source}' is neither a bag (no metadata.yaml), a LeRobot dataset (no meta/info.json) nor a "
            f"dataset (no {TABLE_NAME}). To import everything in a folder, write folder/*."
        )
    if (source / KNOWLEDGE_NAME).exists() or _is_table(source):
        return "dataset"
    return "bag" if is_bag(source) else "labels" if is_label_file(source) else "video"


def _is_table(source: Path) -> bool:
    """Whether this is a `steps.csv`, under whatever name."""
    try:
        return source.suffix.lower() == ".csv" and bool(read_sheet(source, head_only=True))
    except DataError:
        return source.name.lower() == TABLE_NAME


def _as_asked(episodes: list[Episode], options: Options) -> list[Episode]:
    kept = ((e, tuple(step for step in e.steps if not options.ignores(step.action))) for e in episodes)
    return [replace(e, task=options.task or e.task, steps=steps) for e, steps in kept if steps]


def _one_camera(source: Path, options: Options) -> list[str]:
    cameras = list(options.choose_cameras(lambda: [], str))
    if len(cameras) > 1:
        raise DataError(
            f"'{source}' gives one camera's video. Import it without --camera, then give each camera a "
            f"column recording:CAMERA in {TABLE_NAME}."
        )
    return cameras


def _dataset(source: Path, options: Options) -> _Found:
    if options.cameras or options.one_step:
        raise DataError(f"'{source}' is a dataset, and is added as it is. Leave out --camera and --one-step.")
    dataset = read_dataset(source)
    if dataset.knowledge != Knowledge():
        console.print(
            f"note: the {KNOWLEDGE_NAME} of '{source}' is not copied. Add its lines to the new one."
        )
    episodes = [replace(e, task="") if e.task == DEFAULT_TASK else e for e in dataset.episodes]
    return episodes, list(dataset.cameras)


def _bag(source: Path, options: Options) -> _Found:
    cameras = options.choose_cameras(lambda: bag_cameras(source), _short_topic)
    step_topic = "none" if options.skill else options.step_topic
    segments = [bag_segments(source, topic, step_topic) for topic in cameras.values()]
    if options.one_step:
        segments = [_one_step(source, some, options) for some in segments]
    return episodes_of(segments), list(cameras)


def _short_topic(topic: str) -> str:
    """`wrist` for `/wrist/color/image_raw`."""
    return "_".join(part for part in topic.split("/") if part not in _COMMON_TOPIC_PARTS) or "camera"


def _one_step(source: Path, segments: list[Segment], options: Options) -> list[Segment]:
    if not segments[0].action:
        return [replace(segments[0], action=_skill(source, options))]
    if len({name_key(segment.action) for segment in segments}) > 1:
        raise DataError(f"'{source}' names several skills. Leave out --one-step, or name one with --skill.")
    return segments


def _video(source: Path, options: Options) -> list[Episode]:
    action = _skill(source, options) if options.one_step else ""
    frames = Frame(source, 0.0), Frame(source, video_duration(source))
    return [Episode(source.stem, "", (step_of(action, [frames]),))]


def _skill(source: Path, options: Options) -> str:
    """Recordings of one skill are usually kept in a folder that is named after it."""
    path = source.resolve()
    bag = path.parent if path.is_file() and (path.parent / "metadata.yaml").exists() else path
    return clean_name(options.skill or bag.parent.name.replace("_", " "))
