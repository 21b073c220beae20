"""The window, input devices, the teleoperation loop and the `worldsim` command."""
