"""Prefect flows, their server, and watching for new input."""
