"""Loci, traits, relatedness, positions, and what was dropped. Nothing here reads a file."""
