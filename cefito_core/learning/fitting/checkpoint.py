"""A training run's state as one safetensors file, replaced atomically."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from cefito_core.errors import CefitoError
from cefito_core.files import atomic_file
from cefito_core.settings import Settings

FORMAT_VERSION = 2
_CHOSEN = ("feature_depth", "feature_grid", "latent_noise", "latent_blend")  # from the data, if left open


class RunRecord(BaseModel):
    """What a run trains on, and how far it has come.

    data, frames: checksums of the rows, and of what their frames show; format 1 lacks the second.
    base: the checksums of the bundle that it goes on from. best: each part's lowest validation error so far.
    """

    settings: Settings
    data: str
    frames: str = ""
    base: dict[str, str] = {}
    epochs_done: int = 0
    best: dict[str, float] = {}


def save_checkpoint(path: Path, record: RunRecord, groups: Mapping[str, Mapping[str, Tensor]]) -> None:
    flat = {
        f"{group}/{name}": value.cpu().contiguous()
        for group in groups
        for name, value in groups[group].items()
    }
    metadata = {"format_version": str(FORMAT_VERSION), "progress": record.model_dump_json()}
    with atomic_file(path) as draft:
        draft.write_bytes(save(flat, metadata))


def load_checkpoint(path: Path) -> tuple[RunRecord, dict[str, dict[str, Tensor]]]:
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        if int(metadata["format_version"]) > FORMAT_VERSION:
            raise CefitoError(f"{path} was written by a newer release. Upgrade CEFITO to resume it.")
        record, groups = RunRecord.model_validate_json(metadata["progress"]), dict[str, dict[str, Tensor]]()
        for key, value in load_file(path).items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = value.clone()
    except (SafetensorError, ValidationError, KeyError, ValueError) as error:
        raise CefitoError(
            f"{path} is damaged ({error}). Train again with --overwrite instead of --resume."
        ) from None
    return record, groups


def settings_to_resume(path: Path, stored: RunRecord, asked: Settings) -> Settings:
    """The stored run's settings, unless `asked` contradicts them."""
    before, after = stored.settings.model_dump(), asked.model_dump()
    left_open = {key for key in _CHOSEN if after[key] is None} | {"model"}
    left_open |= {"text_encoder"} - asked.model_fields_set  # its default has changed
    if stored.base and asked.epochs is None:
        left_open.add("epochs")
    if changed := [key for key in before if key not in left_open and before[key] != after[key]]:
        differences = ", ".join(f"{key} was {before[key]!r}" for key in changed)
        raise CefitoError(
            f"{path} has other settings: {differences}. Repeat the first command with --resume."
        )
    return stored.settings


def check_same_data(path: Path, stored: RunRecord, now: RunRecord) -> None:
    """Refuse to continue a run on other episodes or pictures, or from another bundle."""
    differences = {
        "The episodes have": stored.data != now.data,
        "The pictures or features have": stored.frames not in ("", now.frames),
        "--from has": stored.base != now.base,
    }
    for what, differs in differences.items():
        if differs:
            raise CefitoError(f"{what} changed since {path} was written. Start again with --overwrite.")
