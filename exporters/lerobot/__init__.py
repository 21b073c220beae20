"""The parts that LeRobot's two writers share."""
