"""The samples on which a locus is seen: those with the trait, those with a layer, and with both."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.cohort.genome import Genome
from causeqtl.data.coding import Terms
from causeqtl.mapping.pool import Features
from causeqtl.stats.adjustment import Adjustment, Projected, mean_filled
from causeqtl.stats.effects import Estimator
from causeqtl.stats.scan import Scan

NO_LOCI: Indices = np.empty(0, np.intp)


class _ReadLoci:
    """These loci were read so far. They are kept, since most are needed several times."""

    def __init__(self, genome: Genome, plain: Adjustment) -> None:
        self._genome = genome
        self._plain = plain
        self._loci = NO_LOCI
        self._projected = Projected(genome.matrices([]), np.empty(0))

    def take(self, loci: Indices) -> Projected:
        unread = np.setdiff1d(loci, self._loci)
        if len(unread):
            added = self._genome.projected(unread, self._plain)
            self._loci = np.concatenate([self._loci, unread])
            self._projected = Projected(
                np.concatenate([self._projected.matrices, added.matrices]),
                np.concatenate([self._projected.floors, added.floors]),
            )
        order = self._loci.argsort()
        return self._projected.take(order[self._loci.searchsorted(loci, sorter=order)])


@dataclass(frozen=True)
class Side:
    """A side is a locus on one set of samples, with the trait's other loci there."""

    genome: Genome  # in the locus's own coding
    plain: Adjustment
    adjustment: Adjustment  # that also holds the other loci fixed
    held: Floats  # (columns, samples) of those

    @classmethod
    def of(cls, genome: Genome, plain: Adjustment, others: Indices, terms: Terms) -> "Side":
        """Holds the `others` fixed in the scan's coding, and gives the locus itself these terms."""
        held = genome.matrices(others)
        columns = mean_filled(held.reshape(-1, held.shape[2]))
        return cls(genome.with_terms(terms), plain, plain.holding(held, genome.coding), columns)

    @property
    def additive(self) -> "Side":
        return replace(self, genome=self.genome.with_terms(Terms()))

    @cached_property
    def estimator(self) -> Estimator:
        job = self.genome.cohort.runtime.job()
        return Estimator(self.plain, self.genome.coding, self.held, job)

    def bases(self, loci: Indices | list[int], adjustment: Adjustment | None = None) -> Floats:
        """Reads loci under this side's adjustment, or another that differs in what it holds."""
        loci = np.asarray(loci, np.intp)
        if adjustment is None:
            adjustment = self.adjustment
        if self.genome.keeps(loci, adjustment):
            return self.genome.bases(loci, adjustment)
        return adjustment.bases_of(self._read_loci.take(loci), self.genome.coding)

    def scan(self, response: Floats) -> Scan:
        """Gives the scan of one response, which has a value for each sample."""
        return Scan(self.adjustment.unit(response[np.newaxis]))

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


@dataclass(frozen=True)
class Overlap:
    """An overlap is the samples that have both a layer and the trait."""

    side: Side
    in_trait: Indices  # where they stand among the trait's samples
    in_layer: Indices  # and among the layer's
    tested: Floats  # the trait there, as the scan takes it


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
        if layer.cohort is trait.side.genome.cohort:
            everyone = np.arange(len(trait.tested))
            overlap: Overlap | None = Overlap(trait.side, everyone, everyone, trait.tested)
        else:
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
        whole = Side.of(features.prepared.genome, features.adjustment(left_out), NO_LOCI, Terms())
        return cls(features, np.ones(len(features.ids), bool), left_out, whole, None)

    @property
    def all_have_the_trait(self) -> bool:
        return self.overlap is not None and self.overlap.side is self.whole


def _overlap(features: Features, left_out: int, trait: TraitSide) -> Overlap | None:
    genome = features.prepared.shared
    if genome is None:
        return None
    in_trait = trait.side.genome.cohort.rows.searchsorted(genome.cohort.rows)
    in_layer = features.prepared.cohort.rows.searchsorted(genome.cohort.rows)
    plain = genome.fitted(left_out, trait.tamed[np.newaxis, in_trait])
    side = Side.of(genome, plain, trait.others, trait.side.genome.terms)
    return Overlap(side, in_trait, in_layer, trait.tested[in_trait])
