"""Each executable, parameter, remapping and file that a launch file names exists.

`launch` is on no package registry, so the files are read here rather than run.
"""

import ast
import importlib
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
import yaml
from rclpy.parameter import Parameter

from cefito_core import Planner
from cefito_ros.planner.node import PlannerNode
from cefito_ros.recorder.node import RecorderNode
from cefito_ros.runtime.parameters import NodeSettings
from tests.ros.planner.rig import GOAL, START, Rig, image

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "launch"
LAUNCH_FILES = sorted(path.name for path in FOLDER.glob("*.launch.py"))
EXECUTABLES = dict(
    re.findall(r"install_executable\((\w+) ([\w.]+) lib/cefito\)", (ROOT / "CMakeLists.txt").read_text())
)


def calls(name, *functions):
    nodes = ast.walk(ast.parse((FOLDER / name).read_text()))
    return [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) in functions]


def keywords(call):
    return {keyword.arg: keyword.value for keyword in call.keywords}


def strings(node, suffixes=("",)):
    values = (child.value for child in ast.walk(node) if isinstance(child, ast.Constant))
    return [value for value in values if isinstance(value, str) and value.endswith(suffixes)]


def declared_arguments(name):
    return {call.args[0].value for call in calls(name, "DeclareLaunchArgument")}


def settings_of(executable):
    found = vars(importlib.import_module(EXECUTABLES[executable])).values()
    models = [kind for kind in found if isinstance(kind, type) and issubclass(kind, NodeSettings)]
    return max(models, key=lambda kind: len(kind.model_fields))


NODES = [
    pytest.param(keywords(call), id=f"{name}:{call.lineno}")
    for name in LAUNCH_FILES
    for call in calls(name, "Node", "LifecycleNode")
]


def test_the_folder_holds_only_what_is_checked_here():
    files = {path.name for path in FOLDER.iterdir() if path.is_file()}
    assert "planner.launch.py" in files
    assert all(name.endswith((".launch.py", ".yaml")) or name == "fastdds.xml" for name in files)


@pytest.mark.parametrize("executable", EXECUTABLES)
def test_each_executable_has_a_main(executable):
    assert callable(importlib.import_module(EXECUTABLES[executable]).main)


@pytest.mark.parametrize("name", LAUNCH_FILES)
def test_arguments_are_declared_and_files_exist(name):
    """What an included file declares stays in its scope, so each file declares all that it reads."""
    assert {call.args[0].value for call in calls(name, "LaunchConfiguration")} <= declared_arguments(name)
    for call in calls(name, "PathJoinSubstitution"):
        for file in strings(call, (".py", ".yaml", ".xml")):
            assert (FOLDER / file).is_file()
    for call in calls(name, "IncludeLaunchDescription"):
        passed = [key.value for node in ast.walk(call) if isinstance(node, ast.Dict) for key in node.keys]
        assert set(passed) <= set().union(*map(declared_arguments, strings(call, ".launch.py")))


@pytest.mark.parametrize("name", [name for name in LAUNCH_FILES if name != "large_frames.launch.py"])
def test_arguments_stay_in_their_file_and_the_dds_profile_comes_first(name):
    (group,) = calls(name, "GroupAction")
    assert not group.keywords
    declarations = calls(name, "DeclareLaunchArgument")
    assert declarations
    assert all(group.lineno < call.lineno < group.end_lineno for call in declarations)
    (description,) = calls(name, "LaunchDescription")
    assert ast.unparse(description.args[0]) == "[IncludeLaunchDescription(large_frames), scoped]"


@pytest.mark.parametrize("node", NODES)
def test_executables_and_parameters_exist(node):
    assert node["package"].value == "cefito"
    known = {"use_sim_time", *settings_of(node["executable"].value).model_fields}
    for entry in node["parameters"].elts if "parameters" in node else []:
        if isinstance(entry, ast.Dict):
            assert {key.value for key in entry.keys} <= known


@pytest.mark.parametrize("name", LAUNCH_FILES)
def test_no_default_overrides_the_parameter_file(name):
    """Beside a params_file, an argument is passed on only if it was given, and so has no default."""
    defaults = {
        call.args[0].value: keywords(call).get("default_value")
        for file in (name, "planner.launch.py")
        for call in calls(file, "DeclareLaunchArgument")
    }
    nodes = [keywords(call) for call in calls(name, "Node", "LifecycleNode")]
    for node in (node for node in nodes if "params_file" in strings(node.get("parameters", ast.List([])))):
        assert ast.unparse(node["parameters"]) == "[LaunchConfiguration('params_file'), *given]"
        tables = [
            each for each in ast.walk(ast.parse((FOLDER / name).read_text())) if isinstance(each, ast.Dict)
        ]
        passed = {key.value for key in max(tables, key=lambda table: len(table.keys)).keys}
        assert passed <= {"use_sim_time", *settings_of(node["executable"].value).model_fields}
        assert {defaults[argument].value for argument in passed} == {""}


def remapped(executable):
    nodes = [node.values[0] for node in NODES if node.values[0]["executable"].value == executable]
    return {pair.elts[0].value for node in nodes for pair in node.get("remappings", ast.List([])).elts}


@pytest.mark.parametrize(("executable", "kind"), [("planner", PlannerNode), ("recorder", RecorderNode)])
def test_the_running_node_uses_each_remapped_name(executable, kind, probe, namespace, toy_bundle, tmp_path):
    """The scene's are checked with its node, which is slow to start."""
    given = [Parameter("bundle", value=str(toy_bundle)), Parameter("dataset", value=str(tmp_path))]
    node = probe.also_spin(kind(namespace=namespace, parameter_overrides=given))
    heard = {subscription.topic_name for subscription in node.subscriptions}
    assert set() < {f"{namespace}/{name}" for name in remapped(executable)} <= heard


@pytest.mark.parametrize("name", sorted(path.name for path in FOLDER.glob("*.yaml")))
def test_parameter_files_hold_the_defaults_of_real_parameters(name):
    for node, section in yaml.safe_load((FOLDER / name).read_text()).items():
        defaults = dict(settings_of(node.rpartition("cefito_")[2])())
        assert section["ros__parameters"].items() <= defaults.items()


@pytest.mark.skipif(
    not shutil.which("ros2"), reason="`ros2 launch` is not installed; no package registry has it"
)
def test_ros2_launch_ends_in_a_plan(probe, namespace, toy_bundle):
    rig = Rig(probe)
    arguments = [f"bundle:={toy_bundle}", f"namespace:={namespace}", "image:=camera/image_raw"]
    command = ["ros2", "launch", "--noninteractive", "cefito", "planner.launch.py", *arguments]
    with subprocess.Popen(command) as launch:
        try:
            rig.stream(image(START), "camera/image_raw")
            assert rig.run().actions == Planner.load(toy_bundle).plan(START, GOAL).actions
        finally:
            launch.send_signal(signal.SIGINT)
    assert launch.returncode == 0
