"""Training the model of rigid objects."""
