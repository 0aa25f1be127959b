"""Steps from a LeRobot v2 or v3 dataset, read from its files: LeRobot itself is not needed."""

from __future__ import annotations

import json
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import pyarrow as pa
import pyarrow.parquet as pq

from cefito_core.console import console
from cefito_core.data.importers.lerobot_labels import FRAME_COLUMNS, Record, episode_steps, read_names
from cefito_core.data.importers.segments import Segment
from cefito_core.data.media.pictures import decode_picture
from cefito_core.errors import DataError
from cefito_core.files import atomic_file

_V2_DATA = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
_V2_VIDEO = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"


def is_lerobot(path: Path) -> bool:
    return (path / "meta" / "info.json").is_file()


def lerobot_segments(root: Path, camera: str | None, out: Path) -> list[Segment]:
    """The labelled steps or, if no episode has labels, one blank segment for each episode.

    A camera stored as single pictures is written as videos under `out`.
    """
    try:
        return _Dataset(root).segments(camera, out)
    except (KeyError, IndexError, ValueError, TypeError, AttributeError, pa.ArrowException) as error:
        raise DataError(
            f"LeRobot dataset '{root}' is damaged or incomplete ({type(error).__name__}: {error}). "
            "Download it again; with git, run `git lfs pull`."
        ) from error


class _Dataset:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._info = json.loads((root / "meta" / "info.json").read_bytes())
        version = str(self._info["codebase_version"])
        if not version.startswith(("v2", "v3")):
            raise DataError(f"'{root}' is LeRobot {version}; v2 and v3 can be read. Convert it with LeRobot.")
        self._packed = version.startswith("v3")
        self._fps = float(self._info["fps"])
        self._episodes = sorted(self._read_episodes(), key=lambda episode: episode["episode_index"])
        if not self._episodes or not self._fps > 0:
            raise ValueError("meta/ gives no episodes or no frame rate")

    def segments(self, wanted: str | None, out: Path) -> list[Segment]:
        camera = self._camera(wanted)
        names = {kind: read_names(self._root / "meta", kind) for kind in ("subtask", "task")}
        steps, blanks = [], []
        for episode in self._episodes:
            name = f"{self._root.resolve().name}-{episode['episode_index']:06d}"
            if self._info["features"][camera]["dtype"] == "video":
                video, offset_s = self._video(episode, camera)
            else:
                video, offset_s = self._write_video(episode, camera, out / "videos" / f"{name}.mp4"), 0.0
            if not video.is_file():
                raise DataError(
                    f"LeRobot dataset '{self._root}' lacks the video '{video}'. Download it again."
                )
            # In v3 the frame after an episode's last one belongs to the next episode.
            last_s = (episode["length"] - 1) / self._fps
            frames = self._frames(episode, FRAME_COLUMNS)
            task, labelled = episode_steps(episode, frames, names, self._fps)
            for action, start, end in labelled:
                if action and start < min(end, last_s):
                    steps.append(
                        Segment(name, task, action, video, offset_s + start, offset_s + min(end, last_s))
                    )
            blanks.append(Segment(name, task, "", video, offset_s, offset_s + last_s))
        if not steps:
            return blanks
        if skipped := len(blanks) - len({segment.episode for segment in steps}):
            console.print(
                f"note: left out {skipped} episodes of '{self._root}' that have no sub-task labels."
            )
        return steps

    def _read_episodes(self) -> Iterator[Record]:
        if not self._packed:
            lines = (self._root / "meta" / "episodes.jsonl").read_bytes().splitlines()
            yield from (json.loads(line) for line in lines if line.strip())
        for file in sorted(self._root.glob("meta/episodes/*/*.parquet")) if self._packed else ():
            columns = [name for name in pq.read_schema(file).names if not name.startswith("stats/")]
            yield from pq.read_table(file, columns=columns).to_pylist()

    def _camera(self, wanted: str | None) -> str:
        cameras = [
            key
            for key, feature in self._info["features"].items()
            if not _is_depth(feature)
            and (
                feature["dtype"] == "image"
                or (feature["dtype"] == "video" and self._video(self._episodes[0], key)[0].is_file())
            )
        ]
        if not cameras:
            raise DataError(
                f"LeRobot dataset '{self._root}' has no camera's files. Download its videos, too."
            )
        matches = [key for key in cameras if wanted in (None, key, key.rpartition(".")[2])]
        if len(matches) != 1:
            trouble = "several cameras" if wanted is None else f"no camera {wanted!r}, only"
            raise DataError(f"'{self._root}' has {trouble}: {', '.join(cameras)}. Choose one with --camera.")
        return str(matches[0])

    def _video(self, episode: Record, camera: str) -> tuple[Path, float]:
        """The file, and the second at which the episode starts in it."""
        path = self._file("video_path", _V2_VIDEO, episode, f"videos/{camera}", camera)
        return path, float(episode[f"videos/{camera}/from_timestamp"]) if self._packed else 0.0

    def _file(self, key: str, usual: str, episode: Record, prefix: str, camera: str = "") -> Path:
        template: str = self._info[key]
        if self._packed:
            place = {name: episode[f"{prefix}/{name}"] for name in ("chunk_index", "file_index")}
            return self._root / template.format(video_key=camera, **place)
        index = episode["episode_index"]
        place = {"episode_index": index, "episode_chunk": index // (self._info.get("chunks_size") or 1000)}
        stated, standard = (self._root / form.format(video_key=camera, **place) for form in (template, usual))
        # Some published v2 datasets state a wrong template and use the standard layout.
        return stated if stated.exists() or not standard.exists() else standard

    def _frames(self, episode: Record, wanted: tuple[str, ...]) -> pa.Table:
        file = self._file("data_path", _V2_DATA, episode, "data")
        if not file.is_file():
            raise DataError(f"LeRobot dataset '{self._root}' lacks '{file}'. Download it again.")
        columns = [name for name in pq.read_schema(file).names if name in wanted]
        return pq.read_table(
            file, columns=columns, filters=[("episode_index", "=", episode["episode_index"])]
        )

    def _write_video(self, episode: Record, camera: str, path: Path) -> Path:
        if path.exists():
            raise DataError(f"'{path}' already exists. Import into another folder, or move it away.")
        with atomic_file(path) as draft, av.open(str(draft), "w") as container:
            rate = Fraction(self._fps).limit_denominator(1001)
            stream = container.add_stream("h264", rate, {"crf": "10", "preset": "veryfast"})
            stream.pix_fmt = "yuv444p"
            for number, cell in enumerate(self._frames(episode, (camera,))[camera]):
                name = f"'{self._root}', episode {episode['episode_index']}, frame {number},"
                rgb = decode_picture(cell["bytes"].as_py(), name)
                if number == 0:
                    stream.height, stream.width = rgb.shape[:2]
                container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
            container.mux(stream.encode())
        return path


def _is_depth(feature: dict[str, Any]) -> bool:
    info = feature.get("info") or feature.get("video_info") or {}
    return bool(info.get("is_depth_map") or info.get("video.is_depth_map"))
