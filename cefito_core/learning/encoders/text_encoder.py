"""Action names to frozen embeddings."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from cefito_core.learning.encoders.pretrained import (
    hugging_face_source,
    load_hugging_face,
    load_open_clip,
    loading,
)

_RANDOM_SIZE = 128


@torch.no_grad()
def embed_names(names: Sequence[str], encoder: str, seed: int) -> Tensor:
    """[names, size], centred and of unit variance, since all names of one domain embed close together."""
    with loading("text_encoder", encoder):
        embeddings = _embed(list(names), encoder, seed).float()
    embeddings = embeddings - embeddings.mean(dim=0)
    return embeddings / embeddings.square().mean().sqrt().clamp(min=1e-6)


def _embed(names: list[str], encoder: str, seed: int) -> Tensor:
    library, _, name = encoder.partition(":")
    if library == "random":
        return torch.randn(len(names), _RANDOM_SIZE, generator=torch.Generator().manual_seed(seed))
    if library == "open_clip":
        import open_clip

        model, architecture = load_open_clip(name)
        tokens = open_clip.get_tokenizer(architecture)(names)
        return torch.cat([model.encode_text(part) for part in tokens.split(256)])
    if library == "hf":
        import transformers

        model = load_hugging_face(name)
        model = model.text_model if hasattr(model, "text_model") else model
        model = model.get_encoder() if model.config.is_encoder_decoder else model
        tokenize = transformers.AutoTokenizer.from_pretrained(hugging_face_source(name))
        states = (
            model(**tokenize(text, return_tensors="pt", truncation=True)).last_hidden_state for text in names
        )
        return torch.cat([state.mean(dim=1) for state in states])
    raise ValueError("it must begin with open_clip: or hf:, or be `random`")
