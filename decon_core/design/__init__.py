"""Choosing the fractions to sort."""
