"""What to tell the user when a camera is at fault."""

from __future__ import annotations

import numpy as np

from cefito_core.perception.camera.arrays import Array, Size
from cefito_core.perception.camera.registration import motion

# A knock of 10% of the width, 5 degrees and 10% of zoom is corrected, with room to spare.
_MOST_SHIFT, _MOST_DEGREES, _MOST_ZOOM = 0.15, 7.5, 1.16

BLACK = "The camera's picture is black. Check the light, the lens cap and the exposure."
BLANK = "The camera's picture is blank: it has one colour all over. Check the lens and the exposure."
GREY = "The camera's picture is grey, but training was in colour. Set the camera to send colour."
BGR = (
    "The camera's colour channels are swapped: it sends BGR where RGB is expected. "
    "Convert its pictures to RGB, or correct the encoding that it declares."
)
UNRELATED = (
    "The camera's picture does not show the scene of training. "
    "The camera may be covered, have moved far, send a cropped picture, or be another camera."
)
_MISORIENTED = "The camera's picture is {}. Set the camera's flip and rotation as they were in training."
FLIPPED = {
    (-1, 1): _MISORIENTED.format("mirrored left to right"),
    (1, -1): _MISORIENTED.format("mirrored top to bottom"),
    (-1, -1): _MISORIENTED.format("turned upside down"),
}
TURNED = {
    1: _MISORIENTED.format("turned 90 degrees clockwise"),
    -1: _MISORIENTED.format("turned 90 degrees anticlockwise"),
}


def reshaped(frame: Size, trained: Size) -> str:
    return (
        f"The camera's picture is cropped, turned or of another shape: it is {frame[0]}x{frame[1]}, "
        f"and training had {trained[0]}x{trained[1]}. Send the whole view, at any resolution."
    )


def moved_too_far(pose: Array) -> str:
    """Empty while the pose is within what is corrected."""
    right, down, degrees, zoom = motion(pose)
    shift = float(np.hypot(right, down))
    if shift <= _MOST_SHIFT and abs(degrees) <= _MOST_DEGREES and 1 / _MOST_ZOOM <= zoom <= _MOST_ZOOM:
        return ""
    ways = [("left", "right")[int(right > 0)]] * int(abs(right) > shift / 3)
    ways += [("up", "down")[int(down > 0)]] * int(abs(down) > shift / 3)
    parts = [f"shifted {' and '.join(ways)} by {shift:.0%} of its width"] * (shift >= 0.02)
    parts += [f"turned by {abs(degrees):.0f} degrees"] * int(abs(degrees) >= 1)
    parts += [f"zoomed {'in' if zoom > 1 else 'out'} by {abs(zoom - 1):.0%}"] * int(abs(zoom - 1) >= 0.03)
    cause = "The camera has moved, or its picture is cropped" if zoom > _MOST_ZOOM else "The camera has moved"
    return (
        f"{cause}: the picture is {', '.join(parts)}. Up to 10% of the width, 5 degrees and 10% of zoom "
        "are corrected. Put the camera back, or record and train again."
    )
