"""Training the model of beads."""
