"""Imported first by the worker processes that a run starts for itself, and by no other."""

import atexit
import gc

# Imports make many objects and little garbage, and searching them slows the start and the exit.
gc.set_threshold(100_000)
atexit.register(gc.freeze)
