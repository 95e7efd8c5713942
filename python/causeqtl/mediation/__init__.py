"""Which gene carries a locus's effect on a trait; docs/mediation.md has the mathematics."""
