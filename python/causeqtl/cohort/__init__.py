"""The samples, SNPs and genes that one analysis uses: chosen, checked and prepared."""
