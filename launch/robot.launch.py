"""Planner and executor: ros2 launch cefito robot.launch.py bundle:=PATH image:=/camera/image_raw

It also takes every argument of planner.launch.py; one params_file serves both nodes.
"""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution, ThisLaunchFileDir
from launch_ros.actions import Node


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("bundle", description="The folder that `cefito train` wrote."),
            DeclareLaunchArgument("dry_run", default_value="false", description="Plan, but run no skill."),
            DeclareLaunchArgument(
                "confirm_steps", default_value="false", description="Ask before each skill."
            ),
            IncludeLaunchDescription(
                PathJoinSubstitution([ThisLaunchFileDir(), "planner.launch.py"]),
                launch_arguments={"bundle": LaunchConfiguration("bundle")}.items(),
            ),
            Node(
                package="cefito",
                executable="executor",
                name="cefito_executor",
                namespace=LaunchConfiguration("namespace"),
                output="screen",
                parameters=[
                    LaunchConfiguration("params_file"),
                    {
                        "dry_run": LaunchConfiguration("dry_run"),
                        "confirm_steps": LaunchConfiguration("confirm_steps"),
                        "use_sim_time": LaunchConfiguration("use_sim_time"),
                    },
                ],
            ),
        ]
    )
