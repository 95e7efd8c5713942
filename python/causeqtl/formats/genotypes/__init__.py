"""Genotypes from PLINK files, VCF and tables, all as counts of one allele."""
