"""The works that methods paragraphs cite."""

NPARS = (
    "Ho Y-Y, Cope LM, Parmigiani G (2014). Modular network construction using eQTL data: an "
    "analysis of computational costs and benefits. Frontiers in Genetics 5:40."
)
DEAL = (
    "Bøttcher SG, Dethlefsen C (2003). deal: a package for learning Bayesian networks. Journal of "
    "Statistical Software 8(20)."
)
IAL = (
    "Kim D-C, Wang J, Liu C, Gao J (2014). Inference of SNP-gene regulatory networks by "
    "integrating gene expressions and genetic perturbations. BioMed Research International "
    "2014:629697."
)
SML = (
    "Cai X, Bazerque JA, Giannakis GB (2013). Inference of gene regulatory networks with sparse "
    "structural equation models exploiting genetic perturbations. PLoS Computational Biology "
    "9:e1003068."
)
PERMUTATIONS = (
    "Churchill GA, Doerge RW (1994). Empirical threshold values for quantitative trait mapping. "
    "Genetics 138:963–971."
)
FIELLER = (
    "Fieller EC (1954). Some problems in interval estimation. Journal of the Royal Statistical "
    "Society B 16:175–185."
)
