"""The pose-conditioned DiT family, after WorldCam (arXiv 2603.16871)."""
