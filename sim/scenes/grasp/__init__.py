"""Pick up the mug and set it on the plate."""
