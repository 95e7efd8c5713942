"""Hotspots: every gene's eQTLs, the loci with many distant targets, and their drivers."""
