"""The simulated scene with planner and executor: ros2 launch cefito scene.launch.py bundle:=PATH

`cefito demo --scene` prints the path of its bundle. This also takes the arguments of robot.launch.py.
"""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution, ThisLaunchFileDir
from launch_ros.actions import Node


def generate_launch_description() -> LaunchDescription:
    scoped = GroupAction(  # so that no default reaches the files that are included after this one
        [
            DeclareLaunchArgument("bundle", description="A bundle trained on the scene."),
            DeclareLaunchArgument("task", default_value="4", choices=["1", "2", "3", "4", "5"]),
            DeclareLaunchArgument("seed", default_value="1", description="Varies the arm, cube and skills."),
            DeclareLaunchArgument("show_motion", default_value="true", description="Render during skills."),
            DeclareLaunchArgument(
                "namespace", default_value="", description="For the nodes and their topics."
            ),
            DeclareLaunchArgument("image", default_value="image", description="The camera's raw topic."),
            DeclareLaunchArgument("goal_image", default_value="goal_image", description="The goal's topic."),
            IncludeLaunchDescription(
                PathJoinSubstitution([ThisLaunchFileDir(), "robot.launch.py"]),
                launch_arguments={"bundle": LaunchConfiguration("bundle")}.items(),
            ),
            Node(
                package="cefito",
                executable="scene",
                name="cefito_scene",
                namespace=LaunchConfiguration("namespace"),
                output="screen",
                parameters=[
                    {
                        "task": LaunchConfiguration("task"),
                        "seed": LaunchConfiguration("seed"),
                        "show_motion": LaunchConfiguration("show_motion"),
                    }
                ],
                remappings=[
                    ("image", LaunchConfiguration("image")),
                    ("goal_image", LaunchConfiguration("goal_image")),
                ],
            ),
        ]
    )
    large_frames = PathJoinSubstitution([ThisLaunchFileDir(), "large_frames.launch.py"])
    return LaunchDescription([IncludeLaunchDescription(large_frames), scoped])
