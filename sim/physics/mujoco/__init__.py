"""For scenes in MuJoCo, which is an optional extra."""
