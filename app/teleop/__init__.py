"""Driving a world and recording it: everything behind the window's first page, without Qt."""
