"""Where a LeRobot dataset keeps its episodes, rows and videos, whatever its `info.json` claims."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from cefito_core.console import console
from cefito_core.errors import DataError

Record = dict[str, Any]

_V2_DATA = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
_V2_VIDEO = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
_V3_DATA = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
_V3_VIDEO = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
_VIDEO_SUFFIXES = (".mp4", ".mkv", ".mov", ".avi", ".webm")


class MissingError(DataError):
    """An episode cannot be imported, which does not stop the others."""


def is_lerobot(path: Path) -> bool:
    return (path / "meta" / "info.json").is_file()


def short_name(camera: str) -> str:
    """`top` for `observation.images.top`."""
    return camera.rpartition(".")[2]


class Files:
    """One dataset's folder. In v3, which is `packed`, many episodes share a file."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._info = json.loads((root / "meta" / "info.json").read_bytes())
        version = str(self._info["codebase_version"])
        if not version.lstrip("v").startswith(("2", "3")):
            raise DataError(f"'{root}' is LeRobot {version}; v2 and v3 can be read. Convert it with LeRobot.")
        # The folder shows the layout, also where a conversion stopped before it changed the version.
        self.packed = not (root / "meta/episodes.jsonl").exists() and (
            "3" in version[:2] or (root / "meta/episodes").is_dir()
        )
        self.fps = float(self._info["fps"])
        unfinished: list[str] = []
        listed = {episode["episode_index"]: episode for episode in self._read_episodes(unfinished)}
        self.episodes = [listed[index] for index in sorted(listed)]
        if unfinished and not listed:
            raise _damaged(unfinished[0])
        if not listed or not self.fps > 0:
            raise ValueError("meta/ gives no episodes or no frame rate")
        for place in unfinished:
            console.print(f"note: {place} is unfinished, as after a crash. Its episodes are left out.")
        if not unfinished and (total := self._info.get("total_episodes") or 0) > len(listed):
            console.print(f"note: '{root}' lists only {len(listed)} of its {total} episodes under meta/.")

    def cameras(self) -> list[str]:
        """The colour cameras that have files or, if none has any, all that are declared."""
        declared = [
            key
            for key, feature in self._info["features"].items()
            if feature.get("dtype") in ("image", "video") and not _is_depth(feature)
        ]
        stored = [
            key
            for key in declared
            if not self.is_video(key) or any(self._find(e, key) for e in self.episodes)
        ]
        return stored or declared

    def is_video(self, camera: str) -> bool:
        return bool(self._info["features"][camera]["dtype"] == "video")

    def video(self, episode: Record, camera: str) -> Path:
        if found := self._find(episode, camera):
            return found
        paths = self._video_paths(episode, camera)
        raise MissingError(f"lacks the video '{paths[0]}'" if paths else f"lists no video of {camera}")

    def videos_of(self, camera: str) -> list[Path]:
        """All of the camera's files in order, whether or not an episode is listed under them."""
        numbered = sorted(self._videos_by_number.items())
        return [video for _, videos in numbered for video in videos if self._shows(video, camera)]

    def rows(self, episode: Record, wanted: Sequence[str]) -> pa.Table:
        """Those of the `wanted` columns that exist, for the episode's rows in the order of their frames."""
        index = episode["episode_index"]
        paths = self._paths(
            episode, "data", self._info.get("data_path"), _V3_DATA if self.packed else _V2_DATA
        )
        file = next((path for path in paths if path.is_file()), None)
        table = self._read_rows(file, index, wanted) if file else None
        # Merging and converting v3 datasets has left episodes listed under the wrong file.
        if self.packed and not table and index in self._data_files:
            table = self._read_rows(self._data_files[index], index, wanted)
        if table is None or not table.num_rows:
            raise MissingError(f"has no rows for it in '{file}'" if file else f"lacks '{paths[0]}'")
        numbered = "frame_index" in table.column_names and pa.types.is_integer(table["frame_index"].type)
        return table.sort_by("frame_index") if numbered else table

    def _read_rows(self, file: Path, index: int, wanted: Sequence[str]) -> pa.Table:
        try:
            names = pq.read_schema(file).names
            columns = [name for name in names if name in (*wanted, "episode_index", "frame_index")]
            # In v2 a file is one episode, and renumbering the files leaves that column behind.
            filters = [("episode_index", "=", index)] if self.packed else None
            return pq.read_table(file, columns=columns, filters=filters)
        except (pa.ArrowException, OSError) as error:
            raise _damaged(f"'{file}'") from error

    @cached_property
    def _data_files(self) -> dict[int, Path]:
        found: dict[int, Path] = {}
        for file in sorted(self.root.glob("data/**/*.parquet")):
            try:
                indexes = pq.read_table(file, columns=["episode_index"])["episode_index"]
            except (pa.ArrowException, OSError):
                continue
            found.update(dict.fromkeys(indexes.unique().to_pylist(), file))
        return found

    def _read_episodes(self, unfinished: list[str]) -> Iterator[Record]:
        if not self.packed:
            file = self.root / "meta" / "episodes.jsonl"
            for number, line in enumerate(file.read_bytes().splitlines(), 1):
                try:
                    yield from [json.loads(line)] if line.strip() else ()
                except ValueError:
                    unfinished.append(f"line {number} of '{file}'")
        for file in sorted(self.root.glob("meta/episodes/*/[!.]*.parquet")) if self.packed else ():
            try:
                columns = [name for name in pq.read_schema(file).names if not name.startswith("stats/")]
                yield from pq.read_table(file, columns=columns).to_pylist()
            except (pa.ArrowException, OSError):
                unfinished.append(f"'{file}'")

    def _paths(
        self, episode: Record, prefix: str, stated: str | None, usual: str, camera: str = ""
    ) -> list[Path]:
        """By the template that `info.json` states, which is often wrong, and by the usual one."""
        index = episode["episode_index"]
        place = {"episode_index": index, "episode_chunk": index // (self._info.get("chunks_size") or 1000)}
        if self.packed:
            place = {name: episode.get(f"{prefix}/{name}") for name in ("chunk_index", "file_index")}
            if None in place.values():
                return []
            place = {name: int(number) for name, number in place.items()}
        usable = stated and set(re.findall(r"\{(\w+)", stated)) <= {"video_key", *place}
        forms = (stated, usual) if stated and usable else (usual,)
        return [self.root / form.format(video_key=camera, **place) for form in forms]

    def _video_paths(self, episode: Record, camera: str) -> list[Path]:
        usual = _V3_VIDEO if self.packed else _V2_VIDEO
        return self._paths(episode, f"videos/{camera}", self._info.get("video_path"), usual, camera)

    def _find(self, episode: Record, camera: str) -> Path | None:
        paths = self._video_paths(episode, camera)
        if found := next((path for path in paths if path.is_file()), None):
            return found
        candidates = self._videos_by_number.get(self._number(paths[-1]), []) if paths else []
        named = [path for path in candidates if self._shows(path, camera)]
        videos = [key for key in self._info["features"] if self.is_video(key)]
        # Under another name altogether it can only be told where there is one camera to choose from.
        choice = named or (candidates if videos == [camera] and self._has_one_video_folder else [])
        return choice[0] if len(choice) == 1 else None

    def _shows(self, video: Path, camera: str) -> bool:
        names = {re.sub(r"[\W_]+", ".", part.lower()) for part in video.relative_to(self.root).parts[:-1]}
        key, short = (re.sub(r"[\W_]+", ".", name.lower()) for name in (camera, short_name(camera)))
        twins = [other for other in self._info["features"] if short_name(other) == short_name(camera)]
        spellings = {short, f"images.{short}", f"observation.{short}", f"observation.image.{short}"}
        return key in names or (len(twins) == 1 and bool(names & spellings))

    def _number(self, video: Path) -> tuple[int, ...]:
        """What tells one camera's files apart: the episode in v2, the chunk and the file in v3."""
        chunks = re.findall(r"chunk\D?(\d+)", video.relative_to(self.root).as_posix()) if self.packed else []
        return tuple(map(int, (chunks or ["0"])[-1:] + re.findall(r"\d+", video.stem)[-1:]))

    @cached_property
    def _videos_by_number(self) -> dict[tuple[int, ...], list[Path]]:
        found = defaultdict(list)
        for path in sorted(self.root.rglob("[!.]*")):
            if path.suffix.lower() in _VIDEO_SUFFIXES and not path.relative_to(self.root).parts[0].startswith(
                "."
            ):
                found[self._number(path)].append(path)
        return found

    @cached_property
    def _has_one_video_folder(self) -> bool:
        paths = (path for some in self._videos_by_number.values() for path in some)
        return len({re.sub(r"chunk\D?\d+", "", str(path.parent)) for path in paths}) == 1


def _damaged(place: str) -> DataError:
    return DataError(
        f"{place} is unfinished or damaged. If it was copied, copy it again; with git, run `git lfs pull`. "
        "If its recording crashed, move it away to import the episodes of the other files."
    )


def _is_depth(feature: Record) -> bool:
    info = feature.get("info") or feature.get("video_info") or {}
    return bool(info.get("is_depth_map") or info.get("video.is_depth_map"))
