"""Sweep all the red pieces into the green circle."""
