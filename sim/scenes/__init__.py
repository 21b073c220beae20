"""Physics simulators that make play data and serve as ground truth."""
