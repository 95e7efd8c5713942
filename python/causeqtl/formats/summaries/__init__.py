"""Read the summary statistics of a GWAS, a part of the file at a time."""
