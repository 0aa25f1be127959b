"""A training run's state as one safetensors file, replaced atomically."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from cefito_core.errors import CefitoError
from cefito_core.files import atomic_file
from cefito_core.settings import Settings

FORMAT_VERSION = 1


class Progress(BaseModel):
    """`data` is a checksum of the episodes. `best` is each part's lowest validation error so far."""

    settings: Settings
    data: str
    epochs_done: int = 0
    best: dict[str, float] = {}


def save_checkpoint(path: Path, progress: Progress, groups: Mapping[str, Mapping[str, Tensor]]) -> None:
    flat = {
        f"{group}/{name}": value.cpu().contiguous()
        for group in groups
        for name, value in groups[group].items()
    }
    with atomic_file(path) as draft:
        save_file(
            flat,
            draft,
            metadata={"format_version": str(FORMAT_VERSION), "progress": progress.model_dump_json()},
        )


def load_checkpoint(path: Path) -> tuple[Progress, dict[str, dict[str, Tensor]]]:
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        if int(metadata["format_version"]) > FORMAT_VERSION:
            raise CefitoError(f"{path} was written by a newer release. Upgrade CEFITO to resume it.")
        progress, groups = Progress.model_validate_json(metadata["progress"]), dict[str, dict[str, Tensor]]()
        for key, value in load_file(path).items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = value.clone()
    except (SafetensorError, ValidationError, KeyError, ValueError) as error:
        raise CefitoError(
            f"{path} is damaged ({error}). Train again with --overwrite instead of --resume."
        ) from None
    return progress, groups


def check_same_run(path: Path, stored: Progress, now: Progress) -> None:
    """Refuse to continue a run with other settings or episodes."""
    before, after = stored.settings.model_dump(), now.settings.model_dump()
    if changed := [f"{key} was {before[key]!r}" for key in before if before[key] != after[key]]:
        raise CefitoError(
            f"{path} has other settings: {', '.join(changed)}. Repeat the first command with --resume."
        )
    if stored.data != now.data:
        raise CefitoError(
            f"The episodes have changed since {path} was written. Start again with --overwrite."
        )
