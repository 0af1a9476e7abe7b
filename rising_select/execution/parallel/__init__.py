"""Pools of threads, processes or Dask workers."""
