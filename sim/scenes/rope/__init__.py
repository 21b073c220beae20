"""Loop the rope between the pegs, along the green line."""
