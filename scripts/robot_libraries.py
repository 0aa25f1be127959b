"""Print what `scripts/install robot` asks pip for. The arguments are the user's further packages.

It runs on the Python of ROS, 3.12 or newer, which may have only the standard library.
"""

import os
import re
import sys
from importlib import metadata
from pathlib import Path

import tomllib


def installed(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return ""


def libraries(further: list[str]) -> list[str]:
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    listed: list[str] = project["dependencies"]
    # The two ONNX Runtime packages share files, and the CPU's would hide a Jetson's GPU.
    if installed("onnxruntime-gpu") or re.search("onnxruntime.gpu", " ".join(further), re.IGNORECASE):
        listed = [line for line in listed if not re.match(r"onnxruntime[^-]", line)]
    # apt's cv_bridge works only with the major version of NumPy that it was built for.
    if os.environ.get("ROS_DISTRO") == "jazzy" or installed("numpy").startswith("1."):
        # Without the second bound, pip downloads each OpenCV that needs NumPy 2.
        return [*listed, "numpy<2", "opencv-python-headless<4.12"]
    return [*listed, "numpy>=2"] if installed("numpy") else listed


if __name__ == "__main__":
    print(*libraries(sys.argv[1:]), sep="\n")
