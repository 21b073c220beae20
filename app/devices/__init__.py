"""Input devices: those that the window feeds, those in `hotplug` that it finds, and `leaders`."""
