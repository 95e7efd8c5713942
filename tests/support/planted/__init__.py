"""These studies have a known gene behind a locus, among real genotypes and co-expression."""
