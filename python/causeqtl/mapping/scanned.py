"""A trait whose genome has been scanned, with what all of its loci share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.cohort.preparation import Prepared
from causeqtl.mapping.pool import Features, GenePool
from causeqtl.mapping.sides import Side
from causeqtl.mapping.trait import NullModel
from causeqtl.mapping.unusable import Unusable
from causeqtl.stats.adjustment import Adjustment


@dataclass(frozen=True)
class ScannedTrait:
    """A scanned trait is what all of its loci share."""

    prepared: Prepared
    pool: GenePool
    model: NullModel
    tamed: Floats  # the trait as the mediation model takes it
    lods: Floats  # by locus: any measure by which to choose the variants that are looked at
    unusable: Sequence[Unusable] = ()  # the features that are the trait, or copies of it

    def usable(self, features: Features) -> Mask:
        usable = np.ones(len(features.ids), bool)
        usable[[own.row for own in self.unusable if own.layer == features.name]] = False
        return usable

    def adjustment(self, locus: int) -> Adjustment:
        """Gives the adjustment under which this locus was scanned."""
        return self.model.adjustment(self.prepared.genome.left_out(locus))

    def side(self, lead: int, others: Indices) -> Side:
        """Gives the trait's side of a locus, with all of the scan's terms."""
        genome = self.prepared.genome
        return Side.of(genome, self.adjustment(lead), others, genome.terms)

    def linkage(self, lead: int, others: Indices) -> Floats:
        """Gives the share of the lead's effect that each other locus can reproduce."""
        return self.prepared.genome.linkage(lead, others, self.adjustment(lead), self.model.values)

    def lods_beyond(self, leads: Indices, loci: Indices) -> Floats:
        """Gives the trait's LOD at a few loci, with the leads held fixed."""
        genome, lods = self.prepared.genome, np.zeros(len(loci))
        held, parts = genome.matrices(leads), genome.parts[loci]
        for part in np.unique(parts).tolist():
            adjustment = self.model.adjustment(part).holding(held, genome.coding)
            bases = genome.bases(loci[parts == part], adjustment)
            lods[parts == part] = self.model.scan(adjustment).lods(bases)[:, 0]
        return lods
