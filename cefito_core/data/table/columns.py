"""The header of `steps.csv`: its columns, and the cameras that they name."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from cefito_core.data.names import clean_name, name_key
from cefito_core.errors import DataError

PICTURE_COLUMNS = ("before", "after")
RECORDING_COLUMNS = ("recording", "start", "end")
# Each of these may be given for one camera, as in `before:wrist`.
SOURCE_COLUMNS = (*PICTURE_COLUMNS, *RECORDING_COLUMNS, "topic")
COLUMNS = ("episode", "task", "action", *SOURCE_COLUMNS, "split")
LAYOUTS = "The header is episode,task,action and then before,after or recording,start,end; task is optional."


def for_camera(kind: str, camera: str) -> str:
    return f"{kind}:{camera}" if camera else kind


@lru_cache(maxsize=1024)
def column_key(title: str) -> str:
    """Equal for spellings of one column, such as `Before: Left` and `before:left`."""
    kind, camera = _parts(title)
    return for_camera(kind, name_key(camera)) if camera else name_key(title)


def cameras_of(header: Sequence[str]) -> tuple[str, ...]:
    """The cameras that the columns name; none if there are full columns for a camera without a name."""
    columns = {column_key(title) for title in header}
    if columns.issuperset(PICTURE_COLUMNS) or columns.issuperset(RECORDING_COLUMNS):
        return ()
    cameras: dict[str, str] = {}
    for _, camera in map(_parts, _camera_columns(header)):
        cameras.setdefault(name_key(camera), camera)
    return tuple(cameras.values())


def ignored_camera_columns(header: Sequence[str]) -> list[str]:
    return [] if cameras_of(header) else _camera_columns(header)


def check_header(where: str, header: Sequence[str]) -> None:
    columns, cameras = [column_key(title) for title in header], cameras_of(header)
    missing = [name for name in ("episode", "action") if name not in columns]
    for camera in cameras or ("",):
        given = {kind for kind in SOURCE_COLUMNS if column_key(for_camera(kind, camera)) in columns}
        given.update({"start", "end"}.intersection(columns))
        source = max(
            PICTURE_COLUMNS, RECORDING_COLUMNS, key=lambda kinds: len(given.intersection(kinds)) / len(kinds)
        )
        missing += [for_camera(kind, camera) for kind in source if kind not in given]
    if missing:
        raise DataError(f"{where}: the header has no column {', '.join(map(repr, missing))}. {LAYOUTS}")
    known = [
        *COLUMNS,
        "outcome",
        *(column_key(for_camera(kind, name)) for name in cameras for kind in SOURCE_COLUMNS),
    ]
    if doubled := [name for name in known if columns.count(name) > 1]:
        raise DataError(f"{where}: the header has the column {doubled[0]!r} twice. Keep one.")


def _parts(title: str) -> tuple[str, str]:
    """The kind of column and its camera, which is empty for a column that names none."""
    kind, _, camera = title.replace("\uff1a", ":").partition(":")
    return name_key(kind), clean_name(camera) if name_key(kind) in SOURCE_COLUMNS else ""


def _camera_columns(header: Sequence[str]) -> list[str]:
    naming = (*PICTURE_COLUMNS, "recording", "topic")
    return [title for title in header if _parts(title)[1] and _parts(title)[0] in naming]
