"""The steps of `decon mixtures`."""
