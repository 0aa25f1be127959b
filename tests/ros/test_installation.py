"""Packaging, the executables and `cefito doctor`."""

import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from packaging.requirements import Requirement

import cefito_core
from cefito_core.planning.cuda import has_nvidia_card
from cefito_ros.runtime.local import dds_profile
from tests.ros.probe import PATIENCE_S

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
def doctor(tmp_path):
    """doctor(files) runs the command with those files first on PATH and on PYTHONPATH."""

    def doctor(files, distro="kilted"):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
            (tmp_path / name).chmod(0o755)
        env = os.environ | {"PATH": str(tmp_path), "PYTHONPATH": f"{ROOT}:{tmp_path}", "ROS_DISTRO": distro}
        command = [sys.executable, "-m", "cefito_core", "doctor"]
        return subprocess.run(command, env=env, capture_output=True, text=True, check=False)

    return doctor


def wheel(name, version):
    folder = f"{name.replace('-', '_')}-{version}.dist-info"
    return {f"{folder}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"}


def test_doctor_passes_this_installation(doctor):
    report = doctor({})
    assert report.returncode == 0, report.stdout
    for subject in ("ROS", "Interfaces", "cv_bridge", "ONNX Runtime"):
        assert f"ok      {subject}:" in report.stdout
    assert f"runs from {Path(cefito_core.__file__).parent}," in report.stdout
    assert "ROS_DISTRO" not in report.stdout
    assert ("CUDA" in report.stdout) == has_nvidia_card()


def test_the_nodes_and_doctor_say_that_humble_is_too_old(doctor, tmp_path):
    """Its `create_timer` stands for its rclpy. A second copy of CEFITO lies behind the one that runs."""
    humble = "import rclpy.node; rclpy.node.Node.create_timer = lambda self, period, callback: None"
    report = doctor({"sitecustomize.py": humble, "cefito_core/__init__.py": ""}, "humble")
    refusal = "need ROS 2 Jazzy or Kilted, and the rclpy of Humble is older"
    assert (report.returncode, refusal in report.stdout) == (1, True)
    assert f"the copy in {tmp_path / 'cefito_core'} is hidden" in report.stdout

    script = (ROOT / "cmake/executable.py.in").read_text().replace("@CEFITO_VENV@", "")
    (tmp_path / "planner").write_text(script.replace("@module@", "cefito_ros.planner.node"))
    env = os.environ | {"PYTHONPATH": f"{ROOT}:{tmp_path}", "ROS_DISTRO": "humble"}
    node = subprocess.run(
        [sys.executable, tmp_path / "planner"], env=env, capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert (node.returncode, refusal in node.stderr, "Traceback" in node.stderr) == (1, True, False)


def test_doctor_names_a_missing_cudnn(doctor):
    working_driver = (
        "from cefito_core.planning import cuda\n"
        "cuda.cuda_problem, cuda._loads = lambda: None, lambda library: 'cudnn' not in library"
    )
    driver = "#!/bin/sh\necho '| CUDA Version: 13.0 |'"
    report = doctor({"nvidia-smi": driver, "sitecustomize.py": working_driver})
    assert report.returncode == 1
    assert "libcudnn.so.9 cannot be loaded. Run: pip install" in report.stdout


def test_doctor_outlives_a_crashing_cv_bridge_and_sees_both_wheels(doctor):
    crash = {"cv_bridge.py": "import os; os.kill(os.getpid(), 9)"}
    report = doctor(crash | wheel("onnxruntime", "1.30.0") | wheel("onnxruntime-gpu", "1.30.0"))
    assert report.returncode == 1
    assert "problem cv_bridge: fails" in report.stdout
    assert ("'numpy<2'" in report.stdout) == np.__version__.startswith("2.")
    assert "hides the GPU. Run: pip uninstall onnxruntime onnxruntime-gpu" in report.stdout


def test_doctor_names_the_last_wheel_for_cuda_12_and_missing_interfaces(doctor):
    driver = {"nvidia-smi": "#!/bin/sh\necho '| Driver Version: 550.54   CUDA Version: 12.4 |'"}
    report = doctor(driver | wheel("onnxruntime-gpu", "1.27.0") | {"cefito.py": ""})
    assert report.returncode == 1
    assert "1.27.0 needs CUDA 13, but the driver offers CUDA 12" in report.stdout
    assert "<1.27" in report.stdout
    assert "problem Interfaces" in report.stdout
