"""Read a study's sequence variants, and the consequences that other programs found for them.

`opening` brings the parts together. A reader (`vcf`, `tables` or `sqlite`) turns a file's records
into `alleles`, with the calls of the `strains` that the study descends from. A file without an
index is `stored`. `checks` compares each file with the study, and `stretches` serves the result.
"""
