"""Read and check the inputs of a study, from files or data frames.

`sources` locates an input, `readers` chooses the reader for its format, and `inputs` brings all of
them together. Tables become a `Grid`, and genotypes become `Loci`.
"""
