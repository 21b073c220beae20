"""The small model: a picture is a background, the robot's effectors, and oriented particles.

A pose is (x, y, angle), in pixels and radians, with pixel centres at halves. Numpy code holds points
as complex numbers. Only `dynamics`, `fields`, `scorer` and `textures` need torch.
"""
