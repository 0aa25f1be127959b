"""The optimisation loop, checkpoints and processes."""
