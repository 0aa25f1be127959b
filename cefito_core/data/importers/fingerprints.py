"""What the files of a dataset hold, remembered so that one is known again after it has moved."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from cefito_core.data.episodes import Dataset, Frame
from cefito_core.data.media.frames import scan_frames
from cefito_core.data.media.paths import is_part
from cefito_core.data.problems import Problem
from cefito_core.files import atomic_file

_BLOCK_BYTES = 2**20
_BLOCKS = 32


class _Sample(BaseModel):
    """One frame of a file, with the digests that the file and the frame's pixels had at an import."""

    at: float | None
    topic: str | None
    file: str
    pixels: str


class _Stored(BaseModel):
    """By path from the table. files: the sizes and times of change, and the digest that goes with them."""

    format_version: Literal[1] = 1
    files: dict[str, tuple[str, str]] = {}
    samples: dict[str, _Sample] = {}


class Fingerprints:
    """Kept in a hidden file beside `table`. Without it, a moved file passes for another."""

    def __init__(self, table: Path) -> None:
        self._folder = table.parent.resolve()
        self._file = table.with_name(f".{table.name}.sources")
        self._seen: dict[Path, str] = {}
        try:
            self._stored = _Stored.model_validate_json(self._file.read_bytes())
        except (OSError, ValidationError):
            self._stored = _Stored()

    def of(self, path: Path) -> str:
        """Equal for files, or folders of bags, with the same content."""
        if path not in self._seen:
            self._seen[path] = self._look_up(path.resolve())
        return self._seen[path]

    def is_replaced(self, path: Path) -> bool:
        """Whether the file shows something else than when it was imported. One that has grown does not."""
        sample = self._stored.samples.get(self._key(path))
        if sample is None or sample.file == self.of(path):
            return False
        return sample.pixels != _pixels(Frame(path, sample.at, sample.topic))

    def save(self, imported: Iterable[Frame]) -> None:
        for path, frame in {frame.path: frame.views[0] for frame in imported}.items():
            sample = _Sample(at=frame.at, topic=frame.topic, file=self.of(path), pixels=_pixels(frame))
            self._stored.samples[self._key(path)] = sample
        with atomic_file(self._file) as draft:
            draft.write_text(self._stored.model_dump_json(), "utf-8")

    def _key(self, path: Path) -> str:
        return quote(os.fsencode(os.path.relpath(path.resolve(), self._folder)))

    def _look_up(self, path: Path) -> str:
        key = self._key(path)
        stamp, digest = self._stored.files.get(key, ("", f"unknown {path}"))
        if path.exists():
            files = sorted(filter(is_part, path.iterdir())) if path.is_dir() else [path]
            now = " ".join(f"{status.st_size}:{status.st_ctime_ns}" for status in map(Path.stat, files))
            if now != stamp:
                digest = _digest(files)
                self._stored.files[key] = now, digest
        return digest


def _pixels(frame: Frame) -> str:
    """Empty for a frame that cannot be read, which `cefito check` will name."""
    [(_, content)] = scan_frames(Dataset(frame.path, "pictures", ()), [frame], lambda _: None)
    return "" if isinstance(content, Problem) else hashlib.sha256(content.tobytes()).hexdigest()[:32]


def _digest(files: list[Path]) -> str:
    """A recording may have a hundred gigabytes, so of a large file only evenly spread blocks are read."""
    digest = hashlib.sha256()
    for path in files:
        size = path.stat().st_size
        digest.update(b"%d:" % size)
        with path.open("rb") as file:
            for start in range(0, size, max(_BLOCK_BYTES, (size - _BLOCK_BYTES) // _BLOCKS)):
                file.seek(start)
                digest.update(file.read(_BLOCK_BYTES))
    return digest.hexdigest()[:32]
