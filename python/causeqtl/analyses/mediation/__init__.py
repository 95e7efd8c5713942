"""Mediation: a trait's loci, and the gene that carries each one's effect."""
