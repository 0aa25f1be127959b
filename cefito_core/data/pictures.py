"""The public name of the picture reader."""

from cefito_core.data.media.pictures import read_picture

__all__ = ["read_picture"]
