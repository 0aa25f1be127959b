"""ROS 2 nodes around `cefito_core`. Importing this package does not import ROS."""
