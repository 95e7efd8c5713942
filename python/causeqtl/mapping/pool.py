"""All the genes that may be behind a study's loci, measured or not, as the model takes them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.cohort.panel import evenly
from causeqtl.cohort.placement import Placement, place_genes
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.coding import Terms
from causeqtl.data.loci import CALLS_PER_BLOCK, blocks
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.mediation.evidence import eqtl_likelihoods
from causeqtl.mediation.mixtures import EFFECT_SDS, Mixture
from causeqtl.mediation.priors import PRIORS
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.components import hidden_factors
from causeqtl.stats.outliers import clipped, unskewed
from causeqtl.stats.scan import Scan

LEARNT_FROM, VARIANTS_TRIED = 300, 60  # genes along the genome, and the variants near each
AT_ONCE = 30  # of those genes, at most; neighbours share most of their variants


@dataclass(frozen=True)
class Features:
    """These are the features of one prepared layer."""

    prepared: Prepared
    genes: Indices  # the gene of each, in the pool
    residuals: Floats  # (features, the layer's samples), as `tamed` gives them
    eqtls: Mixture  # the layer's distribution of local effects

    @cached_property
    def factors(self) -> Floats:
        """Gives the layer's hidden factors, as (factors, samples)."""
        plain = self.prepared.cohort.adjustment
        return plain.unscaled(
            hidden_factors(adjusted(self.residuals, plain), plain.degrees_of_freedom)
        )


@dataclass(frozen=True)
class GenePool:
    """A pool lists the genes of the prepared features, and then all others with a place."""

    ids: pd.Index
    labelled_by: pd.Index  # the ID of a row of the annotation
    placement: Placement
    weights: Floats  # the user's priors, or 1
    layers: list[Features]

    @classmethod
    def of(cls, prepared: Prepared, window: float | None) -> "GenePool":
        """Places the genes, with the reach `window` if it is given, and learns their effects."""
        largest = max(prepared.layers, key=lambda layer: layer.genes.values.size)
        study, measured = largest.cohort.study, largest.genes.rows
        rows = np.r_[measured, np.setdiff1d(np.arange(len(study.annotation)), measured)]
        genes, ids = study.parent_genes[rows].factorize()
        placement = place_genes(largest, window, rows).joined(genes)
        listed, weights = study.annotation.index[rows], np.ones(len(ids))
        given = largest.selection.gene_weights[rows]
        weights[genes[given != 1]] = given[given != 1]
        layers = [
            _features(layer, genes[listed.get_indexer(layer.genes.ids)], placement)
            for layer in prepared.layers
        ]
        firsts = np.unique(genes, return_index=True)[1]
        return cls(ids, ids.where(ids.isin(listed), listed[firsts]), placement, weights, layers)

    @cached_property
    def measured(self) -> Mask:
        return np.isin(np.arange(len(self.ids)), np.concatenate([own.genes for own in self.layers]))


def _features(prepared: Prepared, genes: Indices, placement: Placement) -> Features:
    residuals = np.empty_like(prepared.genes.values)
    for block in blocks(*residuals.shape):
        residuals[block] = tamed(prepared, prepared.cohort.expression(prepared.genes.rows[block]))
    with one_blas_thread():
        eqtls = _local_effects(prepared, placement.take(genes), residuals)
    return Features(prepared, genes, residuals, eqtls)


def adjusted(residuals: Floats, adjustment: Adjustment) -> Floats:
    """Adjusts residuals (genes, samples) to unit length, taking a missing one to be 0."""
    genes = np.empty_like(residuals)
    for block in blocks(*genes.shape):
        genes[block] = adjustment.unit(np.nan_to_num(residuals[block]))
    return genes


def tamed(prepared: Prepared, given: Floats) -> Floats:
    """Gives the residuals of (rows, samples) in a form that keeps straight lines straight.

    Ranks would not: two genotypes can explain no more than 64% of normal scores. So in their place,
    skewed values are logged and outliers clipped. Missing values stay.
    """
    if not prepared.is_ranked:
        return prepared.cohort.residuals(given)
    residuals = prepared.cohort.residuals(clipped(unskewed(given)))
    # Large effects of covariates can hide an outlier until they are removed.
    return clipped(residuals) if prepared.cohort.design.terms else residuals


def _local_effects(prepared: Prepared, own: Placement, residuals: Floats) -> Mixture:
    """Learns how large local eQTLs are, from genes spread evenly over the genome."""
    genome, adjustment = prepared.genome.with_terms(Terms()), prepared.cohort.adjustment
    ranges = genome.map.ranges(own, own.reach)
    genes = np.flatnonzero(ranges[:, 0] < ranges[:, 1])
    # By their skew where places tie, so that names play no part.
    filled = np.nan_to_num(residuals[genes])
    skews = np.einsum("gn,gn,gn->g", filled, filled, filled) / np.linalg.norm(filled, axis=1) ** 3
    genes = evenly(genes[np.lexsort((skews, own.starts[genes], ranges[genes, 0]))], LEARNT_FROM)
    steps, likelihoods = np.arange(VARIANTS_TRIED), [np.ones((1, len(EFFECT_SDS)))]
    spare, rank = adjustment.degrees_of_freedom, genome.coding.rank
    size = max(
        VARIANTS_TRIED * genome.coding.width * residuals.shape[1], CALLS_PER_BLOCK // AT_ONCE
    )
    for some in (genes[block] for block in blocks(len(genes), size)):
        firsts, ends = ranges[some].T[..., np.newaxis]
        near = genome.map.order[firsts + (ends - firsts) * steps // VARIANTS_TRIED]
        loci = np.unique(near)
        scan = Scan(adjustment.unit(np.nan_to_num(residuals[some])))
        explained = scan.explained(genome.bases(loci, adjustment)).T
        explained = np.take_along_axis(explained, loci.searchsorted(near), axis=1)
        distances = own.take(some).distances(genome.map.positions[near.T]).T
        regulatory = PRIORS.places(distances, own.scale)[0]
        likelihoods.append(eqtl_likelihoods(explained, regulatory, spare, rank))
    return Mixture.fitted(np.vstack(likelihoods), EFFECT_SDS)
