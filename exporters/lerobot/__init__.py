"""LeRobot's formats: v3.0, and v2.1 for openpi."""
