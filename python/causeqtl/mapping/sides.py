"""The samples on which a locus is seen: those with the trait, those with a layer, and with both."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.cohort.genome import Genome, acting_direction
from causeqtl.cohort.layers import on_shared_samples
from causeqtl.data.coding import Terms
from causeqtl.mapping.pool import Features
from causeqtl.stats.adjustment import Adjustment, Projected, mean_filled
from causeqtl.stats.effects import Estimator
from causeqtl.stats.scan import lod

NO_LOCI: Indices = np.empty(0, np.intp)
_NO_TERMS = Terms()


class _ReadLoci:
    """These loci were read so far. They are kept, since most are needed several times."""

    def __init__(self, genome: Genome, plain: Adjustment) -> None:
        self._genome = genome
        self._plain = plain
        self._projected = Projected(genome.matrices([]), np.empty(0))
        self._numbers = np.zeros(len(genome), np.intp)  # from 1, in the order of reading

    def take(self, loci: Indices) -> Projected:
        unread = loci[self._numbers[loci] == 0]
        if len(unread):
            added = self._genome.projected(unread, self._plain)
            self._numbers[unread] = self._projected.loci + 1 + np.arange(len(unread))
            self._projected = Projected(
                np.concatenate([self._projected.matrices, added.matrices]),
                np.concatenate([self._projected.floors, added.floors]),
            )
        return self._projected.take(self._numbers[loci] - 1)


@dataclass(frozen=True)
class Side:
    """A side is a locus on one set of samples, with the trait's other loci there."""

    genome: Genome  # in the locus's own coding
    plain: Adjustment
    adjustment: Adjustment  # that also holds the other loci fixed
    held: Floats  # (columns, samples) of those
    _genotypes: dict[int, Floats] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, genome: Genome, plain: Adjustment, others: Indices, terms: Terms) -> "Side":
        """Holds the `others` fixed in the scan's coding, and gives the locus itself these terms."""
        held = genome.matrices(others)
        columns = mean_filled(held.reshape(-1, held.shape[2]))
        return cls(genome.with_terms(terms), plain, plain.holding(held, genome.coding), columns)

    @property
    def additive(self) -> "Side":
        return self.with_terms(_NO_TERMS)

    def with_terms(self, terms: Terms) -> "Side":
        genome = self.genome.with_terms(terms)
        return self if genome is self.genome else replace(self, genome=genome)

    @property
    def estimator(self) -> Estimator:
        return Estimator(self.plain, self.genome.coding, self.held)

    def genotypes(self, lead: int) -> Floats:
        """Reads one locus as (columns, samples), with NaN for missing values."""
        if lead not in self._genotypes:
            (self._genotypes[lead],) = self.genome.matrices([lead])
        return self._genotypes[lead]

    def bases(self, loci: Indices | list[int], adjustment: Adjustment | None = None) -> Floats:
        """Reads loci under this side's adjustment, or another that differs in what it holds."""
        adjustment = adjustment or self.adjustment
        return adjustment.bases_of(self._projected(loci, adjustment), self.genome.coding)

    def explained(
        self, responses: Floats, loci: Indices | list[int], adjustment: Adjustment | None = None
    ) -> Floats:
        """Gives the shares of (loci, responses), for unit rows under the same adjustment."""
        adjustment = adjustment or self.adjustment
        projected = self._projected(loci, adjustment)
        return adjustment.explained(projected, self.genome.coding, responses)

    def lods(self, responses: Floats, loci: Indices | list[int]) -> Floats:
        """Gives the LODs of (loci, responses), for unit rows under this side's adjustment."""
        return lod(self.explained(responses, loci), responses.shape[1])

    def linkage(self, lead: int, loci: Indices, trait: Floats) -> Floats:
        """Gives the share of a lead's effect on a trait that each of the loci can reproduce."""
        (lead_basis,) = self.bases([lead], self.plain)
        direction = acting_direction(lead_basis, self.plain, trait)
        return self.explained(direction, loci, self.plain)[:, 0]

    def unit(self, response: Floats) -> Floats:
        """Adjusts one response, which has a value for each sample, to a row of unit length."""
        return self.adjustment.unit(response[np.newaxis])

    def _projected(self, loci: Indices | list[int], adjustment: Adjustment) -> Projected:
        loci = np.asarray(loci, np.intp)
        kept = self.genome.kept
        if kept is not None and self.genome.keeps(loci, adjustment):
            return kept.take(loci)
        return self._read_loci.take(loci)

    @cached_property
    def _read_loci(self) -> _ReadLoci:
        return _ReadLoci(self.genome, self.plain)


@dataclass(frozen=True)
class TraitSide:
    """A measured trait is seen at one locus in two forms, with its other loci held fixed."""

    side: Side
    tested: Floats  # by sample, as the scan takes it
    tamed: Floats  # by sample, as the model of genes takes it
    others: Indices  # the leads of its other loci
    individuals: Indices  # the study's samples behind its values, several to a line if replicated

    @cached_property
    def tested_row(self) -> Floats:
        """Gives `tested` as an adjusted row of unit length."""
        return self.side.unit(self.tested)

    @cached_property
    def tamed_row(self) -> Floats:
        return self.side.unit(self.tamed)


@dataclass(frozen=True)
class Overlap:
    """An overlap is the samples that have both a layer and the trait."""

    side: Side
    in_trait: Indices  # where they stand among the trait's samples
    in_layer: Indices  # and among the layer's
    tested: Floats  # the trait there, as the scan takes it

    @cached_property
    def tested_row(self) -> Floats:
        """Gives `tested` as an adjusted row of unit length."""
        return self.side.unit(self.tested)


@dataclass(frozen=True)
class LayerSides:
    """A layer has two sides at a locus, which are the same if all of its samples have the trait."""

    features: Features
    usable: Mask  # the features that are neither the trait nor its copy
    left_out: int  # the part of the genome that the kinship lacks
    whole: Side  # on all of the layer's samples
    overlap: Overlap | None  # None if those with the trait too leave no degree of freedom

    @classmethod
    def of(cls, features: Features, usable: Mask, left_out: int, trait: TraitSide) -> "LayerSides":
        """Gives the sides of a layer that go with that of a measured trait."""
        layer = features.prepared
        overlap = _overlap(features, left_out, trait)
        if overlap is not None and len(overlap.in_layer) == len(layer.cohort.rows):
            whole = overlap.side
        else:
            terms = trait.side.genome.terms
            whole = Side.of(layer.genome, features.adjustment(left_out), trait.others, terms)
        return cls(features, usable, left_out, whole, overlap)

    @classmethod
    def without_trait(cls, features: Features, left_out: int) -> "LayerSides":
        """Gives the sides of a layer at a locus whose trait is known in none of its samples."""
        whole = Side.of(features.prepared.genome, features.adjustment(left_out), NO_LOCI, _NO_TERMS)
        return cls(features, np.ones(len(features.ids), bool), left_out, whole, None)

    @property
    def all_have_the_trait(self) -> bool:
        return self.overlap is not None and self.overlap.side is self.whole


def _overlap(features: Features, left_out: int, trait: TraitSide) -> Overlap | None:
    layer = features.prepared
    of_trait = trait.side.genome
    if layer.cohort is (of_trait.wider or of_trait).cohort:  # so all with the trait have the layer
        everyone = np.arange(len(trait.tested))
        in_layer = everyone if of_trait.wider is None else of_trait.places_in_wider
        return Overlap(trait.side, everyone, in_layer, trait.tested)

    genome = layer.shared if of_trait.wider is None else on_shared_samples(of_trait, layer.cohort)
    if genome is None:
        return None
    in_trait = of_trait.cohort.rows.searchsorted(genome.cohort.rows)
    in_layer = layer.cohort.rows.searchsorted(genome.cohort.rows)
    plain = genome.fitted(left_out, trait.tamed[np.newaxis, in_trait])
    if of_trait.wider is not None:
        genome = genome.with_terms(of_trait.wider.terms)  # in which the other loci are held
    side = Side.of(genome, plain, trait.others, of_trait.terms)
    return Overlap(side, in_trait, in_layer, trait.tested[in_trait])
