"""The planner: ros2 launch cefito planner.launch.py bundle:=PATH image:=/camera/image_raw

An argument that you give wins over params_file; one that you leave out never does.
"""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription, OpaqueFunction
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution, ThisLaunchFileDir
from launch_ros.actions import LifecycleNode
from launch_ros.parameter_descriptions import ParameterValue


def planner(context: LaunchContext) -> list[LifecycleNode]:
    arguments = {
        "bundle": ParameterValue(LaunchConfiguration("bundle"), value_type=str),
        "cameras": LaunchConfiguration("cameras"),
        "image_transport": LaunchConfiguration("image_transport"),
        "image_reliability": LaunchConfiguration("image_reliability"),
        "device": LaunchConfiguration("device"),
        "steps": LaunchConfiguration("steps"),
        "autostart": LaunchConfiguration("autostart"),
        "use_sim_time": LaunchConfiguration("use_sim_time"),
    }
    given = [{name: value} for name, value in arguments.items() if context.launch_configurations[name]]
    node = LifecycleNode(
        package="cefito",
        executable="planner",
        name="cefito_planner",
        namespace=LaunchConfiguration("namespace"),
        output="screen",
        parameters=[LaunchConfiguration("params_file"), *given],
        remappings=[
            ("image", LaunchConfiguration("image")),
            ("goal_image", LaunchConfiguration("goal_image")),
        ],
    )
    return [node]


def generate_launch_description() -> LaunchDescription:
    scoped = GroupAction(  # so that no default reaches the files that are included after this one
        [
            DeclareLaunchArgument(
                "bundle", default_value="", description="The folder that `cefito train` wrote."
            ),
            DeclareLaunchArgument("image", default_value="image", description="The camera's raw topic."),
            DeclareLaunchArgument(
                "cameras", default_value="", description="Several: [left=TOPIC,right=TOPIC]."
            ),
            DeclareLaunchArgument("goal_image", default_value="goal_image", description="The goal's topic."),
            DeclareLaunchArgument("image_transport", default_value="", choices=["", "raw", "compressed"]),
            DeclareLaunchArgument(
                "image_reliability", default_value="", choices=["", "best_effort", "reliable"]
            ),
            DeclareLaunchArgument("device", default_value="", choices=["", "auto", "cuda", "cpu"]),
            DeclareLaunchArgument("steps", default_value="", description="Exact plan length; 0: any."),
            DeclareLaunchArgument(
                "autostart", default_value="", description="false waits for a lifecycle manager."
            ),
            DeclareLaunchArgument("use_sim_time", default_value="", description="true follows /clock."),
            DeclareLaunchArgument("namespace", default_value="", description="For the node and its topics."),
            DeclareLaunchArgument(
                "params_file",
                default_value=PathJoinSubstitution([ThisLaunchFileDir(), "planner.yaml"]),
                description="Any of the planner's parameters.",
            ),
            OpaqueFunction(function=planner),
        ]
    )
    large_frames = PathJoinSubstitution([ThisLaunchFileDir(), "large_frames.launch.py"])
    return LaunchDescription([IncludeLaunchDescription(large_frames), scoped])
