"""Which gene carries a locus's effect on a trait. docs/mediation.md gives the mathematics."""
