"""Crosses of two parents: their recognition, their maps and their genotype probabilities."""
