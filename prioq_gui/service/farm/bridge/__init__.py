"""The process that talks to Dask for the queue."""
