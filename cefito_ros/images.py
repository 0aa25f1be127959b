"""The public name of the conversion from an array to an image message."""

from cefito_ros.runtime.images import to_image

__all__ = ["to_image"]
