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
        return Estimator(
            self.plain, self.genome.coding, self.held, self.genome.cohort.runtime.job()
        )

    def bases(self, loci: Indices | list[int], adjustment: Adjustment | None = None) -> Floats:
        """Reads loci under this side's adjustment, or another that differs in what it holds."""
        loci, adjustment = np.asarray(loci, np.intp), adjustment or self.adjustment
        if self.genome.keeps(loci, adjustment):
            return self.genome.bases(loci, adjustment)
        known, read = self._read
        if len(new := np.setdiff1d(loci, known)):
            more = self.genome.projected(new, self.plain)
            read = Projected._make(map(np.concatenate, zip(read, more, strict=True)))
            vars(self)["_read"] = known, read = np.r_[known, new], read
        places = (order := known.argsort())[known.searchsorted(loci, sorter=order)]
        return adjustment.bases_of(read.take(places), self.genome.coding)

    @cached_property
    def _read(self) -> tuple[Indices, Projected]:
        """Gives the loci that were read so far, since most are needed several times."""
        return np.empty(0, np.intp), Projected(self.genome.matrices([]), np.empty(0))


@dataclass(frozen=True)
class LayerSides:
    """These are a layer's two sides. They are one, if all of its samples have the trait."""

    features: Features
    own: Side
    shared: Side | None  # None if too few samples have the trait too
    in_trait: Indices  # where the shared samples stand among the trait's
    in_layer: Indices  # and among the layer's
    usable: Mask  # the features that are neither the trait nor its copy

    @classmethod
    def of(
        cls,
        features: Features,
        usable: Mask,
        trait: Side,
        values: Floats,
        left_out: int,
        others: Indices,
    ) -> "LayerSides":
        """Follows the side of a trait with these `values`, whose kinship lacks a part."""
        layer, cohort = features.prepared, trait.genome.cohort
        if layer.cohort is cohort:
            everyone = np.arange(len(values))
            return cls(features, trait, trait, everyone, everyone, usable)

        rows = layer.shared.cohort.rows if layer.shared else cohort.rows[:0]
        in_trait, in_layer = cohort.rows.searchsorted(rows), layer.cohort.rows.searchsorted(rows)
        shared = None
        if layer.shared:
            plain = layer.shared.fitted(left_out, values[np.newaxis, in_trait])
            shared = Side.of(layer.shared, plain, others, trait.genome.terms)
        if shared and len(rows) == len(layer.cohort.rows):
            return cls(features, shared, shared, in_trait, in_layer, usable)
        own = Side.of(layer.genome, features.adjustment(left_out), others, trait.genome.terms)
        return cls(features, own, shared, in_trait, in_layer, usable)

    @classmethod
    def apart(cls, features: Features, left_out: int) -> "LayerSides":
        """Gives the side of a layer whose trait is known in no sample of the study."""
        none = np.empty(0, np.intp)
        own = Side.of(features.prepared.genome, features.adjustment(left_out), none, Terms())
        return cls(features, own, None, none, none, np.ones(len(features.ids), bool))

    def afresh(self) -> "LayerSides":
        """Gives the same sides, without the loci that the layer's own has read."""
        return replace(self, own=replace(self.own))
