"""All the genes that may be behind a study's loci, measured or not, as the model takes them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.panel import evenly
from causeqtl.cohort.placement import Placement, place_genes
from causeqtl.cohort.preparation import Prepared
from causeqtl.cohort.samples import Cohort
from causeqtl.data.coding import DOSAGE, Coding, Terms
from causeqtl.data.loci import CALLS_PER_BLOCK, MISSING_CALL, blocks
from causeqtl.data.traits import Trait
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.mediation.evidence import MOST_COMPONENTS, eqtl_likelihoods
from causeqtl.mediation.mixtures import EFFECT_SDS, Mixture
from causeqtl.mediation.priors import PRIORS
from causeqtl.stats.adjustment import Adjustment, Projected
from causeqtl.stats.components import MOST_FACTORS, hidden_factors, principal_components
from causeqtl.stats.outliers import clipped, unskewed
from causeqtl.stats.residuals import Residuals
from causeqtl.stats.scan import Scan

LEARNT_FROM, VARIANTS_TRIED = 300, 60  # genes along the genome, and the variants near each
AT_ONCE = 30  # of those genes, at most; neighbours share most of their variants
MOST_OTHERS = 5000  # features show how an innocent one behaves; yeast's whole genome gives fewer
# Of more features, a locus's components are sought among the layer's hidden factors and so many
# further principal components: twice the most that the model takes.
MOST_DECOMPOSED, SPARE_DIRECTIONS = 1000, 2 * MOST_COMPONENTS
MOST_KEPT_BYTES = 1 << 29  # of those features, under the kinships that lack each chromosome


@dataclass(frozen=True)
class Profiles:
    """These are a layer's values in the forms that every locus needs, each made once."""

    cohort: Cohort
    transformed: Floats  # (features, the layer's samples), as the scan takes them
    residuals: Floats  # the same, as `tamed` gives them

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_projected": {}}

    @cached_property
    def others(self) -> Indices:
        """Lists the features that serve as the genes elsewhere, chosen without their names."""
        if len(self.residuals) <= MOST_OTHERS:
            return np.arange(len(self.residuals))
        return np.sort(evenly(np.argsort(_skews(self.residuals)), MOST_OTHERS))

    def others_under(self, adjustment: Adjustment, samples: Indices | None = None) -> Residuals:
        """Adjusts those features, on all of the layer's samples or on some."""
        if samples is None and adjustment.model is None:
            return self._plain_residuals.beyond(adjustment.held)
        plain, own = (
            replace(adjustment, held=adjustment.held[:0]),
            slice(None) if samples is None else samples,
        )
        # The adjustment is kept too, so that its design and its axes keep their IDs.
        if (kept := self._projected.get(key := (id(plain.design), id(plain.axes)))) is None:
            genes = np.nan_to_num(self.residuals[self.others][:, np.newaxis, own])
            if len(self._projected) * genes.nbytes > MOST_KEPT_BYTES:
                self._projected.clear()
            self._projected[key] = kept = plain.projected(genes), plain
        return self._residuals(plain.bases_of(kept[0], DOSAGE)[:, 0], plain, own).beyond(
            adjustment.held
        )

    def _residuals(self, genes: Floats, plain: Adjustment, samples: Indices | slice) -> Residuals:
        if len(genes) <= MOST_DECOMPOSED:
            return Residuals.of(genes)
        leading = self.cohort.adjustment.unscaled(self._leading)
        leading = leading[np.newaxis, : len(self.factors) + SPARE_DIRECTIONS, samples]
        return Residuals.of(genes, plain.bases(leading, Coding.free(leading.shape[1]))[0])

    @cached_property
    def _projected(self) -> dict[tuple[int, int], tuple[Projected, Adjustment]]:
        return {}

    @cached_property
    def _plain_residuals(self) -> Residuals:
        return self._residuals(self._plain_others, self.cohort.adjustment, slice(None))

    @cached_property
    def _leading(self) -> Floats:
        return principal_components(self._plain_others, MOST_FACTORS + SPARE_DIRECTIONS)[1]

    @cached_property
    def _plain_others(self) -> Floats:
        return adjusted(self.residuals[self.others], self.cohort.adjustment)

    @cached_property
    def scanned(self) -> Floats:
        """Gives all transformed features, adjusted for the covariates."""
        return adjusted(self.cohort.residuals(self.transformed), self.cohort.adjustment)

    @cached_property
    def factors(self) -> Floats:
        """Gives the layer's hidden factors, as (factors, samples)."""
        plain = self.cohort.adjustment
        factors = hidden_factors(self._plain_others @ self._leading.T, plain.degrees_of_freedom)
        return plain.unscaled(factors @ self._leading)


@dataclass(frozen=True)
class Features:
    """These are the features of one prepared layer."""

    prepared: Prepared
    ids: np.ndarray
    genes: Indices  # the gene of each, in the pool
    profiles: Profiles
    eqtls: Mixture  # the layer's distribution of local effects

    @property
    def name(self) -> str:
        return self.prepared.cohort.study.layer.name

    @property
    def residuals(self) -> Floats:
        return self.profiles.residuals

    def adjustment(self, left_out: int) -> Adjustment:
        """Gives the adjustment of the layer's own samples, at its usual heritability."""
        if (own := self._adjustments.get(left_out)) is None:
            some = np.nan_to_num(self.residuals[self.profiles.others])
            self._adjustments[left_out] = own = self.prepared.genome.fitted(left_out, some)
        return own

    @cached_property
    def _adjustments(self) -> dict[int, Adjustment]:
        return {}


@dataclass(frozen=True)
class GenePool:
    """A pool lists the genes of the prepared features, and then all others with a place."""

    ids: np.ndarray
    labelled_by: np.ndarray  # the ID of a row of the annotation
    placement: Placement
    weights: Floats  # the user's priors, or 1
    layers: list[Features]
    owners: pd.Series  # the gene of each row of the annotation, by its ID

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
        labelled_by = ids.where(ids.isin(listed), listed[np.unique(genes, return_index=True)[1]])
        names = ids.to_numpy(object), labelled_by.to_numpy(object)
        return cls(*names, placement, weights, layers, pd.Series(genes, listed))

    def on(self, prepared: Prepared) -> "GenePool | None":
        """Gives the pool for other traits, if their layers were prepared together with its own."""
        pairs = list(zip(self.layers, prepared.layers, strict=False))
        if any(own.profiles.transformed is not other.genes.values for own, other in pairs):
            return None
        return replace(self, layers=[replace(own, prepared=other) for own, other in pairs])

    def gene_of(self, trait: Trait) -> int:
        """Gives the gene of a trait that is a feature, or else -1."""
        return int(self.owners[trait.feature[1]]) if trait.feature else -1

    @cached_property
    def measured(self) -> Mask:
        return np.isin(np.arange(len(self.ids)), np.concatenate([own.genes for own in self.layers]))


def _features(prepared: Prepared, genes: Indices, placement: Placement) -> Features:
    cohort, residuals = prepared.cohort, np.empty_like(prepared.genes.values)
    for block in blocks(*residuals.shape):
        residuals[block] = tamed(prepared, cohort.expression(prepared.genes.rows[block]))
    with one_blas_thread():
        eqtls = _local_effects(_whatever_the_trait(prepared), placement.take(genes), residuals)
    profiles = Profiles(cohort, prepared.genes.values, residuals)
    return Features(prepared, prepared.genes.ids.to_numpy(object), genes, profiles, eqtls)


def _whatever_the_trait(prepared: Prepared) -> Genome:
    """Gives a layer's loci as they are for every trait that shares its preparation."""
    genome = prepared.genome.with_terms(Terms())
    if not prepared.traits and prepared.selection.settings.takes_layers:
        genome = Genome(prepared.cohort, prepared.selection.snps, genome.fills, None)
    return replace(genome, fills=np.full(len(genome), MISSING_CALL, np.int8))


def adjusted(residuals: Floats, adjustment: Adjustment) -> Floats:
    """Adjusts residuals (genes, samples) to unit length, taking a missing one to be 0."""
    genes = np.empty_like(residuals)
    for block in blocks(*genes.shape):
        genes[block] = adjustment.unit(np.where(np.isnan(residuals[block]), 0, residuals[block]))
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


def _skews(residuals: Floats) -> Floats:
    filled = np.nan_to_num(residuals)
    cubes = np.einsum("gn,gn,gn->g", filled, filled, filled)
    return np.asarray(cubes / np.linalg.norm(filled, axis=1) ** 3)


def _local_effects(genome: Genome, own: Placement, residuals: Floats) -> Mixture:
    """Learns how large local eQTLs are, from genes spread evenly over the genome."""
    adjustment, ranges = genome.cohort.adjustment, genome.map.ranges(own, own.reach)
    genes = np.flatnonzero(ranges[:, 0] < ranges[:, 1])
    # By their skew where places tie, so that names play no part.
    order = np.lexsort((_skews(residuals[genes]), own.starts[genes], ranges[genes, 0]))
    genes = evenly(genes[order], LEARNT_FROM)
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
