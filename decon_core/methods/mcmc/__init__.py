"""The `mcmc` method: a gene's target distribution, sweeps, moments and chains."""
