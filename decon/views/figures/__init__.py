"""Matplotlib figures, fit for print and safe for colour-blind readers."""
