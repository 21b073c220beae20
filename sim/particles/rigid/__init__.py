"""Rigid objects of one shape, in a plane. A pose is (x, y, angle), in pixels and radians."""
