"""The recorder: ros2 launch cefito recorder.launch.py dataset:=FOLDER image:=/camera/image_raw"""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution, ThisLaunchFileDir
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue


def generate_launch_description() -> LaunchDescription:
    scoped = GroupAction(  # so that no default reaches the files that are included after this one
        [
            DeclareLaunchArgument("dataset", description="The dataset's folder; an existing one grows."),
            DeclareLaunchArgument("task", default_value="", description="The task that you demonstrate."),
            DeclareLaunchArgument("step", default_value="step", description="The topic of step names."),
            DeclareLaunchArgument("image", default_value="image", description="The camera's raw topic."),
            DeclareLaunchArgument(
                "cameras", default_value="['']", description="Several: [left=TOPIC,right=TOPIC]."
            ),
            DeclareLaunchArgument("image_transport", default_value="raw", choices=["raw", "compressed"]),
            DeclareLaunchArgument(
                "image_reliability", default_value="best_effort", choices=["best_effort", "reliable"]
            ),
            DeclareLaunchArgument("namespace", default_value="", description="For the node and its topics."),
            Node(
                package="cefito",
                executable="recorder",
                name="cefito_recorder",
                namespace=LaunchConfiguration("namespace"),
                output="screen",
                parameters=[
                    {
                        "dataset": ParameterValue(LaunchConfiguration("dataset"), value_type=str),
                        "task": ParameterValue(LaunchConfiguration("task"), value_type=str),
                        "cameras": LaunchConfiguration("cameras"),
                        "image_transport": LaunchConfiguration("image_transport"),
                        "image_reliability": LaunchConfiguration("image_reliability"),
                    }
                ],
                remappings=[("image", LaunchConfiguration("image")), ("step", LaunchConfiguration("step"))],
            ),
        ]
    )
    large_frames = PathJoinSubstitution([ThisLaunchFileDir(), "large_frames.launch.py"])
    return LaunchDescription([IncludeLaunchDescription(large_frames), scoped])
