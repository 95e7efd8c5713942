"""The features that are nearly the same measurement as a trait, under another name."""

from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.samples import Cohort
from causeqtl.data.loci import blocks
from causeqtl.stats.design import unit_rows
from causeqtl.stats.ranks import rank_normalise

IS_TRAIT = "is the phenotype"
IS_COPY = "a copy of the phenotype"
COPY = 0.9995  # a gene that correlates so with a trait is the same measurement, but for rounding
NEAR_COPY = 0.95  # above this, deal's prior ties gene and trait to every SNP
SUSPECT = 0.9  # a first look lets through what rounding or gaps may have put below that

Likeness = dict[int, float]  # the size of a feature's correlation with a trait, by its row


def near_copies_of(
    traits: Floats, genes: Floats, cohort: Cohort, are_ranked: bool
) -> list[Likeness]:
    """Finds for each trait the genes that correlate with it above NEAR_COPY.

    Both are (rows, samples). The covariates are removed, and a pair counts where both are present.
    """
    trait_residuals = _Residuals.of(cohort, traits)
    near_copies: list[Likeness] = [{} for _ in traits]
    for block in blocks(len(genes), max(traits.shape)):
        pairs = _suspects(trait_residuals, _Residuals.of(cohort, genes[block]))
        for piece in blocks(len(pairs), 2 * traits.shape[1]):
            trait_rows, gene_rows = pairs[piece].T
            gene_rows = gene_rows + block.start
            sizes = _likenesses(traits[trait_rows], genes[gene_rows], cohort, are_ranked)
            for at in np.flatnonzero(sizes > NEAR_COPY).tolist():
                near_copies[trait_rows[at]][int(gene_rows[at])] = float(sizes[at])
    return near_copies


class _Residuals(NamedTuple):
    """Residuals are screened in single precision."""

    values: np.ndarray  # (rows, samples) of unit length, with zeros in their gaps
    is_present: np.ndarray | None  # as 0 and 1; None without any gap

    @classmethod
    def of(cls, cohort: Cohort, rows: Floats) -> "_Residuals":
        is_present = ~np.isnan(rows)
        values = unit_rows(cohort.completed(rows)).astype(np.float32)
        return cls(values, None if is_present.all() else is_present.astype(np.float32))


def _suspects(traits: _Residuals, genes: _Residuals) -> Indices:
    """Lists as (pairs, 2) the traits and the genes whose correlation exceeds SUSPECT."""
    squares = np.square(traits.values @ genes.values.T)
    # Each is measured by its length among the samples that the other has.
    limits = np.float32(SUSPECT**2)
    if genes.is_present is not None:
        limits = limits * (traits.values**2 @ genes.is_present.T)
    if traits.is_present is not None:
        limits = limits * (traits.is_present @ genes.values.T**2)
    return np.column_stack(np.divmod(np.flatnonzero(squares > limits), len(genes.values)))


def _likenesses(traits: Floats, genes: Floats, cohort: Cohort, are_ranked: bool) -> Floats:
    """Gives the size of each trait's correlation with the gene in the same row."""
    either_is_missing = np.isnan(traits + genes)
    residuals = []
    for rows in (traits, genes):
        common = np.where(either_is_missing, np.nan, rows)
        if are_ranked:  # a copy has the trait's ranks only among the same samples
            rank_normalise(common, cohort.runtime.job())
        residuals.append(unit_rows(cohort.completed(common)))
    return np.asarray(np.abs(np.einsum("pn,pn->p", *residuals)))
