"""Push the T-shaped block onto the T-shaped target."""
