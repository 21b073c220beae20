"""Training the grid model."""
