"""Walk through all three rooms."""

ROBOT_TYPE = "walker"
