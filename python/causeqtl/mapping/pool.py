"""All the genes that may be behind a study's loci, measured or not, as the model takes them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.errors import InputError
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.panel import evenly
from causeqtl.cohort.placement import Placement, place_genes
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.coding import Terms
from causeqtl.data.loci import CALLS_PER_BLOCK, MISSING_CALL, blocks
from causeqtl.data.traits import Trait
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.mapping.locus import Curves, JudgedTarget
from causeqtl.mapping.profiles import Profiles, ReferenceFeatures, skews, tamed
from causeqtl.mapping.surroundings import Surroundings
from causeqtl.mediation.likelihoods import eqtl_likelihoods
from causeqtl.mediation.mixtures import EFFECT_SDS, Mixture
from causeqtl.mediation.pairing import log_pairing_factor
from causeqtl.mediation.position import EXPRESSION, Scales, log_places
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.outliers import fences, within
from causeqtl.stats.scan import Scan

# The sizes of local eQTLs are learnt from so many genes along the genome.
GENES_LEARNT_FROM = 300
VARIANTS_TRIED = 60  # near each of those genes
GENES_AT_ONCE = 30  # at most; neighbours share most of their variants


@dataclass(frozen=True)
class Features:
    """The features of one prepared layer are its transcripts, probes or proteins."""

    prepared: Prepared
    ids: np.ndarray
    genes: Indices  # the gene of each, in the pool
    profiles: Profiles
    fences: Floats  # (features, 2): beyond these, a value as it was given is an outlier
    eqtls: Mixture  # the layer's distribution of local effects
    log_pairing: float  # the log Bayes factor that it has any local eQTLs

    @cached_property
    def name(self) -> str:
        return self.prepared.cohort.study.layer.name

    @property
    def residuals(self) -> Floats:
        return self.profiles.residuals

    def adjustment(self, left_out: int) -> Adjustment:
        """Gives the adjustment of the layer's own samples, at its usual heritability."""
        if left_out not in self._adjustments:
            responses = self.profiles.reference.values
            self._adjustments[left_out] = self.prepared.genome.fitted(left_out, responses)
        return self._adjustments[left_out]

    def reference_for(self, genome: Genome) -> ReferenceFeatures:
        """Gives the reference features on the samples of a genome, which all have the layer."""
        if genome.cohort is self.prepared.cohort:
            return self.profiles.reference
        if self.prepared.shared is not None and genome.cohort is self.prepared.shared.cohort:
            return self._shared_reference
        return self._reference_on(genome)

    def as_given(self, rows: Indices) -> Floats:
        """Reads these features in the input's units, as (features, samples), for their effects."""
        given = self.prepared.cohort.expression(self.prepared.genes.rows[rows])
        return within(given, self.fences[rows]) if self.prepared.is_ranked else given

    def anywhere(self, placement: Placement | None) -> tuple[Indices, ReferenceFeatures]:
        """Gives the rows and values of the features that lack a place, or of all without one."""
        key = placement is None
        if key not in self._anywhere:
            rows = np.arange(len(self.genes))
            if placement is not None:
                rows = rows[~placement.placed[self.genes]]
            self._anywhere[key] = rows, ReferenceFeatures(self.residuals[rows], self.residuals[:0])
        return self._anywhere[key]

    @cached_property
    def _anywhere(self) -> dict[bool, tuple[Indices, ReferenceFeatures]]:
        return {}

    @cached_property
    def curves_by_lead(self) -> dict[int, Curves]:
        """Keeps the curves of the features that each variant was found to change from afar."""
        return {}

    @cached_property
    def judged_targets(self) -> dict[tuple[int, int], JudgedTarget]:
        """Keeps the features that were judged as targets, by their row and their peak."""
        return {}

    @cached_property
    def _shared_reference(self) -> ReferenceFeatures:
        assert self.prepared.shared is not None
        return self._reference_on(self.prepared.shared)

    def _reference_on(self, genome: Genome) -> ReferenceFeatures:
        samples = self.prepared.cohort.rows.searchsorted(genome.cohort.rows)
        return self.profiles.reference_on(samples)

    @cached_property
    def _adjustments(self) -> dict[int, Adjustment]:
        return {}


@dataclass(frozen=True)
class GenePool:
    """A pool lists the genes of the prepared features, and then all others with a place."""

    ids: np.ndarray
    labelled_by: np.ndarray  # for each gene, the ID of the row of the annotation that labels it
    placement: Placement
    surroundings: Surroundings
    weights: Floats  # the user's priors, or 1
    layers: list[Features]
    genes_by_id: pd.Series  # the gene of each row of the annotation

    @classmethod
    def of(cls, prepared: Prepared, window: float | None) -> "GenePool":
        """Places the genes, with the reach `window` if it is given, and learns their effects."""
        largest = max(prepared.layers, key=lambda layer: layer.genes.values.size, default=prepared)
        study = largest.cohort.study
        unmeasured_rows = np.setdiff1d(np.arange(len(study.annotation)), largest.genes.rows)
        rows = np.r_[largest.genes.rows, unmeasured_rows]
        row_ids = study.annotation.index[rows]
        gene_of_row, gene_ids = study.parent_genes[rows].factorize()
        placement = place_genes(largest, window, rows).joined(gene_of_row)

        weights = np.ones(len(gene_ids))
        row_weights = largest.selection.gene_weights[rows]
        is_weighted = row_weights != 1
        weights[gene_of_row[is_weighted]] = row_weights[is_weighted]

        if not prepared.layers and len(rows) and not placement.placed.any():
            raise InputError(
                "Without expression, genes are named by their positions. Give chromosomes and "
                "positions in one unit, in `markers` and in `genes`."
            )

        annotation = study.annotation.iloc[rows]
        if len(gene_ids) < len(rows):
            annotation = annotation.groupby(gene_of_row).first()
        surroundings = Surroundings.of(annotation, study.markers, placement, window)

        layers = []
        for layer in prepared.layers:
            genes = gene_of_row[row_ids.get_indexer(layer.genes.ids)]
            layers.append(_features(layer, genes, placement, surroundings))

        _, first_rows = np.unique(gene_of_row, return_index=True)
        labelled_by = gene_ids.where(gene_ids.isin(row_ids), row_ids[first_rows])
        return cls(
            ids=gene_ids.to_numpy(object),
            labelled_by=labelled_by.to_numpy(object),
            placement=placement,
            surroundings=surroundings,
            weights=weights,
            layers=layers,
            genes_by_id=pd.Series(gene_of_row, row_ids),
        )

    def on(self, prepared: Prepared) -> "GenePool | None":
        """Gives the pool for other traits, if their layers were prepared together with its own."""
        layers = []
        for features, layer in zip(self.layers, prepared.layers, strict=False):
            if features.profiles.transformed is not layer.genes.values:
                return None
            layers.append(replace(features, prepared=layer))
        return replace(self, layers=layers)

    def gene_of(self, trait: Trait) -> int:
        """Gives the gene of a trait that is a feature, or else -1."""
        if trait.feature is None:
            return -1
        _, feature_id = trait.feature
        return int(self.genes_by_id.at[feature_id])

    @cached_property
    def has_places(self) -> bool:
        return bool(self.placement.placed.any())

    @cached_property
    def measured(self) -> Mask:
        """Marks the genes that have a feature in some layer."""
        measured = np.zeros(len(self.ids), bool)
        for features in self.layers:
            measured[features.genes] = True
        return measured


def _features(
    layer: Prepared, genes: Indices, placement: Placement, surroundings: Surroundings
) -> Features:
    if not placement.is_learnt:
        # The customary distance is so wide that the variants tried would miss most eQTLs.
        gap = layer.genome.map.usual_gap(np.arange(len(layer.genome)))
        placement = replace(
            placement, scale=min(placement.scale, max(surroundings.scales.near, gap))
        )
    residuals = np.empty_like(layer.genes.values)
    limits = np.empty((len(residuals), 2))
    for block in blocks(*residuals.shape):
        given = layer.cohort.expression(layer.genes.rows[block])
        residuals[block] = tamed(layer, given)
        limits[block] = fences(given)
    with one_blas_thread():
        likelihoods = _local_likelihoods(genome_of_layer(layer), placement.take(genes), residuals)
        eqtls = Mixture.fitted(likelihoods, EFFECT_SDS)
    profiles = Profiles(layer.cohort, layer.genes.values, residuals)
    ids = layer.genes.ids.to_numpy(object)
    return Features(layer, ids, genes, profiles, limits, eqtls, log_pairing_factor(likelihoods))


def genome_of_layer(layer: Prepared) -> Genome:
    """Gives a layer's loci as they are for every trait that shares its preparation."""
    genome = layer.genome.with_terms(Terms())
    if not layer.traits and layer.selection.settings.takes_layers:
        genome = Genome(layer.cohort, layer.selection.snps, genome.fills, None)
    return replace(genome, fills=np.full(len(genome), MISSING_CALL, np.int8))


def _local_likelihoods(genome: Genome, placement: Placement, residuals: Floats) -> Floats:
    """Says how large the local eQTLs of evenly spread genes may be, as (genes, EFFECT_SDS)."""
    ranges = genome.map.ranges(placement, placement.reach)
    genes = np.flatnonzero(ranges[:, 0] < ranges[:, 1])
    # By their skew where places tie, so that names play no part.
    order = np.lexsort((skews(residuals[genes]), placement.starts[genes], ranges[genes, 0]))
    genes = evenly(genes[order], GENES_LEARNT_FROM)

    values_per_gene = VARIANTS_TRIED * genome.coding.width * residuals.shape[1]
    likelihoods = [np.ones((1, len(EFFECT_SDS)))]  # so that a study without places has a row
    for block in blocks(len(genes), max(values_per_gene, CALLS_PER_BLOCK // GENES_AT_ONCE)):
        rows = genes[block]
        likelihoods.append(
            _size_likelihoods(genome, placement.take(rows), ranges[rows], residuals[rows])
        )
    return np.vstack(likelihoods)


def _size_likelihoods(
    genome: Genome, placement: Placement, ranges: Indices, residuals: Floats
) -> Floats:
    """Gives the likelihoods of (genes, EFFECT_SDS), from variants spread over each gene's range."""
    adjustment = genome.cohort.adjustment
    firsts = ranges[:, :1]
    lengths = ranges[:, 1:] - firsts
    tried = genome.map.order[firsts + lengths * np.arange(VARIANTS_TRIED) // VARIANTS_TRIED]
    loci = np.unique(tried)
    scan = Scan(adjustment.unit(np.nan_to_num(residuals)))
    at_all_loci = scan.explained(genome.bases(loci, adjustment)).T
    explained = np.take_along_axis(at_all_loci, loci.searchsorted(tried), axis=1)

    distances = placement.distances(genome.map.positions[tried.T]).T
    log_regulatory = log_places(distances, Scales(placement.scale, placement.scale))[EXPRESSION]
    return eqtl_likelihoods(
        explained, log_regulatory, adjustment.degrees_of_freedom, genome.coding.rank
    )
