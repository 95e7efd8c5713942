"""A trait whose genome has been scanned, with what all of its loci share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.cohort.kinship import WHOLE
from causeqtl.cohort.preparation import Prepared
from causeqtl.cohort.unusable import Unusable
from causeqtl.mapping.pool import Features, GenePool
from causeqtl.mapping.sides import NO_LOCI, Side
from causeqtl.mapping.trait import NullModel
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.scan import lod


@dataclass(frozen=True)
class ScannedTrait:
    """A scanned trait has a LOD at each locus, and can fit any few loci exactly."""

    prepared: Prepared
    pool: GenePool
    model: NullModel
    tamed: Floats  # the trait as the mediation model takes it
    # By locus. Under a kinship or with gaps they are only close, except where `refit` has been.
    lods: Floats
    unusable: Sequence[Unusable] = ()  # the features that are the trait, or copies of it

    def usable(self, features: Features) -> Mask:
        """Marks the features of a layer that can be candidates for this trait."""
        usable = np.ones(len(features.ids), bool)
        usable[[feature.row for feature in self.unusable if feature.layer == features.name]] = False
        return usable

    def adjustment(self, locus: int) -> Adjustment:
        """Gives the adjustment under which this locus is tested."""
        return self.model.adjustment(self.prepared.genome.left_out(locus))

    def side(self, lead: int, others: Indices) -> Side:
        """Gives the trait's side of a locus, with all of the scan's terms."""
        genome = self.prepared.genome
        return Side.of(genome, self.adjustment(lead), others, genome.terms)

    def linkage(self, lead: int, others: Indices) -> Floats:
        """Gives the share of the lead's effect that each other locus can reproduce."""
        return self.prepared.genome.linkage(lead, others, self.adjustment(lead), self.model.values)

    def lods_beyond(self, leads: Indices, loci: Indices) -> Floats:
        """Gives the trait's exact LOD at some loci, with the leads held fixed."""
        return self._lods(leads, loci, self.prepared.genome.parts[loci])

    def tested_lods(self, leads: Indices, loci: Indices) -> Floats:
        """Gives those LODs under the kinship with which loci are tested."""
        kinship = self.prepared.genome.kinship
        if kinship is not None and kinship.tests_with_whole:
            return self._lods(leads, loci, np.full(len(loci), WHOLE))
        return self.lods_beyond(leads, loci) if len(leads) else self.refit(loci)

    def _lods(self, leads: Indices, loci: Indices, parts: Indices) -> Floats:
        """Fits each locus under the kinship that lacks its one of the `parts`."""
        genome = self.prepared.genome
        held = genome.matrices(leads)
        explained = np.zeros(len(loci))
        for part in np.unique(parts).tolist():
            adjustment = self.model.adjustment(part).holding(held, genome.coding)
            trait = self.model.scan(adjustment).responses
            in_part = np.flatnonzero(parts == part)
            for first in range(0, len(in_part), genome.piece):
                piece = in_part[first : first + genome.piece]
                projected = genome.projected(loci[piece], adjustment)
                explained[piece] = adjustment.explained(projected, genome.coding, trait)[:, 0]
        return lod(explained, len(self.model.values))

    def refit(self, loci: Indices) -> Floats:
        """Makes `lods` exact at these loci, and gives them."""
        rough_loci = loci[~self.is_exact[loci]]
        if len(rough_loci):
            self.lods[rough_loci] = self.lods_beyond(NO_LOCI, rough_loci)
            self.is_exact[rough_loci] = True
        return np.asarray(self.lods[loci])

    @cached_property
    def is_exact(self) -> Mask:
        """Marks the loci at which `lods` is exact, as all are without a kinship and gaps."""
        genome = self.prepared.genome
        return np.full(len(self.lods), genome.kinship is None and genome.wider is None)
