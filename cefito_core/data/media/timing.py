"""When the frame that a time picks is too far from that time, in videos and bags alike."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from cefito_core.console import console
from cefito_core.errors import DataError

# Takes the time that was asked for, or None for the recording as a whole, and a message.
Warn = Callable[[float | None, str], None]


def print_warning(time: float | None, message: str) -> None:
    console.print(f"warning: {message}")


def stale_after(interval_s: float) -> float:
    """The age in seconds past which a frame no longer stands for a time, given the usual frame interval.

    A slow camera may miss one frame, but after three seconds a robot may have done anything.
    """
    return min(max(1.0, 2 * interval_s), 3.0)


def gap_message(source: str, time: float, frame_s: float, next_s: float | None) -> str:
    """`frame_s` is the time of the frame that `time` picked, and `next_s` that of the following one."""
    if frame_s > time:
        cause = f"starts at {frame_s:.1f} s, so {time:g} s takes a frame from {frame_s - time:.1f} s later"
    else:
        gap = f"after {frame_s:.1f} s" if next_s is None else f"from {frame_s:.1f} s to {next_s:.1f} s"
        cause = f"has no frame {gap}, so {time:g} s takes a frame {time - frame_s:.1f} s old"
    return f"{source} {cause}. Unless the scene stood still meanwhile, delete that step or move its time."


def past_the_end(path: Path, time: float, end: str) -> DataError:
    return DataError(
        f"{time:g} s is past the end of '{path}', {end}. Times are seconds from the recording's beginning."
    )
