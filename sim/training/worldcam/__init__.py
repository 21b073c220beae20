"""Training a pose-conditioned DiT from a dataset with poses."""
