"""LeRobot v2 and v3 datasets, read from their files: LeRobot itself is not needed."""
