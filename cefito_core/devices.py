"""The names of the devices that training and planning take."""

from __future__ import annotations

from cefito_core.errors import DeviceError


def check_device(device: str) -> None:
    """Refuse any name but `auto`, `cuda` and `cpu`."""
    if device not in ("auto", "cuda", "cpu"):
        raise DeviceError(f"device is {device!r}. Use auto, cuda or cpu.")
