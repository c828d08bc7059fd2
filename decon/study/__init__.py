"""The study's tables, claims and figures."""
