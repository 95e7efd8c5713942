"""Read the annotation of SNPs and genes: their chromosomes, positions and symbols."""
