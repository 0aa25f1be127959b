"""The commands that need ROS or the simulator."""
