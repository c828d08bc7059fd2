"""Speed measurements. Each module has a `run` that yields rows, and can be run alone."""
