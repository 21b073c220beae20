"""World folders, and the world that plays one."""
