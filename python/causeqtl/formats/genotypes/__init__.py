"""Read genotypes from PLINK files, VCF and tables as allele dosages, or as founder dosages."""
