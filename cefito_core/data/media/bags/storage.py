"""Opening one file of a bag by what it holds, whatever it is called."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from cefito_core.data.media.bags.mcap_part import McapPart
from cefito_core.data.media.bags.messages import ZSTD_MAGIC, zstd
from cefito_core.data.media.bags.part import Part
from cefito_core.data.media.bags.ros1_part import Ros1Part
from cefito_core.data.media.bags.sqlite_part import SqlitePart
from cefito_core.errors import DataError

_STORAGES: dict[bytes, type[McapPart | SqlitePart | Ros1Part]] = {
    b"\x89MCAP0\r\n": McapPart,
    b"SQLite format 3": SqlitePart,
    b"#ROSBAG V": Ros1Part,
}


class LostPartError(DataError):
    """Nothing can be read from this file, though the bag's other parts may be sound."""


def open_part(path: Path, stack: ExitStack) -> Part:
    if not path.exists():
        raise LostPartError(f"'{path}' is missing. Restore it.")
    try:
        plain = _decompressed(path, stack) if _beginning(path).startswith(ZSTD_MAGIC) else path
        return _open_plain(plain, path, stack)
    except OSError as error:
        raise DataError(
            f"bag '{path}' cannot be read: {error.strerror or error}. Check its permissions, and that "
            f"{gettempdir()} has room for a copy; TMPDIR names another folder."
        ) from error


def _open_plain(plain: Path, path: Path, stack: ExitStack) -> Part:
    beginning = _beginning(plain)
    storage = next((kind for magic, kind in _STORAGES.items() if beginning.startswith(magic)), None)
    if storage is None:
        if beginning.startswith(b"version https://git-lfs"):
            raise LostPartError(f"'{path}' is only a Git LFS pointer. Run `git lfs pull`.")
        what = "is no MCAP, SQLite or ROS 1 bag" if beginning else "is empty"
        raise LostPartError(f"'{path}' {what}. Copy it again.")
    advice = f"Copy it again, or save what is left with `{storage.repair}`."
    try:
        part = storage(plain, stack)
    except OSError:
        raise
    except Exception as error:  # The storage libraries raise nearly any type for a damaged file.
        kind = "ROS 1 bag " if storage is Ros1Part else ""
        raise LostPartError(
            f"{kind}'{path}' is damaged or was never finished ({str(error).rstrip('.')}). {advice}"
        ) from error
    if part.span is None and (part.cut or part.damaged):
        raise LostPartError(f"'{path}' was cut short before its first whole message. {advice}")
    return part


def _beginning(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(32)


def _decompressed(path: Path, stack: ExitStack) -> Path:
    """A temporary copy of as much as can be unpacked. Its reader notices where it was cut."""
    plain = Path(stack.enter_context(TemporaryDirectory(prefix="cefito-"))) / "part"
    with zstd.open(path, "rb") as packed, plain.open("wb") as file:
        try:
            while block := packed.read1(2**20):
                file.write(block)
        except (EOFError, zstd.ZstdError) as error:
            if not file.tell():
                raise LostPartError(f"'{path}' is damaged or cut short ({error}). Copy it again.") from error
    return plain
