"""Atomic writing: a reader sees the old content or the new, never a part."""

from __future__ import annotations

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from cefito_core.errors import CefitoError


class DiskFullError(CefitoError, OSError):
    """There is no room for a file."""


@contextmanager
def needs_room(path: Path) -> Iterator[None]:
    """Turn a full disk, or a limit on its use, into advice. `path` is what the block writes."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        advice = "Free some space, and repeat the command."
        if path.is_relative_to(cache_folder()):
            advice = "Free some space, or set CEFITO_CACHE to a folder on another disk."
        raise DiskFullError(f"The disk is too full to write {path} ({error.strerror}). {advice}") from error


def cache_folder() -> Path:
    """Where rebuildable files go: `$CEFITO_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("CEFITO_CACHE") or platformdirs.user_cache_dir("cefito"))


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a path with the same suffix to write to; it replaces `path` when the block succeeds."""
    draft = _sibling(path, "draft")
    try:
        with needs_room(path):
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield an empty folder to fill; it becomes `path` when the block succeeds."""
    path = path.resolve()
    if is_occupied(path) and not overwrite:
        raise CefitoError(f"{path} already exists. Choose another folder, or move this one away.")
    draft, old = _sibling(path, "draft"), _sibling(path, "old")
    try:
        with needs_room(path):
            draft.mkdir()
            yield draft
            if overwrite and path.exists():
                path.rename(old)
            draft.rename(path)  # fails if something else has filled `path` meanwhile
        shutil.rmtree(old, ignore_errors=True)
    finally:
        if old.exists() and not path.exists():
            old.rename(path)
        shutil.rmtree(draft, ignore_errors=True)


def is_occupied(path: Path) -> bool:
    """Whether `path` is a file or a folder with something in it."""
    return path.exists() and (not path.is_dir() or any(path.iterdir()))


def _sibling(path: Path, kind: str) -> Path:
    with needs_room(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{kind}-{uuid.uuid4().hex[:8]}-{path.name}")
