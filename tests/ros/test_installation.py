"""Packaging, the executables and `cefito doctor`."""

import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from packaging.requirements import Requirement

import cefito_core
from cefito_core.planning import cuda
from cefito_ros.runtime.local import dds_profile
from tests.data.command import cefito
from tests.ros.probe import PATIENCE_S

__all__ = ["cefito"]

ROOT = Path(__file__).parents[2]


def requirements(extra, system, machine, python="3.10"):
    where = {"sys_platform": system, "platform_machine": machine, "python_version": python, "extra": extra}
    listed = map(Requirement, metadata.requires("cefito"))
    return {each.name for each in listed if each.marker is None or each.marker.evaluate(where)}


@pytest.mark.parametrize(
    ("system", "machine", "runtime"),
    [
        ("linux", "x86_64", "onnxruntime-gpu"),
        ("linux", "aarch64", "onnxruntime"),
        ("darwin", "arm64", "onnxruntime"),
    ],
)
def test_each_platform_gets_one_runtime_that_exists_there(system, machine, runtime):
    names = requirements("ros", system, machine)
    assert {name for name in names if name.startswith("onnxruntime")} == {runtime}
    assert ("ros-jazzy-rclpy" in names) == (machine == "x86_64")
    assert "torch" not in names


def test_the_ros_package_and_the_distribution_have_one_version():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == metadata.version("cefito")


def test_the_dds_profile_is_found():
    assert "segment_size" in dds_profile().read_text()


def test_the_executable_uses_its_own_environment_though_it_is_not_activated(unactivated):
    planner = Path(sys.prefix) / "lib/cefito/planner"
    command = [planner, "--ros-args", "-p", "device:=abacus"]
    child = subprocess.run(command, env=unactivated, capture_output=True, text=True, timeout=PATIENCE_S)
    assert "'device' cannot be 'abacus'" in child.stderr


@pytest.fixture
def unactivated(tmp_path):
    """`python3` is the interpreter that this virtual environment was made from."""
    (tmp_path / "python3").symlink_to(Path(sys.executable).resolve())
    kept = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    return kept | {"PATH": str(tmp_path)}


@pytest.fixture
def doctor(tmp_path, monkeypatch, cefito):
    """doctor(files) runs the command with those files first on PATH, and on the path of its probes.

    skip: checks to leave out, since each starts Python several times.
    """

    def doctor(files, distro="jazzy", skip=()):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
            (tmp_path / name).chmod(0o755)
        for name, value in {
            "PATH": tmp_path,
            "PYTHONPATH": f"{ROOT}:{tmp_path}",
            "ROS_DISTRO": distro,
        }.items():
            monkeypatch.setenv(name, str(value))
        monkeypatch.syspath_prepend(tmp_path)
        for check in skip:
            monkeypatch.setattr(f"cefito_ros.cli.doctor._check_{check}", list)
        return cefito("doctor")

    return doctor


def wheel(name, version):
    folder = f"{name.replace('-', '_')}-{version}.dist-info"
    return {f"{folder}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"}


def test_doctor_passes_this_installation(doctor):
    report = doctor({}, "lyrical")
    assert report.status == 0, report.out
    for subject in ("ROS", "Interfaces", "cv_bridge", "ONNX Runtime"):
        assert f"ok      {subject}:" in report.out
    assert f"runs from {Path(cefito_core.__file__).parent}," in report.out
    assert "ROS_DISTRO" not in report.out
    assert ("CUDA" in report.out) == cuda.has_nvidia_card()


def test_the_nodes_and_doctor_say_that_humble_is_too_old(doctor, tmp_path):
    """Its `create_timer` stands for its rclpy. A second copy of CEFITO lies behind the one that runs."""
    humble = "import rclpy.node; rclpy.node.Node.create_timer = lambda self, period, callback: None"
    report = doctor({"sitecustomize.py": humble, "cefito_core/__init__.py": ""}, "humble", skip=["runtime"])
    refusal = "need ROS 2 Jazzy or Lyrical, and the rclpy of Humble is older"
    assert (report.status, refusal in report.out) == (1, True)
    assert f"the copy in {tmp_path / 'cefito_core'} is hidden" in report.out

    script = (ROOT / "cmake/executable.py.in").read_text().replace("@CEFITO_VENV@", "")
    (tmp_path / "planner").write_text(script.replace("@module@", "cefito_ros.planner.node"))
    env = os.environ | {"PYTHONPATH": f"{ROOT}:{tmp_path}", "ROS_DISTRO": "humble"}
    node = subprocess.run(
        [sys.executable, tmp_path / "planner"], env=env, capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert (node.returncode, refusal in node.stderr, "Traceback" in node.stderr) == (1, True, False)


@pytest.mark.parametrize(
    ("release", "built_for", "kernel", "advice"),
    [
        ("1.30.0", "12.6", "5.15.148-tegra", "libcudart.so.12.* JetPack"),
        ("1.24.0", "13.0", "6.8.0-generic", r"libcudart.so.13.* pip install 'onnxruntime-gpu\[cuda"),
    ],
)
def test_the_build_and_not_the_release_tells_which_cuda(monkeypatch, release, built_for, kernel, advice):
    monkeypatch.setattr(cuda, "ort", SimpleNamespace(__version__=release, cuda_version=built_for))
    monkeypatch.setattr(cuda, "_preload", lambda: None)
    monkeypatch.setattr(cuda, "_loads", lambda _: False)
    monkeypatch.setattr(cuda.platform, "release", lambda: kernel)
    assert re.match(advice, cuda.library_problem())


@pytest.mark.parametrize(
    ("distro", "system", "asked", "numpy", "cpu_runtime"),
    [
        ("jazzy", wheel("numpy", "2.2.0"), [], "1.26.4", True),
        ("lyrical", wheel("numpy", "2.3.4"), [], "2.3.4", True),
        ("lyrical", wheel("numpy", "1.26.4"), ["onnx"], "1.26.4", True),
        ("jazzy", {}, ["wheels/onnxruntime_gpu-1.23.0-cp312-cp312-linux_aarch64.whl"], "1.26.4", False),
        ("jazzy", wheel("onnxruntime-gpu", "1.23.0"), [], "1.26.4", False),
    ],
)
def test_a_robot_keeps_the_numpy_of_its_ros_and_gets_one_runtime(
    tmp_path, distro, system, asked, numpy, cpu_runtime
):
    for name, text in system.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    if sys.version_info < (3, 11):
        (tmp_path / "tomllib").symlink_to(metadata.distribution("tomli").locate_file("tomli"))
    command = [sys.executable, "-S", ROOT / "scripts/robot_libraries.py", *asked]
    env = {"PYTHONPATH": str(tmp_path), "ROS_DISTRO": distro}
    lines = subprocess.run(command, env=os.environ | env, capture_output=True, text=True, check=True).stdout
    listed = list(map(Requirement, lines.splitlines()))
    bounds = [each.specifier for each in listed if each.name == "numpy"]
    assert [v for v in ("1.26.4", "2.3.4") if all(v in bound for bound in bounds)] == [numpy]
    assert any(each.name == "onnxruntime" for each in listed) == cpu_runtime


def test_doctor_names_a_missing_cudnn(doctor):
    working_driver = (
        "from cefito_core.planning import cuda\n"
        "cuda.ort.cuda_version = '13.0'\n"
        "cuda.cuda_problem, cuda._loads = lambda: None, lambda library: 'cudnn' not in library"
    )
    driver = "#!/bin/sh\necho '| CUDA Version: 13.0 |'"
    report = doctor({"nvidia-smi": driver, "sitecustomize.py": working_driver}, skip=["ros"])
    assert report.status == 1
    assert "libcudnn.so.9 cannot be loaded. Run: pip install" in report.out


def test_doctor_outlives_a_crashing_cv_bridge_and_sees_both_wheels(doctor):
    crash = {"cv_bridge.py": "import os; os.kill(os.getpid(), 9)"}
    report = doctor(crash | wheel("onnxruntime", "1.30.0") | wheel("onnxruntime-gpu", "1.30.0"))
    assert report.status == 1
    assert "problem cv_bridge: fails" in report.out
    assert ("'numpy<2'" in report.out) == np.__version__.startswith("2.")
    assert "hides the GPU. Run: pip uninstall onnxruntime onnxruntime-gpu" in report.out


def test_doctor_names_the_last_wheel_for_cuda_12_and_missing_interfaces(doctor):
    driver = {"nvidia-smi": "#!/bin/sh\necho '| Driver Version: 550.54   CUDA Version: 12.4 |'"}
    build = {"sitecustomize.py": "import onnxruntime; onnxruntime.cuda_version = '13.0'"}
    report = doctor(driver | build | wheel("onnxruntime-gpu", "1.27.0") | {"cefito.py": ""})
    assert report.status == 1
    assert "1.27.0 needs CUDA 13, but the driver offers CUDA 12" in report.out
    assert "<1.27" in report.out
    assert "problem Interfaces" in report.out
