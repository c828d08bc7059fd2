"""Imported first by the worker processes that a run starts for itself, and by no other."""

import atexit
import gc

atexit.register(gc.freeze)  # a last search for garbage would only delay the run's end
