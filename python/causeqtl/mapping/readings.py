"""From a layer's values at a locus to the readings that the model judges its features by."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.data.coding import Coding
from causeqtl.mapping.interactions import with_interactions
from causeqtl.mapping.pool import Profiles, adjusted
from causeqtl.mapping.sides import LayerSides, Side
from causeqtl.mediation.evidence import LocusData, Samples
from causeqtl.mediation.model import Reading
from causeqtl.mediation.priors import PRIORS
from causeqtl.stats.adjustment import Adjustment, mean_filled
from causeqtl.stats.design import Design, unit_rows
from causeqtl.stats.effects import least_squares
from causeqtl.stats.residuals import Residuals
from causeqtl.stats.scan import Scan, lod

FAINTEST_EQTL = 2.0  # LOD; a feature with a weaker one is no mediator in any reading
FOLLOWS = 2.58  # standard errors, for a test at level 0.01
NOISY = 0.2  # hidden factors that make up less of a feature move its κ by less than one step


@dataclass(frozen=True)
class Reader:
    """A reader has one locus and its trait, and one layer."""

    side: Side  # of the trait
    trait: Floats
    lead: int
    variants: Indices
    linked: Mask  # by variant
    layer: LayerSides
    rows: Indices  # the candidates' features, in the layer
    numbers: Indices  # and among those of all layers at the locus
    elsewhere: Mask  # by feature of the layer

    def readings(self) -> Iterator[Reading]:
        """Reads the features as they are, and then in any other way in which they may act."""
        features = self.layer.features
        plain = Reading(self._data(features.profiles), self.numbers, features.eqtls)
        yield plain
        if len(self.rows) and len(features.profiles.factors):
            yield from self._without_factors(plain)
        if len(self.rows) and self.side.genome.terms.modifiers:
            scaled = features.residuals * self._sensitivities()
            yield plain._replace(data=self._data(replace(features.profiles, residuals=scaled)))

    @cached_property
    def _adjustments(self) -> tuple[Adjustment, Adjustment, Adjustment | None]:
        """Gives those of the trait, of the layer and of both, beyond the lead's interactions."""
        layer, trait = self.layer, self.trait[np.newaxis]
        genes, both = np.nan_to_num(layer.features.residuals[self.rows]), None
        if layer.shared:
            responses = np.vstack([trait[:, layer.in_trait], genes[:, layer.in_layer]])
            both = with_interactions(layer.shared, self.lead, responses)
        of_trait, of_genes = (
            both if both and side is layer.shared else with_interactions(side, self.lead, own)
            for side, own in ((self.side, trait), (layer.own, genes))
        )
        return of_trait, of_genes, both

    def _data(self, profiles: Profiles) -> LocusData:
        """Adjusts the variants, the trait and these values of the layer."""
        layer, (of_trait, of_genes, of_both) = self.layer, self._adjustments
        residuals = profiles.residuals[self.rows]

        def samples(
            side: Side, adjustment: Adjustment, trait: Floats, genes: Floats, others: Residuals
        ) -> Samples:
            trait = adjustment.unit(trait[np.newaxis])[0] if len(trait) else trait
            bases, genes = side.bases(self.variants, adjustment), adjusted(genes, adjustment)
            return Samples(bases, trait, genes, others, adjustment.degrees_of_freedom)

        own_trait = self.trait[layer.in_trait] if layer.own is layer.shared else self.trait[:0]
        is_whole = layer.own.genome.cohort is layer.features.prepared.cohort
        others = profiles.others_under(of_genes, None if is_whole else layer.in_layer)
        with_genes = with_both = samples(layer.own, of_genes, own_trait, residuals, others)
        if not (layer.shared and of_both):
            nothing = residuals[:, :0], Residuals.of(others.rows[:, :0])
            with_both = Samples(with_genes.variants[..., :0], own_trait, *nothing, 0)
        elif layer.shared is not layer.own:
            both = self.trait[layer.in_trait], residuals[:, layer.in_layer]
            others = profiles.others_under(of_both, layer.in_layer)
            with_both = samples(layer.shared, of_both, *both, others)
        if len(gaps := np.flatnonzero(np.isnan(residuals).any(axis=1))):
            fits = Scan(with_genes.genes[gaps]).explained(with_genes.variants).round(9)
            filled = _filled_in(layer.own, residuals[gaps], self.variants[fits.argmax(axis=0)])
            with_genes.genes[gaps] = of_genes.unit(filled)
            if of_both:
                with_both.genes[gaps] = of_both.unit(filled[:, layer.in_layer])

        with_trait, patterns = with_both, None
        if self.side is not layer.shared:
            none = np.empty((0, len(self.trait)))
            with_trait = samples(self.side, of_trait, self.trait, none, Residuals.of(none))
            if self.side.genome.coding.width > 1:
                columns = _complete(layer.own, self.variants)
                patterns = of_genes.rows(
                    np.einsum("vc,vcn->vn", self._effects(self.variants), columns)
                )
        return LocusData(
            with_trait,
            with_genes,
            with_both,
            self.side.genome.unseen(self.variants),
            self.linked,
            self.rows,
            profiles.others,
            self.elsewhere,
            self._ceilings(with_genes),
            None if with_trait is with_both else self._among_traits,
            patterns,
        )

    def _among_traits(self, rows: Floats) -> Floats:
        """Pads adjusted rows of the shared samples with zeros for the trait's other samples."""
        of_trait, _, of_both = self._adjustments
        padded = np.zeros((len(rows), len(self.trait)))
        padded[:, self.layer.in_trait] = of_both.on_samples(rows) if of_both else rows
        return of_trait.rotated(padded)

    def _effects(self, loci: Indices) -> Floats:
        """Gives the effects of (loci, columns) on the trait."""
        adjustment, matrices = self._adjustments[0], _complete(self.side, loci)
        columns = adjustment.rows(matrices.reshape(-1, len(self.trait))).reshape(matrices.shape)
        return least_squares(columns, adjustment.rows(self.trait[np.newaxis]))[0][:, 0]

    def _sensitivities(self) -> Floats:
        """Says for each of the layer's samples how strongly the locus acts in its group.

        A gene whose own effect differs in that way mediates the locus as its product with these.
        """
        genome = self.layer.own.genome
        ones = np.ones((1, 1, len(genome.cohort.rows)))
        (modifiers,) = genome.terms.with_products(ones, genome.cohort.rows)
        effects = self._effects(np.array([self.lead])).reshape(len(modifiers), -1)
        return np.asarray(np.linalg.svd(effects)[0][:, 0] @ modifiers)

    def _ceilings(self, with_genes: Samples) -> Floats:
        """Gives for each feature the share of its residual that the trait's samples have too.

        Other individuals of a line share only what is heritable, which replicates show.
        """
        layer, ceilings = self.layer.features.prepared, np.ones(len(self.rows))
        own, others = layer.cohort.profiled, self.side.genome.cohort.phenotyped
        if not own.are_single and len(self.rows):
            noise = layer.cohort.noise_shares(layer.genes.rows[self.rows])[1]
            lead = with_genes.variants[[self.variants.searchsorted(self.lead)]]
            left = np.maximum(1 - Scan(with_genes.genes).explained(lead)[0], 1e-9)
            unshared = 1 - np.isin(own.samples, others.samples).mean()
            ceilings = np.maximum(1 - unshared * noise / left, PRIORS.kappas[1]).round(2)
        return ceilings

    def _without_factors(self, plain: Reading) -> Iterator[Reading]:
        """Reads the features again, without the hidden factors that the trait does not follow.

        Those may be only noise in their measurement, as a batch is.
        """
        data, (_, of_genes, of_both) = plain.data, self._adjustments
        (variants, trait, _, _, spare), factors = (
            data.with_both,
            self.layer.features.profiles.factors,
        )
        if not of_both or spare < 3 * len(factors):
            return
        lead = variants[self.variants.searchsorted(self.lead)]
        shared = of_both.unit(factors[:, self.layer.in_layer])
        follows = unit_rows(shared - shared @ lead.T @ lead) @ unit_rows(
            trait - lead @ trait @ lead
        )
        if not len(factors := factors[np.abs(follows) * np.sqrt(spare) < FOLLOWS]):
            return
        coding = Coding.free(len(factors))
        (own,) = of_genes.bases(factors[np.newaxis], coding)
        if not (gain := ((data.with_genes.genes @ own.T) ** 2).sum(axis=1) >= NOISY).any():
            return
        with_genes = _beyond(data.with_genes, own)
        explained = Scan(with_genes.genes).explained(with_genes.variants[self.linked]).max(axis=0)
        if not (
            gain := gain & (lod(explained, with_genes.degrees_of_freedom) >= FAINTEST_EQTL)
        ).any():
            return
        with_genes = with_both = with_genes._replace(genes=with_genes.genes[gain])
        if data.with_both is not data.with_genes:
            (shared,) = of_both.bases(factors[np.newaxis, :, self.layer.in_layer], coding)
            with_both = _beyond(data.with_both._replace(genes=data.with_both.genes[gain]), shared)
        with_trait = with_both if data.with_trait is data.with_both else data.with_trait
        data = replace(data, with_trait=with_trait, with_genes=with_genes, with_both=with_both)
        data = replace(data, rows=self.rows[gain], ceilings=data.ceilings[gain])
        odds = PRIORS.technical / (1 - PRIORS.technical)
        yield Reading(data, self.numbers[gain], plain.eqtls, odds)


def _beyond(samples: Samples, factors: Floats) -> Samples:
    """Holds orthonormal (factors, samples) fixed."""
    adjustment, rank = Adjustment(Design(factors, np.empty(0, np.intp))), samples.variants.shape[1]
    return Samples(
        adjustment.bases(samples.variants, Coding.free(rank)),
        unit_rows(adjustment.rows(samples.trait)) if len(samples.trait) else samples.trait,
        unit_rows(adjustment.rows(samples.genes)),
        samples.others.beyond(factors),
        samples.degrees_of_freedom - len(factors),
    )


def _complete(side: Side, loci: Indices) -> Floats:
    return mean_filled(side.genome.matrices(loci))


def _filled_in(side: Side, residuals: Floats, eqtls: Indices) -> Floats:
    """Lets the genes' missing values follow their own eQTLs. A mean would hide part of that."""
    matrices = _complete(side, eqtls)
    both = np.concatenate([matrices, residuals[:, np.newaxis]], axis=1)
    both = np.where(np.isnan(residuals[:, np.newaxis]), np.nan, both)
    seen = side.genome.cohort.completed(both.reshape(-1, both.shape[2])).reshape(both.shape)
    slopes = least_squares(seen[:, :-1], seen[:, -1:])[0]
    return np.asarray((slopes @ (matrices - seen[:, :-1]))[:, 0] + seen[:, -1])
