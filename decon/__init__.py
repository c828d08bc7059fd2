"""Per-cell expression from sorted fractions."""
