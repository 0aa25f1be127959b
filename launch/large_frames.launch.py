"""Gives the nodes that start after it a Fast DDS profile for large frames, unless one is set already.

The other launch files include it. Include it before your camera driver too.
"""

from launch import LaunchDescription
from launch.actions import SetEnvironmentVariable
from launch.substitutions import EnvironmentVariable, PathJoinSubstitution, ThisLaunchFileDir


def generate_launch_description() -> LaunchDescription:
    # Jazzy's Fast DDS knows only the first name, which later ones deprecate.
    old, new = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
    ours = PathJoinSubstitution([ThisLaunchFileDir(), "fastdds.xml"])
    return LaunchDescription(
        [
            SetEnvironmentVariable(
                name, EnvironmentVariable(name, default_value=EnvironmentVariable(other, default_value=ours))
            )
            for name, other in ((old, new), (new, old))
        ]
    )
