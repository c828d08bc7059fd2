"""The output folder: problems, estimates, checkpoints and runs."""
