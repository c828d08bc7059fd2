"""The Python functions, one module for each command."""
