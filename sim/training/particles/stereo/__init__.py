"""Training the model of one object in three dimensions."""
