"""Frozen third-party models by name. One that cannot be loaded is an error, never random weights."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cefito_core.errors import SettingsError


@contextmanager
def loading(setting: str, name: str) -> Iterator[None]:
    """Turn any failure in the block into an error that names the setting."""
    try:
        yield
    except Exception as error:  # three libraries and their hub clients share no narrower base
        cause = (str(error).strip() or repr(error)).splitlines()[0][:300]
        other = (
            "hf:sentence-transformers/all-MiniLM-L6-v2"
            if setting == "text_encoder"
            else "timm:resnet18.a1_in1k"
        )
        raise SettingsError(
            f"{setting} {name!r} cannot be loaded: {cause}\n"
            f"Check the name and the network, or choose another with --set {setting}=NAME, such as {other}."
        ) from error


def load_open_clip(name: str) -> tuple[Any, str]:
    """The model for `ARCHITECTURE/WEIGHTS`, `hf-hub:REPO` or `local-dir:FOLDER`, and its architecture."""
    import open_clip

    logging.getLogger("open_clip").setLevel(logging.CRITICAL)  # it logs each error that it raises
    architecture, weights = name, None
    if not name.startswith(("hf-hub:", "local-dir:")):
        architecture, _, weights = name.partition("/")
        if not weights:
            raise ValueError("name the weights too, as in open_clip:ViT-B-32-quickgelu/openai")
        trained, built = (
            open_clip.get_pretrained_cfg(architecture, weights),
            open_clip.get_model_config(architecture),
        )
        if trained and built and trained.get("quick_gelu", False) != built.get("quick_gelu", False):
            right = architecture.removesuffix("-quickgelu") + "-quickgelu" * trained.get("quick_gelu", False)
            raise ValueError(f"these weights were trained with another activation; use {right}/{weights}")
    return open_clip.create_model(
        architecture, pretrained=weights, require_pretrained=True
    ).eval(), architecture


def hugging_face_source(name: str) -> str:
    """The folder that `name` means, which may begin with `~`, or else the name on the hub."""
    folder = Path(name).expanduser()
    return str(folder) if folder.is_dir() else name


def load_hugging_face(name: str) -> Any:
    """A `transformers` model from the hub or a folder, with all the weights that are used."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model, report = transformers.AutoModel.from_pretrained(
        hugging_face_source(name), output_loading_info=True
    )
    if missing := [key for key in report["missing_keys"] if "pooler" not in key and "mask_token" not in key]:
        raise ValueError(f"its checkpoint lacks {len(missing)} weights, such as {missing[0]}")
    if model.config.model_type == "vit_mae":
        model.config.mask_ratio = 0.0  # it hides most patches even outside training
    return model.float().eval()  # weights may be stored in 16 bits
