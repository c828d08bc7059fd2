"""The simulation study: planned, worked on Dask, then gathered into tables."""
