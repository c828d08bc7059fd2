"""The steps of `decon run`."""
