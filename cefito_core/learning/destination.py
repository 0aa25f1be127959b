"""The bundle folder that one training writes. Nothing but an earlier bundle's own files is ever replaced."""

from __future__ import annotations

import glob
import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from cefito_core.bundle.folder import MANIFEST
from cefito_core.errors import CefitoError
from cefito_core.files import atomic_folder, is_occupied, needs_room

CHECKPOINT = "checkpoint.safetensors"
_BUNDLE_KEYS = {"format_version", "actions", "tasks", "input_size", "checksums"}


def run_folder(bundle: Path) -> Path:
    """Where a bundle's checkpoint and TensorBoard logs go: beside it, so that it stays small."""
    return bundle.resolve().with_name(f"{bundle.resolve().name}.training")


@contextmanager
def claim(out: Path, *, resume: bool, overwrite: bool) -> Iterator[None]:
    """Keep other trainings away from `out`. The lock ends with this process, however that ends."""
    place = out.resolve()
    place.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(place.parent / f".{place.name}.lock")
    try:
        with needs_room(out):
            lock.acquire(blocking=False)
    except Timeout:
        raise CefitoError(
            f"Another training is writing {out}. Wait for it, or choose another --out."
        ) from None
    try:
        _own_files(out, overwrite)
        checkpoint = run_folder(out) / CHECKPOINT
        if checkpoint.exists() and not (resume or overwrite):
            raise CefitoError(
                f"{checkpoint} holds an earlier run. Add --resume to continue it, or --overwrite to start "
                "again."
            )
        for draft in place.parent.glob(f".draft-{'[0-9a-f]' * 8}-{glob.escape(place.name)}"):
            shutil.rmtree(draft, ignore_errors=True)  # left by a run that was killed
        with needs_room(out):
            yield
    finally:
        lock.release()


def publish(out: Path, write: Callable[[Path], None], *, overwrite: bool) -> None:
    """Make `out` the bundle that `write` puts in a folder. What a user added to the old one stays."""
    with atomic_folder(out, overwrite=overwrite) as draft:
        write(draft)
        # Checked again, since the folder may have changed during a long training.
        if old := _own_files(out, overwrite):
            replaced = old | {path.name for path in draft.iterdir()}
            shutil.copytree(
                out,
                draft,
                symlinks=True,
                ignore=lambda folder, _: replaced if Path(folder) == out else (),
                dirs_exist_ok=True,
            )


def _own_files(out: Path, overwrite: bool) -> set[str]:
    """The files of the bundle at `out`, which may be damaged or of a newer format."""
    if not is_occupied(out):
        return set()
    try:
        content = json.loads((out / MANIFEST).read_bytes())
        own = set(content["checksums"]) if set(content) >= _BUNDLE_KEYS else set()
    except (OSError, ValueError, TypeError, RecursionError):
        own = set()
    if MANIFEST not in own:
        raise CefitoError(f"{out} exists and is not a bundle, so it is left alone. Choose another --out.")
    if not overwrite:
        raise CefitoError(f"{out} already holds a bundle. Choose another --out, or add --overwrite.")
    return own
