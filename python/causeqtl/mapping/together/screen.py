"""A rough scan of many traits at once, which says where each needs its exact LODs.

It works in single precision, with one heritability for all of its traits. Loci that are held fixed
are taken out of the trait alone, which understates the LODs of those linked to them.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.genome import Genome, Stretch
from causeqtl.cohort.kinship import WHOLE
from causeqtl.stats.adjustment import Adjustment, mean_filled
from causeqtl.stats.effects import least_squares

Rough = NDArray[np.float32]
HERITABILITY_STEP = 0.1
VALUES_PER_PIECE = 1 << 20
MOST_KEPT_BYTES = 1 << 30  # of adjusted loci; a larger genome is read again for each scan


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
    _bases: dict[int, Rough] = field(default_factory=dict)  # by the first locus of a piece

    def lods(self, traits: Floats, leads: Sequence[Indices], threads: Executor) -> Rough:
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
        parts = list({stretch.left_out for stretch in genome.stretches})
        units = threads.map(lambda part: self._adjustment(part).unit(traits).astype("f4"), parts)
        responses = dict(zip(parts, units, strict=True))
        lods = np.empty((len(traits), len(genome)), np.float32)

        def scan(piece: Stretch) -> None:
            bases = self._read(piece)
            products = responses[piece.left_out] @ bases.reshape(-1, samples).T
            products = products.reshape(len(traits), *bases.shape[:2])
            left = np.maximum(1 - np.einsum("tcv,tcv->tv", products, products), 1e-7)
            lods[:, piece.loci.start : piece.loci.stop] = np.log10(left) * (-samples / 2)

        size = max(VALUES_PER_PIECE // (samples * genome.coding.width), 1)
        list(threads.map(scan, genome.blocks(size)))
        return lods

    def _adjustment(self, left_out: int) -> Adjustment:
        plain, kinship = self.genome.cohort.adjustment, self.genome.kinship
        if kinship is None:
            return plain
        return replace(plain, model=kinship.for_scan(left_out), heritability=self.heritability)

    def _read(self, piece: Stretch) -> Rough:
        """Gives adjusted loci as (rank, loci, samples)."""
        if (bases := self._bases.get(piece.loci.start)) is None:
            exact = self.genome.bases(np.array(piece.loci), self._adjustment(piece.left_out))
            bases = np.ascontiguousarray(exact.swapaxes(0, 1), np.float32)
            if bases[:, 0].nbytes * len(self.genome) <= MOST_KEPT_BYTES:
                self._bases[piece.loci.start] = bases
        return bases
