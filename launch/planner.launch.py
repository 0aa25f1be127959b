"""The planner: ros2 launch cefito planner.launch.py bundle:=PATH image:=/camera/image_raw"""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, SetEnvironmentVariable
from launch.substitutions import (
    EnvironmentVariable,
    LaunchConfiguration,
    PathJoinSubstitution,
    ThisLaunchFileDir,
)
from launch_ros.actions import LifecycleNode
from launch_ros.parameter_descriptions import ParameterValue


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("bundle", description="The folder that `cefito train` wrote."),
            DeclareLaunchArgument("image", default_value="image", description="The camera's raw topic."),
            DeclareLaunchArgument("goal_image", default_value="goal_image", description="The goal's topic."),
            DeclareLaunchArgument("image_transport", default_value="raw", choices=["raw", "compressed"]),
            DeclareLaunchArgument(
                "image_reliability", default_value="best_effort", choices=["best_effort", "reliable"]
            ),
            DeclareLaunchArgument("device", default_value="auto", choices=["auto", "cuda", "cpu"]),
            DeclareLaunchArgument("steps", default_value="0", description="Exact plan length; 0: any."),
            DeclareLaunchArgument(
                "autostart", default_value="true", description="false waits for a lifecycle manager."
            ),
            DeclareLaunchArgument("use_sim_time", default_value="false", description="Follow /clock."),
            DeclareLaunchArgument("namespace", default_value="", description="For the node and its topics."),
            DeclareLaunchArgument(
                "params_file",
                default_value=PathJoinSubstitution([ThisLaunchFileDir(), "planner.yaml"]),
                description="The planner's other parameters.",
            ),
            SetEnvironmentVariable(
                "FASTRTPS_DEFAULT_PROFILES_FILE",
                EnvironmentVariable(
                    "FASTRTPS_DEFAULT_PROFILES_FILE",
                    default_value=PathJoinSubstitution([ThisLaunchFileDir(), "fastdds.xml"]),
                ),
            ),
            LifecycleNode(
                package="cefito",
                executable="planner",
                name="cefito_planner",
                namespace=LaunchConfiguration("namespace"),
                output="screen",
                parameters=[
                    LaunchConfiguration("params_file"),
                    {
                        "bundle": ParameterValue(LaunchConfiguration("bundle"), value_type=str),
                        "image_transport": LaunchConfiguration("image_transport"),
                        "image_reliability": LaunchConfiguration("image_reliability"),
                        "device": LaunchConfiguration("device"),
                        "steps": LaunchConfiguration("steps"),
                        "autostart": LaunchConfiguration("autostart"),
                        "use_sim_time": LaunchConfiguration("use_sim_time"),
                    },
                ],
                remappings=[
                    ("image", LaunchConfiguration("image")),
                    ("goal_image", LaunchConfiguration("goal_image")),
                ],
            ),
        ]
    )
