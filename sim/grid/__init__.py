"""The full model: each camera's picture is a grid of latent vectors.

Channels come last everywhere. Pictures are (..., height, width, 3) from -1 to 1, on a canvas that fits
every camera. Latents are (..., camera, row, column, channel), with a mean square of 1 at each position.
States and actions are normalised. Only `design` can be imported without torch.
"""
