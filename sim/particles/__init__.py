"""The small models: a picture is a background, the robot, and a fixed number of particles.

Each kind has its own encoder, decoder and step network. Places in a picture are in pixels, with pixel
centres at halves. NumPy code holds them as complex numbers. Only the networks need torch.
"""
