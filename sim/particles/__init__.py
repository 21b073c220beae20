"""The small model: a latent of oriented particles, for a fixed camera over a plain background."""
