"""A study, with the side inputs that an analysis was given: read and checked before any work."""

from dataclasses import dataclass

import pandas as pd

from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.errors import InputError, suggestion
from causeqtl.cohort.settings import Judging, Preparation
from causeqtl.data import positions
from causeqtl.data.covariates import as_categories, has_cheap_categories, may_be_codes
from causeqtl.data.relatedness import KinshipSource, Relatedness
from causeqtl.formats.lists import chosen, read_gene_weights
from causeqtl.formats.samples.relatives import read_families, read_kinship
from causeqtl.formats.sources import Provenance
from causeqtl.study import Study, require_study


@dataclass(frozen=True)
class Selection:
    """A selection is what the user asked for: rows of genes and SNPs, covariates and relatives."""

    study: Study
    settings: Preparation
    genes: Indices
    snps: Indices
    covariates: pd.DataFrame  # floats, or text for categories
    undecided: tuple[str, ...]  # those of whole numbers, which the data may show to be categories
    relatedness: Relatedness
    gene_weights: Floats  # for each gene of the study's annotation
    provenance: Provenance


def select(study: Study, settings: Preparation) -> Selection:
    read = Provenance(dict(require_study(study).inputs), list(study.notes))
    if study.loci.coding.by_founder and not settings.takes_founders:
        raise InputError(
            "This analysis needs SNPs, and the genotypes are founder haplotypes. Use cq.mediate "
            "(causeqtl mediate), which takes the founders as one locus; or give SNP genotypes, as "
            "qtl2's genoprob_to_snpprob makes them. Founder columns must not be passed as SNPs."
        )
    if settings.cis_window is not None:
        positions.require_shared_unit(study.markers, study.genes)
    genes = chosen("genes", settings.genes, study.gene_ids)
    snps = chosen("SNPs", settings.snps, study.snps)
    if settings.genes is not None:
        read.add_names("chosen genes", study.gene_ids[genes])
    if settings.snps is not None:
        read.add_names("chosen SNPs", study.snps[snps])

    families = kinship = None
    if settings.families is not None:
        columns = dict(study.phenotypes.items()) | dict(study.covariates.items())
        families = read_families(settings.families, study.samples, columns, read)
    word = settings.kinship if isinstance(settings.kinship, bool | str) else None
    source = KinshipSource.IF_STRUCTURED
    if word in (True, "genotypes"):
        source, read.inputs["kinship"] = (
            KinshipSource.GENOTYPES,
            {"name": "computed from the genotypes"},
        )
    elif word in (False, "none"):
        source, read.inputs["kinship"] = KinshipSource.NONE, {"name": "none"}
    elif settings.kinship is not None and not isinstance(settings.kinship, bool):
        source, kinship = (
            KinshipSource.GIVEN,
            read_kinship(settings.kinship, study.samples, study.genotyped, read),
        )
    relatedness = Relatedness(families, kinship, source)
    covariates, undecided = _covariates(study, settings)
    given = settings.gene_weights if isinstance(settings, Judging) else None
    weights = read_gene_weights(given, study.annotation, read)
    return Selection(
        study, settings, genes, snps, covariates, undecided, relatedness, weights, read
    )


def _covariates(study: Study, settings: Preparation) -> tuple[pd.DataFrame, tuple[str, ...]]:
    numeric = list(settings.numeric_covariates or [])
    for name in set(numeric) - {"all", *study.covariates.select_dtypes(float)}:
        raise InputError(
            f"numeric_covariates names {name!r}, which is no covariate that holds numbers."
            f"{suggestion(name, study.covariates.columns.drop(name, errors='ignore'))}"
        )
    coded = {
        name: column
        for name, column in study.covariates.items()
        if may_be_codes(column) and not {name, "all"}.intersection(numeric)
    }
    cheap = {name: as_categories(own) for name, own in coded.items() if has_cheap_categories(own)}
    return study.covariates.assign(**cheap), tuple(name for name in coded if name not in cheap)
