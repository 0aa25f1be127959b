"""Atomic writing: a reader sees the old content or the new, never a part."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from cefito_core.errors import CefitoError


def cache_folder() -> Path:
    """Where rebuildable files go: `$CEFITO_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("CEFITO_CACHE") or platformdirs.user_cache_dir("cefito"))


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a path with the same suffix to write to; it replaces `path` when the block succeeds."""
    draft = _sibling(path, "draft")
    try:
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
    draft.mkdir()
    try:
        yield draft
        if path.exists():
            path.rename(old)
        draft.rename(path)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def is_occupied(path: Path) -> bool:
    """Whether `path` is a file or a folder with something in it."""
    return path.exists() and (not path.is_dir() or any(path.iterdir()))


def _sibling(path: Path, kind: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{kind}-{uuid.uuid4().hex[:8]}-{path.name}")
