"""`dry_run: true` in `params_file` must not lose to a default of the launch file."""

import shutil
import signal
import subprocess

import pytest
from rcl_interfaces.srv import GetParameters

from tests.ros.test_launch_files import FOLDER, calls, keywords

SWITCHES = ["dry_run", "confirm_steps"]


def test_the_switches_have_no_launch_default():
    declared = {
        call.args[0].value: keywords(call) for call in calls("robot.launch.py", "DeclareLaunchArgument")
    }
    assert [declared[name]["default_value"].value for name in SWITCHES] == ["", ""]


@pytest.mark.skipif(not shutil.which("ros2"), reason="`ros2 launch` is not installed")
def test_params_file_holds_unless_an_argument_is_given(probe, namespace, toy_bundle, tmp_path):
    file = tmp_path / "robot.yaml"
    file.write_text("/**/cefito_executor: {ros__parameters: {dry_run: true, confirm_steps: false}}")
    given = {"bundle": toy_bundle, "namespace": namespace, "params_file": file, "confirm_steps": "true"}
    command = ["ros2", "launch", "--noninteractive", FOLDER / "robot.launch.py"]
    with subprocess.Popen([*command, *(f"{name}:={value}" for name, value in given.items())]) as launch:

        def switches():
            request = GetParameters.Request(names=SWITCHES)
            return probe.call(GetParameters, "cefito_executor/get_parameters", request).values

        try:
            assert [value.bool_value for value in probe.until(switches)] == [True, True]
        finally:
            launch.send_signal(signal.SIGINT)
