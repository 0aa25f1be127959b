"""Nodes as child processes, on a ROS network of their own that never leaves this machine."""

from __future__ import annotations

import json
import os
import random
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from cefito_core.errors import CefitoError

_DOMAINS = range(30, 102)  # above those that people pick by hand, below the ephemeral ports
_claims: list[socket.socket] = []


def dds_profile() -> Path:
    """The Fast DDS profile for large frames: installed in this package, or in a checkout's launch/."""
    installed = Path(__file__).parents[1] / "fastdds.xml"
    return installed if installed.exists() else Path(__file__).parents[2] / "launch" / "fastdds.xml"


def keep_on_loopback() -> int:
    """Put this process and its children on loopback and a free domain id, which is returned.

    Call it before `rclpy.init`. Calling it again keeps the same domain.
    """
    if not _claims:
        os.environ["ROS_DOMAIN_ID"] = str(_claim_domain())
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY"):
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    for name in ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"):  # Lyrical's, and Jazzy's
        os.environ[name] = str(dds_profile())
    return int(os.environ["ROS_DOMAIN_ID"])


@contextmanager
def node_process(
    module: str,
    parameters: Mapping[str, Any] | None = None,
    *,
    remappings: Mapping[str, str] | None = None,
    namespace: str = "",
    output: IO[Any] | int | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """Run `python -m module` as a node during the block, then interrupt it and wait for it.

    output: where its log goes, as for `subprocess.Popen`; None for this process's own.
    """
    command = [sys.executable, "-m", module, "--ros-args"]
    for name, value in (parameters or {}).items():
        command += ["-p", f"{name}:={json.dumps(value, default=str, ensure_ascii=False)}"]
    for name, target in {**(remappings or {}), **({"__ns": namespace} if namespace else {})}.items():
        command += ["-r", f"{name}:={target}"]
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(timeout=20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _claim_domain() -> int:
    """Hold a name for the domain until this process ends, so that parallel runs never share one."""
    claim = socket.socket(socket.AF_UNIX)
    for domain in random.SystemRandom().sample(_DOMAINS, len(_DOMAINS)):
        try:
            claim.bind(f"\0cefito-ros-domain-{domain}")
        except OSError:
            continue
        _claims.append(claim)
        return domain
    raise CefitoError(f"All {len(_DOMAINS)} ROS domains for local runs are in use. Stop one of those runs.")
