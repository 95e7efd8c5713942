"""From the layers' values at a locus to the readings that the model judges their features by."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.mapping.candidates import Competitors
from causeqtl.mapping.interactions import with_interactions
from causeqtl.mapping.locus import Locus
from causeqtl.mapping.pool import Features
from causeqtl.mapping.profiles import adjusted
from causeqtl.mapping.sides import LayerSides, Side, TraitSide
from causeqtl.mediation.priors import PRIORS
from causeqtl.mediation.readings import Reading, Reference, Samples
from causeqtl.stats.adjustment import Adjustment, mean_filled
from causeqtl.stats.effects import least_squares
from causeqtl.stats.scan import Scan


def readings_of(trait: TraitSide, locus: Locus, rivals: Competitors) -> list[Reading]:
    """Reads the candidates' features in every layer that has some."""
    readings: list[Reading] = []
    for number, layer in enumerate(rivals.layers):
        features = rivals.features_in(number)
        if len(features):
            rows = rivals.feature_rows[features]
            elsewhere = layer.usable.copy()
            elsewhere[rows[rivals.candidates.feature_genes[features] < len(rivals.near)]] = False
            reader = _Reader(trait, locus, layer, rows, elsewhere)
            readings.extend(reader.readings(features))
    return readings


class _Adjustments(NamedTuple):
    """Each set of samples is adjusted for any dominance or interaction that the lead shows."""

    with_trait: Adjustment
    with_genes: Adjustment
    with_both: Adjustment | None


@dataclass(frozen=True)
class _Reader:
    """A reader has one locus with its trait, and one layer."""

    trait: TraitSide
    locus: Locus
    layer: LayerSides
    rows: Indices  # the candidates' features, in the layer
    elsewhere: Mask  # the layer's features that are not known to lie at the locus

    def readings(self, numbers: Indices) -> Iterator[Reading]:
        """Reads the features as they are, and then in any other way in which they may act.

        The core also reads them without the hidden factors that the trait does not follow.
        """
        features = self.layer.features
        yield self._reading(numbers, features, features.profiles.factors)
        if self.trait.side.genome.terms.modifiers:
            scaled = replace(
                features.profiles, residuals=features.residuals * self._sensitivities()
            )
            no_factors = features.profiles.factors[:0]
            yield self._reading(numbers, replace(features, profiles=scaled), no_factors)

    @cached_property
    def _lead(self) -> int:
        """Gives the place of the lead among the locus's variants."""
        return int(self.locus.variants.searchsorted(self.locus.lead))

    @cached_property
    def _adjustments(self) -> _Adjustments:
        lead = self.locus.lead
        overlap = self.layer.overlap
        trait = self.trait.tamed[np.newaxis]
        genes = self.layer.features.residuals[self.rows]
        with_both = None
        if overlap is not None:
            with_both = with_interactions(
                overlap.side, lead, trait[:, overlap.in_trait], genes[:, overlap.in_layer]
            )

        def adjustment_of(side: Side, its_traits: Floats, its_genes: Floats) -> Adjustment:
            if overlap is not None and with_both is not None and side is overlap.side:
                return with_both
            return with_interactions(side, lead, its_traits, its_genes)

        return _Adjustments(
            with_trait=adjustment_of(self.trait.side, trait, its_genes=trait[:0]),
            with_genes=adjustment_of(self.layer.whole, its_traits=genes[:0], its_genes=genes),
            with_both=with_both,
        )

    def _reading(self, numbers: Indices, features: Features, factors: Floats) -> Reading:
        """Adjusts the variants, the trait and these values of the layer, on each set of samples."""
        overlap = self.layer.overlap
        with_genes, with_both = self._with_genes_and_with_both(features, factors)
        with_trait = with_both
        patterns = None
        if overlap is None or overlap.side is not self.trait.side:
            with_trait = self._with_trait()
            patterns = self._patterns()
        return Reading(
            with_trait=with_trait,
            with_genes=with_genes,
            with_both=with_both,
            features=numbers,
            rows=self.rows,
            ceilings=self._ceilings(with_genes),
            lead=self._lead,
            unseen=self.trait.side.genome.unseen(self.locus.variants),
            reference_rows=features.profiles.reference_rows,
            elsewhere=self.elsewhere,
            eqtls=features.eqtls,
            patterns=patterns,
        )

    def _with_trait(self) -> Samples:
        adjustment = self._adjustments.with_trait
        no_rows = np.empty((0, len(self.trait.tamed)))
        return Samples(
            variants=self.trait.side.bases(self.locus.variants, adjustment),
            trait=adjustment.unit(self.trait.tamed[np.newaxis]),
            genes=no_rows,
            factors=no_rows,
            reference=Reference.of_nothing(0, len(self.trait.tamed)),
            degrees_of_freedom=adjustment.degrees_of_freedom,
        )

    def _with_genes_and_with_both(
        self, features: Features, factors: Floats
    ) -> tuple[Samples, Samples]:
        overlap = self.layer.overlap
        _, of_genes, of_both = self._adjustments
        variants = self.layer.whole.bases(self.locus.variants, of_genes)
        genes = self._completed(features.residuals[self.rows], variants)
        reference = features.reference_for(self.layer.whole.genome)
        with_genes = Samples(
            variants=variants,
            trait=genes[:0],
            genes=of_genes.unit(genes),
            factors=of_genes.unit(factors),
            reference=reference.adjusted(of_genes, self.layer.left_out),
            degrees_of_freedom=of_genes.degrees_of_freedom,
        )
        if overlap is None or of_both is None:
            return with_genes, with_genes.on_no_samples()

        trait = of_both.unit(self.trait.tamed[np.newaxis, overlap.in_trait])
        if self.layer.all_have_the_trait:
            with_both = with_genes._replace(trait=trait)
            return with_both, with_both
        reference = features.reference_for(overlap.side.genome)
        with_both = Samples(
            variants=overlap.side.bases(self.locus.variants, of_both),
            trait=trait,
            genes=of_both.unit(genes[:, overlap.in_layer]),
            factors=of_both.unit(factors[:, overlap.in_layer]),
            reference=reference.adjusted(of_both, self.layer.left_out),
            degrees_of_freedom=of_both.degrees_of_freedom,
        )
        return with_genes, with_both

    def _completed(self, residuals: Floats, variants: Floats) -> Floats:
        """Lets each gene's missing values follow its eQTL, since a mean would hide part of that."""
        incomplete = np.flatnonzero(np.isnan(residuals.sum(axis=1)))
        if not len(incomplete):
            return residuals
        scan = Scan(adjusted(residuals[incomplete], self._adjustments.with_genes))
        eqtls = self.locus.variants[scan.explained(variants).round(9).argmax(axis=0)]
        completed = residuals.copy()
        completed[incomplete] = _filled_in(self.layer.whole, residuals[incomplete], eqtls)
        return completed

    def _patterns(self) -> Floats | None:
        """Gives what each variant would do to the trait, in the samples that have the genes.

        With one column, a variant has only one pattern, so none is needed.
        """
        if self.trait.side.genome.coding.width == 1:
            return None
        columns = _complete_genotypes(self.layer.whole, self.locus.variants)
        patterns = np.einsum("vc,vcn->vn", self._trait_effects(self.locus.variants), columns)
        return self._adjustments.with_genes.rows(patterns)

    def _trait_effects(self, loci: Indices) -> Floats:
        """Gives the effects of (loci, columns) on the trait."""
        adjustment = self._adjustments.with_trait
        matrices = _complete_genotypes(self.trait.side, loci)
        columns = adjustment.rows(matrices.reshape(-1, matrices.shape[2])).reshape(matrices.shape)
        slopes, _ = least_squares(columns, adjustment.rows(self.trait.tamed[np.newaxis]))
        return slopes[:, 0]

    def _sensitivities(self) -> Floats:
        """Says for each of the layer's samples how strongly the locus acts in its group.

        A gene whose effect differs in that way mediates the locus as its product with these.
        """
        genome = self.layer.whole.genome
        ones = np.ones((1, 1, len(genome.cohort.rows)))
        (modifiers,) = genome.terms.with_products(ones, genome.cohort.rows)
        effects = self._trait_effects(np.array([self.locus.lead])).reshape(len(modifiers), -1)
        directions, _, _ = np.linalg.svd(effects)
        return np.asarray(directions[:, 0] @ modifiers)

    def _ceilings(self, with_genes: Samples) -> Floats:
        """Gives for each feature the share of its residual that the trait's samples have too.

        Other individuals of a line share only what is heritable, which replicates show.
        """
        layer = self.layer.features.prepared
        profiled = layer.cohort.profiled
        if profiled.are_single:
            return np.ones(len(self.rows))
        noise = layer.noise_in_means[self.rows]
        (explained,) = Scan(with_genes.genes).explained(with_genes.variants[[self._lead]])
        noise_in_residual = noise / np.maximum(1 - explained, 1e-9)
        without_trait = 1 - np.isin(profiled.samples, self.trait.individuals).mean()
        ceilings = np.maximum(1 - without_trait * noise_in_residual, PRIORS.kappas[1])
        return np.asarray(ceilings.round(2))


def _complete_genotypes(side: Side, loci: Indices) -> Floats:
    return mean_filled(side.genome.matrices(loci))


def _filled_in(side: Side, residuals: Floats, eqtls: Indices) -> Floats:
    """Predicts the missing values of (genes, samples), each gene's from one variant."""
    genotypes = _complete_genotypes(side, eqtls)
    is_missing = np.isnan(residuals[:, np.newaxis])
    rows = np.concatenate([genotypes, residuals[:, np.newaxis]], axis=1)
    rows = np.where(is_missing, np.nan, rows)
    seen = side.genome.cohort.completed(rows.reshape(-1, rows.shape[2])).reshape(rows.shape)
    seen_genotypes = seen[:, :-1]
    slopes, _ = least_squares(seen_genotypes, seen[:, -1:])
    return np.asarray((slopes @ (genotypes - seen_genotypes))[:, 0] + seen[:, -1])
