"""Conditions analysed together."""

VERSION = 2  # raise it when the answers change, so that stored ones are not reused
