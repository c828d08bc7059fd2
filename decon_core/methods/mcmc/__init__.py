"""The parts of the `mcmc` method: a gene's target law, its sweeps, its tallies and its chains."""
