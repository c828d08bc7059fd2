"""Conditions analysed together."""

VERSION = 1  # raise it when the answers change, so that stored ones are not reused
