"""For scenes in which round pushers move things about a tray, in pymunk."""
