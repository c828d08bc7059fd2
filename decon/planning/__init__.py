"""Before any cell is sorted: designs, and simulated experiments."""
