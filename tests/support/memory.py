import tracemalloc


def peak_bytes(work):
    """What `work` returns, and the most that Python and NumPy held for it at once."""
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
