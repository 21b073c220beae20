"""What the reports on a world and on policies share."""
