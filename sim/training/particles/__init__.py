"""Training the particle model."""
