"""From gates and reads to a problem: purity, shares, noise and the quality check."""
