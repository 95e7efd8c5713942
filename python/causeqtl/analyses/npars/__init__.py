"""nPARS: score every SNP-gene-phenotype triplet, select the best, reassemble them."""
