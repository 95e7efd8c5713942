"""The settings of the preparation, which every analysis of a study takes."""

from dataclasses import KW_ONLY
from typing import Annotated, ClassVar, Literal

from causeqtl.base import checks
from causeqtl.base.settings import About, FilePath, Names, settings
from causeqtl.formats.sources import TableLike

Transform = Annotated[
    Literal["rank_normal", "none"],
    About(
        "Of genes and traits: rank_normal replaces values by the normal quantiles of their ranks; "
        "none leaves them.",
        published="none",
    ),
]
Phenotypes = Annotated[
    Names | None,
    About(
        "A column of the phenotypes, or a gene. Optional if there is only one column. Several "
        "share their scans, and each gets a result of its own."
    ),
]
Phenotype = Annotated[
    str | None,
    About("A column of the phenotypes, or a gene. Optional if there is only one column."),
]
AsPublished = Annotated[bool, About("Use the paper's choices for every setting not given.")]


@settings
class Preparation:
    """Every analysis of a study takes these settings. The class variables say what it can use."""

    takes_dosages: ClassVar[bool] = True  # else the analysis needs hard calls
    takes_founders: ClassVar[bool] = False  # the dosages of several founders at each locus
    takes_weights: ClassVar[bool] = False  # for the means of replicates
    takes_layers: ClassVar[bool] = False  # several at once, each on its own samples
    needs_expression: ClassVar[bool] = True
    maps_traits: ClassVar[bool] = False  # so it also scans between the markers of a cross

    _: KW_ONLY
    layer: Annotated[
        str | None,
        About("Use only this layer of the expression. Only mediate takes several at once."),
    ] = None
    genes: Annotated[
        Names | FilePath | None,
        About(
            "Use only these genes: their IDs, or a file with one a line.",
            recorded=False,
            option="select-genes",
        ),
    ] = None
    snps: Annotated[
        Names | FilePath | None,
        About(
            "Use only these SNPs: their IDs, or a file with one a line.",
            recorded=False,
            option="select-snps",
        ),
    ] = None
    families: Annotated[
        TableLike | None,
        About(
            "Each sample's family, to adjust for and to shuffle within: a column of the covariates "
            "or phenotypes, a table, or a PLINK fam file.",
            recorded=False,
        ),
    ] = None
    kinship: Annotated[
        TableLike | bool | None,
        About(
            "For a mixed model: a matrix of samples by samples, genotypes to compute one, or none. "
            "By default one is computed if the genotypes show ancestry or relatives.",
            published=False,
            recorded=False,
        ),
    ] = None
    transform: Transform = "rank_normal"
    max_missing: Annotated[
        float,
        About(
            "Drop SNPs and genes that are missing in a larger share of samples. The markers of a "
            "cross are filled in instead, except for triplets.",
            0,
            1,
        ),
    ] = 0.3
    min_maf: Annotated[
        float, About("Drop SNPs with a rarer minor allele.", 0, 0.5, published=0.1)
    ] = 0.05
    min_imputation_r2: Annotated[
        float,
        About(
            "Drop SNPs whose imputation quality is lower: R2, DR2 or INFO in a VCF or pvar.", 0, 1
        ),
    ] = 0.0
    cis_window: Annotated[
        float | None, About("Pair each gene only with SNPs this near it, in base pairs (or cM).", 0)
    ] = None
    numeric_covariates: Annotated[
        Names | None,
        About(
            "Covariates to fit as one slope, or all. By default, one with few, repeated whole "
            "numbers is taken for categories if they explain more than a slope, or cost little.",
            published="all",
        ),
    ] = None
    adjust_for_sex: Annotated[
        bool,
        About("Make sex a covariate, from the files or from the X chromosome.", published=False),
    ] = True
    drop_duplicates: Annotated[
        bool,
        About("Find the samples that have the same genotypes, and average them.", published=False),
    ] = True
    check_mix_ups: Annotated[
        bool,
        About(
            "By the local eQTLs, drop samples whose expression does not match their genotypes, and "
            "refuse a study in which another pairing fits far better.",
            published=False,
        ),
    ] = True
    scale_counts: Annotated[
        bool,
        About("Divide raw counts by each sample's size factor.", published=False),
    ] = True
    check_genes: Annotated[
        bool,
        About(
            "Drop genes that copy the trait or have one value in nearly all samples, and spread "
            "the ties of the others.",
            published=False,
        ),
    ] = True

    def __post_init__(self) -> None:
        if self.numeric_covariates is not None:
            self.numeric_covariates = checks.names(self.numeric_covariates)


@settings
class TraitPreparation(Preparation):
    """These further settings serve the analyses that test a trait against shuffles."""

    _: KW_ONLY
    stratify: Annotated[
        bool,
        About(
            "Shuffle within the categories of the covariates, and within ancestry groups.",
            published=False,
        ),
    ] = True
    check_missing_calls: Annotated[
        bool,
        About(
            "Where calls of one genotype fail more at one end of the trait, fill them in the way "
            "that most weakens the SNP's association.",
            published=False,
        ),
    ] = True


@settings
class LocusTerms:
    """These settings add terms to a locus's dosage, in the scan of a trait."""

    _: KW_ONLY
    interactions: Annotated[
        Names | None,
        About("Covariates, such as sex or diet, with which a locus's effect may differ."),
    ] = None
    dominance: Annotated[
        bool, About("Let heterozygotes differ from the mean of the two homozygotes.")
    ] = False


@settings
class Judging:
    """These settings serve the analyses that say which gene is behind a locus."""

    _: KW_ONLY
    gene_weights: Annotated[
        TableLike | None,
        About(
            "Prior weights of genes, such as 5 for one with a protein-changing variant: a table of "
            "IDs or symbols, and numbers. A gene that it does not list has 1.",
            recorded=False,
        ),
    ] = None


@settings
class TraitMapping(LocusTerms, Judging, TraitPreparation):
    """A study is prepared with these settings wherever its traits' loci are found and judged."""

    takes_founders: ClassVar[bool] = True
    takes_weights: ClassVar[bool] = True
    takes_layers: ClassVar[bool] = True
    needs_expression: ClassVar[bool] = False
    maps_traits: ClassVar[bool] = True
