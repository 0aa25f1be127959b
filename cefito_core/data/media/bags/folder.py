"""Which files make up a bag. The files decide; `metadata.yaml` only tells which are missing."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from cefito_core.data.media.paths import is_part, part_stem
from cefito_core.errors import DataError


@dataclass
class Listing:
    """`parts` are in the order of recording, and include those that are missing."""

    parts: list[Path]
    listed: bool = False  # whether a metadata.yaml vouches that they are one recording
    stated_start_ns: int | None = None
    stated_duration_ns: int = 0
    ignored: list[Path] = field(default_factory=list)


def list_parts(folder: Path) -> Listing:
    metadata = _metadata(folder)
    # Depending on the release, the paths begin with the folder's name or are absolute.
    listed = [folder / PureWindowsPath(str(name)).name for name in _items(metadata, "relative_file_paths")]
    # Of a part and its compressed twin, take the listed one, or else the one that was written first.
    files = sorted(filter(is_part, folder.iterdir()), key=lambda file: (file in listed, -len(file.name)))
    present = {part_stem(file): file for file in files if file.is_file()}
    present.update({part_stem(file): file for file in listed if file.is_file()})
    named = {part_stem(file): file for file in listed}
    if not present:
        lacks = f"is missing {', '.join(file.name for file in listed)}" if listed else "has no bag's files"
        raise DataError(f"folder '{folder}' {lacks}. Name a folder with .mcap or .db3 files, or one file.")
    if not named.keys() & present.keys():  # renamed since
        named = {}
    series = {_numbered(stem)[0] for stem in named or present}
    if not named and len(series) > 1:
        raise DataError(
            f"folder '{folder}' holds several recordings and no metadata.yaml that joins them. "
            f"Name one file, or import them all with {folder}/*."
        )
    parts = named | {stem: file for stem, file in present.items() if _numbered(stem)[0] in series}
    if not named:
        parts |= _skipped_numbers(parts)
    listing = Listing([parts[stem] for stem in sorted(parts, key=_numbered)], bool(named))
    listing.ignored = sorted(file for stem, file in present.items() if stem not in parts)
    listing.stated_start_ns = _number(metadata, "starting_time", "nanoseconds_since_epoch")
    listing.stated_duration_ns = _number(metadata, "duration", "nanoseconds") or 0
    if not listing.parts[0].exists():
        # Some releases give the last part's start as the bag's, but each part's own is right.
        starts = [
            _number(file, "starting_time", "nanoseconds_since_epoch") for file in _items(metadata, "files")
        ]
        known = [start for start in (*starts, listing.stated_start_ns) if start is not None]
        listing.stated_start_ns = min(known, default=None)
    return listing


def _numbered(stem: str) -> tuple[str, int]:
    """`monday_10` is part 10 of `monday`. Since Lyrical it is called `10_monday_2026_05_22-14_30_00`."""
    if match := re.fullmatch(r"(\d{1,5})_(.*)_\d{4}_\d\d_\d\d-\d\d_\d\d_\d\d", stem):
        return match[2], int(match[1])
    match = re.fullmatch(r"(.*)_(\d{1,5})", stem)
    return (match[1], int(match[2])) if match else (stem, -1)


def _skipped_numbers(parts: dict[str, Path]) -> dict[str, Path]:
    """The first missing part of each gap in the numbering."""
    numbers = {_numbered(stem)[1]: file for stem, file in parts.items()}
    missing = {}
    for number, file in numbers.items():
        if 0 <= number < max(numbers) and number + 1 not in numbers:
            stem = f"{_numbered(part_stem(file))[0]}_{number + 1}"
            missing[stem] = file.with_name(stem + file.name.removeprefix(part_stem(file)))
    return missing


def _metadata(folder: Path) -> Any:
    """None where the file is absent, empty or cut short, as it is after a crash."""
    try:
        return yaml.safe_load((folder / "metadata.yaml").read_bytes())["rosbag2_bagfile_information"]
    except (FileNotFoundError, yaml.YAMLError, KeyError, TypeError):
        return None


def _items(metadata: Any, key: str) -> list[Any]:
    items = metadata.get(key) if isinstance(metadata, dict) else None
    return items if isinstance(items, list) else []


def _number(record: Any, *keys: str) -> int | None:
    for key in keys:
        record = record.get(key) if isinstance(record, dict) else None
    return record if isinstance(record, int) else None
