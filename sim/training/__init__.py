"""Turning a dataset into a world."""
