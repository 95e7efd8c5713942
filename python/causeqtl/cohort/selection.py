"""A study, with the side inputs that an analysis was given: read and checked before any work."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causeqtl.base import checks
from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.errors import InputError, examples, suggestion
from causeqtl.cohort.settings import Judging, LocusTerms, Preparation
from causeqtl.data import positions
from causeqtl.data.covariates import (
    SEX_COLUMN,
    as_categories,
    has_cheap_categories,
    may_be_codes,
    merge_spellings,
)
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
    interactions: tuple[str, ...]  # those that change a locus's effect
    relatedness: Relatedness
    gene_weights: Floats  # for each gene of the study's annotation
    provenance: Provenance

    def only(self, layer: str) -> "Selection":
        """Keeps one of the study's layers, and the chosen genes that it has."""
        if (study := self.study.only(layer)) is self.study:
            return self
        genes = np.flatnonzero(study.gene_ids.isin(self.study.gene_ids[self.genes]))
        weights = self.gene_weights[self.study.annotation.index.get_indexer(study.annotation.index)]
        return replace(self, study=study, genes=genes, gene_weights=weights)


def select(study: Study, settings: Preparation) -> Selection:
    read = Provenance(dict(require_study(study).inputs), list(study.notes))
    if settings.layer is not None:
        study = study.only(settings.layer)
    elif len(study.layer_names) > 1 and not settings.takes_layers:
        raise InputError(
            f"The study has the layers {examples(study.layers, 20)}, and this analysis takes one. "
            "Choose it with layer= (--layer)."
        )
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
        families = read_families(settings.families, study.roster, columns, read)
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
            read_kinship(settings.kinship, study.roster, study.genotyped, read),
        )
    relatedness = Relatedness(families, kinship, source)
    interacting = _interacting(study, settings)
    covariates, undecided = _covariates(study.covariates.assign(**interacting), settings)
    given = settings.gene_weights if isinstance(settings, Judging) else None
    weights = read_gene_weights(given, study.annotation, read)
    return Selection(
        study,
        settings,
        genes,
        snps,
        covariates,
        undecided,
        tuple(interacting),
        relatedness,
        weights,
        read,
    )


def _interacting(study: Study, settings: Preparation) -> dict[str, pd.Series]:
    """Finds each interacting covariate: among the covariates, the phenotypes or the stated sex."""
    if not isinstance(settings, LocusTerms):
        return {}
    if settings.dominance and study.loci.coding.by_founder:
        raise InputError(
            "dominance needs SNPs or a cross of two parents: the founders' dosages do not say "
            "which two founders a sample has."
        )
    if settings.interactions is None:
        return {}
    columns, found = (
        dict(study.phenotypes.items())
        | dict(study.stated_sex.items())
        | dict(study.covariates.items()),
        {},
    )
    for given in checks.names(settings.interactions):
        is_sex = SEX_COLUMN.fullmatch(given)
        names = [*filter(SEX_COLUMN.fullmatch, study.covariates), "sex"] if is_sex else [given]
        if (name := next((name for name in names if name in columns), None)) is None:
            raise InputError(
                f"interactions names {given!r}, which is no column of the covariates or "
                f"phenotypes.{suggestion(given, columns)}"
            )
        found[name] = columns[name]
        if name not in study.covariates and found[name].dtype != float:
            found[name] = merge_spellings(found[name])[0]
    return found


def _covariates(
    covariates: pd.DataFrame, settings: Preparation
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    numeric = list(settings.numeric_covariates or [])
    for name in set(numeric) - {"all", *covariates.select_dtypes(float)}:
        raise InputError(
            f"numeric_covariates names {name!r}, which is no covariate that holds numbers."
            f"{suggestion(name, covariates.columns.drop(name, errors='ignore'))}"
        )
    coded = {
        name: column
        for name, column in covariates.items()
        if may_be_codes(column) and not {name, "all"}.intersection(numeric)
    }
    cheap = {name: as_categories(own) for name, own in coded.items() if has_cheap_categories(own)}
    return covariates.assign(**cheap), tuple(name for name in coded if name not in cheap)
