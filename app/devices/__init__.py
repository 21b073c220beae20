"""Input devices. Each turns what a person does into a change of the commanded action."""
