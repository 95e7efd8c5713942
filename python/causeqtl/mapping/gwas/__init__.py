"""The loci of a trait that is given as the summary statistics of a GWAS."""
