"""The video that an export means, although it was labelled on another machine."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from cefito_core.data.names import name_key
from cefito_core.errors import DataError

VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv", ".avi", ".webm", ".m4v", ".mpg", ".mpeg", ".mts", ".wmv", ".ogv")
# Label Studio puts this before the name of an uploaded file.
_UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}-")


class VideoFinder:
    """Looks among the videos `given` on the command line, then around the export. Never on the network."""

    def __init__(self, given: Sequence[Path]) -> None:
        self.found: set[Path] = set()
        self._given = list(given)
        self._below: dict[Path, list[Path]] = {}

    def find(self, export: Path, reference: str | None, *, alone: bool) -> Path:
        """alone: the export labels only this video, so the user may give it under any name."""
        folder = export.parent
        if reference is None:
            beside = [path for path in sorted(folder.iterdir()) if _is_video(path)]
            pool = self._given or beside
            matches = _best(pool, [export.stem]) or pool
        else:
            text = reference.replace("\\", "/")
            plain = re.sub(r"^.*\?d=|^file:(//)?|\?.*$", "", unquote(text))
            exact = [folder / place for place in (text, plain) if (folder / place).is_file()]
            parts = plain.split("/")
            matches = (
                _best(self._given, parts)
                or exact[:1]
                or (self._given if alone else [])
                or _best(self._videos_below(folder), parts)
            )
        if len(matches) != 1:
            raise _not_found(export, reference, matches)
        self.found.add(matches[0].resolve())
        return matches[0]

    def _videos_below(self, folder: Path) -> list[Path]:
        if folder not in self._below:
            paths = (path for pattern in ("*", "*/*", "*/*/*") for path in sorted(folder.glob(pattern)))
            self._below[folder] = [path for path in paths if _is_video(path)]
        return self._below[folder]


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and not path.name.startswith(".")


def _best(videos: list[Path], parts: list[str]) -> list[Path]:
    """The videos that are named as the last of `parts`, and lie in the most of its folders."""
    wanted = [name_key(part) for part in reversed(parts)]
    bare = _UPLOAD_PREFIX.sub("", wanted[0], count=1) if _UPLOAD_PREFIX.match(wanted[0]) else wanted[0]

    def likeness(video: Path) -> tuple[int, int]:
        name, *folders = (name_key(part) for part in reversed((*video.resolve().parent.parts, video.name)))
        names = [name == wanted[0], name.replace(" ", "_") == bare, name_key(video.stem) == bare]
        same = [one == other for one, other in zip(folders, wanted[1:], strict=False)]
        return (3 - names.index(True), [*same, False].index(False)) if any(names) else (0, 0)

    scores = [likeness(video) for video in videos]
    best = max(scores, default=(0, 0))
    return [video for video, score in zip(videos, scores, strict=True) if score == best and best[0]]


def _not_found(export: Path, reference: str | None, matches: list[Path]) -> DataError:
    cause = f"labels the video '{reference}'" if reference else "is a label file that does not name its video"
    state = f"several fit ('{matches[0]}', '{matches[1]}')" if matches else "none was found beside it"
    return DataError(f"'{export}' {cause}, and {state}. Name the video too: cefito import {export} VIDEO")
