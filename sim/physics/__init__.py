"""What scenes are built from. The scenes themselves are in `worldsim.sim.scenes`."""
