"""The Qt widgets. They draw a session and forward input to it."""
