"""Kernels that know no biology."""
