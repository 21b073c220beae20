"""Judging a world against recorded episodes, through the `World` interface alone."""
