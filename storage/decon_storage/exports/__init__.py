"""Results in the formats of other tools, written a block of genes at a time."""
