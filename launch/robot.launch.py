"""Planner and executor: ros2 launch cefito robot.launch.py bundle:=PATH image:=/camera/image_raw

It also takes every argument of planner.launch.py; one params_file serves both nodes.
"""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription, OpaqueFunction
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution, ThisLaunchFileDir
from launch_ros.actions import Node


def executor(context: LaunchContext) -> list[Node]:
    switches = {
        "dry_run": LaunchConfiguration("dry_run"),
        "confirm_steps": LaunchConfiguration("confirm_steps"),
        "use_sim_time": LaunchConfiguration("use_sim_time"),
    }
    # A switch that was not given must leave params_file alone.
    given = [{name: value} for name, value in switches.items() if value.perform(context)]
    node = Node(
        package="cefito",
        executable="executor",
        name="cefito_executor",
        namespace=LaunchConfiguration("namespace"),
        output="screen",
        parameters=[
            LaunchConfiguration("params_file"),
            *given,
        ],
        sigterm_timeout="60",  # the executor ends by itself once the robot's skill has stopped
    )
    return [node]


def generate_launch_description() -> LaunchDescription:
    scoped = GroupAction(  # so that no default reaches the files that are included after this one
        [
            DeclareLaunchArgument("bundle", description="The folder that `cefito train` wrote."),
            DeclareLaunchArgument(
                "dry_run", default_value="", description="Plan, but run no skill. Empty: as in params_file."
            ),
            DeclareLaunchArgument(
                "confirm_steps",
                default_value="",
                description="Ask before each skill. Empty: as in params_file.",
            ),
            DeclareLaunchArgument("use_sim_time", default_value="", description="true follows /clock."),
            DeclareLaunchArgument(
                "namespace", default_value="", description="For the nodes and their topics."
            ),
            DeclareLaunchArgument(
                "params_file",
                default_value=PathJoinSubstitution([ThisLaunchFileDir(), "planner.yaml"]),
                description="Any of the planner's and the executor's parameters.",
            ),
            IncludeLaunchDescription(
                PathJoinSubstitution([ThisLaunchFileDir(), "planner.launch.py"]),
                launch_arguments={"bundle": LaunchConfiguration("bundle")}.items(),
            ),
            OpaqueFunction(function=executor),
        ]
    )
    large_frames = PathJoinSubstitution([ThisLaunchFileDir(), "large_frames.launch.py"])
    return LaunchDescription([IncludeLaunchDescription(large_frames), scoped])
