"""A bundle cut down to our own weights, and built up again around the third-party encoder."""

from __future__ import annotations

from pathlib import Path

from safetensors.torch import load, save

from cefito_core.bundle.folder import read_manifest, read_part, seal
from cefito_core.bundle.manifest import Manifest
from cefito_core.files import atomic_folder
from cefito_core.learning.encoders.image_encoder import Backbone, EncoderGraph
from cefito_core.learning.encoders.reduction import Reduction
from cefito_core.learning.export.sequence import WEIGHTS, write_bundle
from cefito_core.learning.sequence.details import Details
from cefito_core.learning.sequence.model import Model
from cefito_core.learning.sequence.recall import Recall
from cefito_core.settings import Settings


def load_weights(folder: Path) -> tuple[Manifest, Model, Reduction]:
    """The PyTorch networks of a bundle, or of a shrunk one."""
    manifest = read_manifest(folder)
    weights = {name: value.float() for name, value in load(read_part(folder, manifest, WEIGHTS)).items()}
    reduction = Reduction(
        *(weights.pop(f"reduction.{name}") for name in ("mean", "channels", "basis", "spread"))
    )
    model = Model(
        Settings(**manifest.settings), manifest.latent_size, weights["predictor.names"], len(manifest.tasks)
    )
    model.recall, model.details = Recall.stored(weights), Details.stored(weights)
    model.load_state_dict(weights)
    return manifest, model.eval(), reduction


def shrink_bundle(bundle: Path, folder: Path) -> None:
    """Write the manifest and our own weights in fp16, without the encoder or any graph."""
    manifest = read_manifest(bundle)
    weights = load(read_part(bundle, manifest, WEIGHTS))
    with atomic_folder(folder, overwrite=True) as draft:
        (draft / WEIGHTS).write_bytes(save({name: value.half() for name, value in weights.items()}))
        seal(draft, manifest)


def rebuild_bundle(folder: Path, bundle: Path) -> None:
    """Fetch the encoder that a shrunk bundle names, and export a full bundle."""
    manifest, model, reduction = load_weights(folder)
    backbone = Backbone(Settings(**manifest.settings)) if manifest.kind == "pictures" else None
    with atomic_folder(bundle, overwrite=True) as draft:
        write_bundle(draft, manifest, model, EncoderGraph(backbone, reduction))
