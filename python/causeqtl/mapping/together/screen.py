"""A rough scan of many traits at once, which says where each needs its exact LODs.

It works in single precision, with one heritability for all of its traits. Loci that are held fixed
are taken out of the trait alone, which understates the LODs of those linked to them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.kinship import WHOLE
from causeqtl.execution.runtime import Map
from causeqtl.mapping.trait import NullModel
from causeqtl.stats.adjustment import Adjustment, mean_filled
from causeqtl.stats.effects import least_squares
from causeqtl.stats.scan import lod, products

Rough = NDArray[np.float32]
HERITABILITY_STEP = 0.1
_LEAST_LEFT = 1e-7  # of a trait, in single precision


def heritability_levels(genome: Genome, traits: Floats) -> Floats:
    """Gives each of (traits, samples) the heritability at which it is screened."""
    if genome.kinship is None:
        return np.zeros(len(traits))
    fitted = genome.kinship.model().heritabilities(genome.cohort.adjustment.rows(traits))
    return np.asarray((fitted.round(6) // HERITABILITY_STEP + 0.5) * HERITABILITY_STEP)


@dataclass(frozen=True)
class Screen:
    genome: Genome
    heritability: float

    def lods(self, traits: Floats, leads: Sequence[Indices], each: Map) -> Rough:
        """Scans (traits, samples), each beyond equally many leads, and gives (traits, loci)."""
        genome, samples = self.genome, traits.shape[1]
        if len(leads[0]):
            held = genome.matrices(np.concatenate(leads))
            columns, whole = mean_filled(held.reshape(-1, samples)), self._adjustment(WHOLE)
            shape = len(traits), -1, samples
            slopes, _ = least_squares(
                whole.rows(columns).reshape(shape), whole.rows(traits)[:, None]
            )
            traits = traits - (slopes @ columns.reshape(shape))[:, 0]
        lods = np.empty((len(traits), len(genome)), np.float32)
        for loci, left_out in genome.stretches:
            adjustment = self._adjustment(left_out)
            parts = _explained(genome, loci, adjustment, adjustment.unit(traits), each)
            lods[:, loci.start : loci.stop] = np.vstack(list(parts)).T
        return np.asarray(
            np.log10(np.maximum(1 - lods, _LEAST_LEFT, out=lods), out=lods) * (-samples / 2)
        )

    def _adjustment(self, left_out: int) -> Adjustment:
        return replace(self.genome.adjustment(left_out), heritability=self.heritability)


def shuffled_maxima(genome: Genome, model: NullModel, count: int, each: Map) -> Floats:
    """Gives the highest LOD of each of so many shuffles of a trait."""
    highest = np.zeros(count)
    for loci, left_out in genome.stretches:
        adjustment = model.adjustment(left_out)
        responses = adjustment.rotated(model.shuffles(left_out, count).responses)
        for part in _explained(genome, loci, adjustment, responses, each):
            highest = np.maximum(highest, part.max(axis=0))
    return lod(highest, len(model.values))


def _explained(
    genome: Genome, loci: range, adjustment: Adjustment, responses: Floats, each: Map
) -> Iterator[Rough]:
    """Gives the shares of adjusted responses that loci explain, in pieces of (loci, responses)."""
    rough = responses.astype(np.float32)

    def scan(first: int) -> Rough:
        bases = genome.bases(loci[first : first + genome.piece], adjustment).astype(np.float32)
        slopes = products(bases, rough)
        return np.asarray(np.einsum("vcr,vcr->vr", slopes, slopes))

    return each(scan, range(0, len(loci), genome.piece))
