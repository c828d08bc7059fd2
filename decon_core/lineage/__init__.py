"""Trees of cells, the worm's own, and sums over their groups."""
