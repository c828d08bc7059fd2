"""Conditions analysed together."""
