"""Plan, work and aggregate, on Dask clusters and as Prefect flows."""
