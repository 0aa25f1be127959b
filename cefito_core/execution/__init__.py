"""Look, plan, act, check: the policy that drives a robot, with no ROS and no clock of its own.

Read `policy.py` first. It reaches the world through `robot.py`, and starts skills only through `gate.py`.
"""
