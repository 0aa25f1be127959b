"""Look, plan, act, check: the policy, with no ROS and no clock of its own."""
