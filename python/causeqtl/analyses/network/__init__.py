"""SNP-gene regulatory networks: each gene is a linear function of other genes and its eQTLs."""
