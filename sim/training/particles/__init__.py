"""Training the particle models."""
