"""Threads, progress, Dask and checkpoints. Nothing here can change a result."""
