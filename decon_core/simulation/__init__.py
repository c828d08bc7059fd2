"""Simulated expression patterns, and the faults of a real sort."""
