"""Where SNPs and genes lie, and what they are called."""
