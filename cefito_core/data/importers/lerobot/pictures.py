"""Cameras that a LeRobot dataset stores as single pictures, written as videos."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av

from cefito_core.data.media.pictures import decode_picture
from cefito_core.files import atomic_file


class VideoStore:
    """The `videos` folder of a dataset. If its `with` block fails, what the block wrote is removed."""

    def __init__(self, out: Path) -> None:
        self._videos = (out.parent if out.suffix.lower() == ".csv" else out).resolve() / "videos"
        self._created: list[Path] = []

    def __enter__(self) -> VideoStore:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        for path in reversed(self._created) if error_type else ():
            with suppress(OSError):
                path.rmdir() if path.is_dir() else path.unlink()

    def _folder(self, source: Path) -> Path:
        """Sources of one name get a folder each."""
        return self._videos / f"{source.resolve().name}-{_digest([bytes(source.resolve())])}"

    def write(self, source: Path, name: str, pictures: Sequence[bytes], fps: float) -> Path:
        """The file is named after its content, so it never replaces one that a row names."""
        path = self._folder(source) / f"{re.sub(r'[^-.0-9A-Za-z]', '_', name)}-{_digest(pictures)}.mp4"
        if path.exists():
            return path
        self._created += [part for part in (*reversed(path.parents), path) if not part.exists()]
        with atomic_file(path) as draft, av.open(str(draft), "w") as container:
            rate = Fraction(fps).limit_denominator(1001)
            stream = container.add_stream("h264", rate, {"crf": "10", "preset": "veryfast"})
            stream.pix_fmt = "yuv444p"
            for number, picture in enumerate(pictures):
                rgb = decode_picture(picture, f"'{source}', {name}, frame {number},")
                if number == 0:
                    stream.height, stream.width = rgb.shape[:2]
                container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
            container.mux(stream.encode())
        return path


def _digest(parts: Sequence[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:8]
