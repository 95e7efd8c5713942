"""The one preparation: samples, filters, transform, covariates and relatedness."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl import _core
from causeqtl.base.arrays import Calls, Floats, Indices, Mask
from causeqtl.base.errors import InputError, counted
from causeqtl.cohort import filters
from causeqtl.cohort.checks.structure import structured_halves
from causeqtl.cohort.checks.traits import TraitChecks, check_traits
from causeqtl.cohort.kinship import WHOLE, Kinship, find_kinship
from causeqtl.cohort.samples import Cohort, gather_cohort
from causeqtl.cohort.selection import Selection
from causeqtl.cohort.settings import TraitPreparation
from causeqtl.data.dropped import closing_lines
from causeqtl.data.loci import MISSING_CALL, Values, as_matrices, blocks
from causeqtl.data.relatedness import KinshipSource
from causeqtl.data.traits import Trait
from causeqtl.execution.runtime import Runtime, one_blas_thread
from causeqtl.stats.design import varies


class Stretch(NamedTuple):
    loci: range
    left_out: int  # the part of the genome that their kinship lacks


@dataclass(frozen=True)
class Prepared:
    """For traits that are known on the same samples, or for none."""

    cohort: Cohort
    traits: list[Trait]
    gene_rows: Indices  # in the study
    snp_rows: Indices
    values: Floats  # the genes and then the traits, transformed
    kinship: Kinship | None
    strata: Indices  # samples are shuffled within these
    fills: Calls  # for each SNP, the call that stands for its missing ones
    near_copies: Mask  # the genes that hardly differ from the trait, which is then alone
    commonest: Floats  # the share of each ranked gene's and trait's commonest value

    @cached_property
    def genes(self) -> pd.Index:
        return self.cohort.study.gene_ids[self.gene_rows]

    @cached_property
    def snps(self) -> pd.Index:
        return self.cohort.study.snps[self.snp_rows]

    def stored(self, loci: Indices | slice) -> Values:
        values = self.cohort.study.loci.stored(self.snp_rows[loci], self.cohort.rows)
        for locus in np.flatnonzero((fills := self.fills[loci]) != MISSING_CALL):
            values[locus, ~(values[locus] < MISSING_CALL)] = fills[locus]
        return values

    def matrices(self, loci: Indices | slice) -> Floats:
        """By locus, column and sample; NaN where missing."""
        return as_matrices(self.stored(loci))

    def calls(self, snps: slice) -> Calls:
        calls = self.cohort.study.loci.calls(self.snp_rows[snps], self.cohort.rows)
        for snp in np.flatnonzero((fills := self.fills[snps]) != MISSING_CALL):
            calls[snp, calls[snp] == MISSING_CALL] = fills[snp]
        return calls

    @cached_property
    def stretches(self) -> list[Stretch]:
        """The runs of loci that share a kinship."""
        if self.kinship is None:
            return [Stretch(range(len(self.snp_rows)), WHOLE)]
        parts = self.kinship.parts_of(self.cohort, self.snp_rows)
        starts = [0, *(np.flatnonzero(np.diff(parts)) + 1).tolist(), len(parts)]
        return [Stretch(range(start, end), int(parts[start])) for start, end in pairwise(starts)]

    def blocks(self, most: int) -> list[Stretch]:
        """The stretches, cut to at most this many loci."""
        return [
            Stretch(loci[first : first + most], left_out)
            for loci, left_out in self.stretches
            for first in range(0, len(loci), most)
        ]

    def left_out(self, locus: int) -> int:
        return next(part for loci, part in self.stretches if locus in loci)

    def without_genes(self, failures: Mapping[str, Mask]) -> "Prepared":
        """Lists them as dropped."""
        kept = self.cohort.dropped.filter("gene", self.genes, failures)
        if kept.all():
            return self
        if not kept.any():
            raise InputError(f"No gene is left to analyse: {self.cohort.dropped.describe('gene')}.")
        rows = np.r_[kept, np.ones(len(self.traits), dtype=bool)]
        return replace(
            self,
            gene_rows=self.gene_rows[kept],
            values=self.values[rows],
            commonest=self.commonest[rows],
            near_copies=self.near_copies[kept],
        )

    def record(self, **counts: object) -> dict[str, object]:
        """For run.json: the sizes, with an analysis's own counts; and what the safeguards did."""
        sizes = {
            "samples": len(self.cohort.rows),
            "snps": len(self.snp_rows),
            "genes": len(self.gene_rows),
            "covariate_terms": self.cohort.design.terms,
        }
        return {"counts": sizes | counts, "adjustments": list(self.cohort.adjustments)}

    def announce(self) -> None:
        """Completes the study's account with what this analysis dropped."""
        cohort = self.cohort
        if not cohort.runtime.progress:
            return
        own = cohort.dropped.table().iloc[len(cohort.study.dropped) :]
        snps, genes = counted(len(self.snp_rows), "SNP"), counted(len(self.gene_rows), "gene")
        sizes = f"Analysing {len(cohort.rows):,} samples, {snps} and {genes}."
        cohort.runtime.say("\n".join([*closing_lines(own), *cohort.adjustments, sizes]))


def prepare(selection: Selection, traits: Sequence[Trait], runtime: Runtime) -> Iterator[Prepared]:
    """Once for each group of the traits that can share their scans; without traits, once."""
    if runtime.progress:
        runtime.say(selection.study.reading())
    groups: dict[object, list[Trait]] = {}
    for trait in traits:
        is_gene = trait.label in selection.study.gene_ids
        key = trait.name if is_gene else np.isnan(trait.values).tobytes()
        groups.setdefault(key, []).append(trait)
    for group in list(groups.values()) or [[]]:
        # BLAS's threads spin long after their work, and would take processors from the scan.
        with runtime.stage("Preparing"), one_blas_thread():
            prepared = _prepared(selection, group, runtime)
        yield from prepared


def _prepared(selection: Selection, traits: list[Trait], runtime: Runtime) -> list[Prepared]:
    study, settings = selection.study, selection.settings
    lacking = {"missing the phenotype": np.isnan(traits[0].values)} if traits else {}
    cohort = gather_cohort(selection, lacking, runtime)
    for trait in traits:
        _check_trait(trait, cohort)

    ids = study.gene_ids[selection.genes]
    is_trait = {"is the phenotype": ids.isin([trait.label for trait in traits])}
    genes = selection.genes[cohort.dropped.filter("gene", ids, is_trait)]
    genes = filters.usable_genes(cohort, genes, settings)
    snps, missing = filters.usable_snps(cohort, selection.snps, settings)
    missing_by_row = np.zeros(len(study.snps), np.intp)
    missing_by_row[snps] = missing

    ignored = selection.relatedness.source is KinshipSource.NONE
    halves = None if ignored else structured_halves(cohort.panel)
    kinship = find_kinship(cohort, selection.relatedness, halves)
    if settings.cis_window is not None:
        snps = filters.placed_snps(cohort, snps)
    elif kinship is not None:
        snps = snps[np.argsort(kinship.parts_of(cohort, snps), kind="stable")]

    rows = [trait.values[cohort.rows] for trait in traits]
    values = np.vstack([cohort.expression(genes), *rows])
    ranked = settings.transform == "rank_normal"
    commonest = rank_normalise(values, runtime) if ranked else np.zeros(len(values))
    strata = cohort.design.groups
    unchecked = np.full(len(snps), MISSING_CALL, np.int8), np.zeros(len(genes), dtype=bool)
    shared = Prepared(cohort, traits, genes, snps, values, kinship, strata, *unchecked, commonest)
    if not isinstance(settings, TraitPreparation):
        return [shared]
    checks = check_traits(
        cohort, settings, values, len(genes), snps, missing_by_row[snps], kinship, halves
    )
    return _by_trait(shared, checks)


def _by_trait(shared: Prepared, checks: list[TraitChecks]) -> list[Prepared]:
    """Traits that need the same safeguards stay together."""
    groups: dict[bytes, list[int]] = {}
    for number, own in enumerate(checks):
        groups.setdefault(own.key + b"%d" % number * bool(own.near_copies.any()), []).append(number)
    prepared, count = [], len(shared.gene_rows)
    for numbers in groups.values():
        own, cohort = checks[numbers[0]], shared.cohort
        rows = np.r_[:count, count + np.array(numbers)] if len(groups) > 1 else slice(None)
        one = replace(
            shared,
            cohort=replace(
                cohort,
                dropped=cohort.dropped.copy(),
                adjustments=cohort.adjustments + own.sentences,
            ),
            traits=[shared.traits[number] for number in numbers],
            values=shared.values[rows],
            commonest=shared.commonest[rows],
            kinship=shared.kinship and replace(shared.kinship, leaves_out=own.leaves_out),
            strata=own.strata,
            fills=own.fills,
            near_copies=own.near_copies,
        )
        prepared.append(one.without_genes({"a copy of the phenotype": own.copies}))
    return prepared


def rank_normalise(values: Floats, runtime: Runtime) -> Floats:
    """Replaces each row, in place, by the normal quantiles of its ranks.

    Returns the share of each row that its commonest value takes up.
    """
    from scipy.special import ndtri

    # A complete row's fractions are among these few, so the core looks their quantiles up.
    steps = 2 * values.shape[1]
    commonest = _core.rank_fractions(values, ndtri(np.arange(steps + 1) / steps), runtime.job())
    for block in blocks(*values.shape):
        part = values[block]
        gaps = np.isnan(part.sum(axis=1))
        part[gaps] = ndtri(part[gaps])
    return commonest


def _check_trait(trait: Trait, cohort: Cohort) -> None:
    values = trait.values[np.newaxis, cohort.rows]
    if not varies(values)[0]:
        raise InputError(
            f"The phenotype {trait.name!r} is constant: every sample has {values[0, 0]:g}."
        )
    if cohort.design.explains(values, cohort.runtime.job())[0]:
        raise InputError(
            f"The phenotype {trait.name!r} is determined by the covariates; take it out of them "
            "(if it is sex, with adjust_for_sex=False)."
        )
