"""The one preparation: samples, filters, transform, covariates and relatedness."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from causeqtl import _core
from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.errors import InputError, counted
from causeqtl.data.dropped import closing_lines
from causeqtl.data.traits import Trait
from causeqtl.execution.runtime import Runtime
from causeqtl.stats import filters
from causeqtl.stats.cohort import Cohort, gather_cohort
from causeqtl.stats.design import varies
from causeqtl.stats.kinship import find_kinship
from causeqtl.stats.mixed_model import MixedModel
from causeqtl.stats.selection import Selection


@dataclass(frozen=True)
class Prepared:
    """For traits that are known on the same samples, or for none."""

    cohort: Cohort
    traits: list[Trait]
    gene_rows: Indices  # in the study
    snp_rows: Indices
    values: Floats  # the genes and then the traits, transformed
    kinship: MixedModel | None

    @cached_property
    def genes(self) -> pd.Index:
        return self.cohort.study.gene_ids[self.gene_rows]

    @cached_property
    def snps(self) -> pd.Index:
        return self.cohort.study.snps[self.snp_rows]

    @property
    def strata(self) -> Indices:
        """Samples are shuffled within these."""
        families = self.cohort.design.families
        return families if len(families) else np.zeros(len(self.cohort.rows), np.intp)

    def matrices(self, loci: Indices | slice) -> Floats:
        """By locus, column and sample; NaN where missing."""
        return self.cohort.study.loci.matrices(self.snp_rows[loci], self.cohort.rows)

    def with_genes(self, kept: Mask) -> "Prepared":
        rows = np.r_[kept, np.ones(len(self.traits), dtype=bool)]
        return replace(self, gene_rows=self.gene_rows[kept], values=self.values[rows])

    def counts(self) -> dict[str, int]:
        """For run.json."""
        return {
            "samples": len(self.cohort.rows),
            "snps": len(self.snp_rows),
            "genes": len(self.gene_rows),
            "covariate_terms": self.cohort.design.terms,
        }

    def announce(self) -> None:
        """Completes the study's account with what this analysis dropped."""
        cohort = self.cohort
        own = cohort.dropped.table().iloc[len(cohort.study.dropped) :]
        snps, genes = counted(len(self.snp_rows), "SNP"), counted(len(self.gene_rows), "gene")
        sizes = f"Analysing {len(cohort.rows):,} samples, {snps} and {genes}."
        cohort.runtime.say("\n".join([*closing_lines(own), sizes]))


def prepare(selection: Selection, traits: Sequence[Trait], runtime: Runtime) -> Iterator[Prepared]:
    """Once for each group of the traits that can share their scans; without traits, once."""
    runtime.say(selection.study.account())
    groups: dict[object, list[Trait]] = {}
    for trait in traits:
        is_gene = trait.name in selection.study.gene_ids
        key = trait.name if is_gene else np.isnan(trait.values).tobytes()
        groups.setdefault(key, []).append(trait)
    for group in list(groups.values()) or [[]]:
        with runtime.stage("Preparing"):
            prepared = _prepared(selection, group, runtime)
        yield prepared


def _prepared(selection: Selection, traits: list[Trait], runtime: Runtime) -> Prepared:
    study, settings = selection.study, selection.settings
    lacking = {"missing the phenotype": np.isnan(traits[0].values)} if traits else {}
    cohort = gather_cohort(selection, lacking, runtime)
    for trait in traits:
        _check_trait(trait, cohort)

    ids = study.gene_ids[selection.genes]
    is_trait = {"is the phenotype": ids.isin([trait.name for trait in traits])}
    genes = selection.genes[cohort.dropped.filter("gene", ids, is_trait)]
    genes = filters.usable_genes(cohort, genes, settings.max_missing)
    snps = filters.usable_snps(cohort, selection.snps, settings.max_missing, settings.min_maf)
    kinship = find_kinship(selection, cohort, snps)
    if settings.cis_window is not None:
        snps = filters.placed_snps(cohort, snps)

    rows = [trait.values[cohort.rows] for trait in traits]
    values = np.vstack([study.expression_values[np.ix_(genes, cohort.rows)], *rows])
    if settings.transform == "rank_normal":
        rank_normalise(values, runtime)
    return Prepared(cohort, traits, genes, snps, values, kinship)


def rank_normalise(values: Floats, runtime: Runtime) -> None:
    """Replaces each row, in place, by the normal quantiles of its ranks."""
    from scipy.special import ndtri

    _core.rank_fractions(values, runtime.job())
    ndtri(values, out=values)


def _check_trait(trait: Trait, cohort: Cohort) -> None:
    values = trait.values[np.newaxis, cohort.rows]
    if not varies(values)[0]:
        raise InputError(
            f"The phenotype {trait.name!r} is constant: every sample has {values[0, 0]:g}."
        )
    if cohort.design.explains(values, cohort.runtime.job())[0]:
        raise InputError(
            f"The phenotype {trait.name!r} is determined by the covariates; take it out of them."
        )
