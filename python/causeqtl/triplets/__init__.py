"""What nPARS scores and shuffles: triplets of a SNP, a gene and a trait."""
