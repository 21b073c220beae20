"""Input devices. To add one, implement `device.Device` and `device.Finder`, and list the finder here."""

FINDERS = ("worldsim.app.devices.gamepad:Gamepads", "worldsim.app.devices.spacemouse:SpaceMice")
LEADERS = "worldsim.app.devices.leaders"  # a module that is a `device.Leaders`
