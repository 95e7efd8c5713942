"""Relatives and replicates are not independent, and these models allow for that."""
