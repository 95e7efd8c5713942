"""The order of loci along the genome, and the levels of linkage that all analyses share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices
from causeqtl.data.positions import Spans, unit_of

SAME_LOCUS = 0.5  # the r² from which two variants are one signal; PLINK's default for clumping
LINKED = 0.2  # the r² below which they are unrelated; the customary limit for pruning


@dataclass(frozen=True)
class GenomeMap:
    """A map says where some loci lie. Each array has an entry for each of them."""

    chromosomes: pd.Categorical
    positions: Floats  # NaN where unknown
    rows: Indices  # in the genotypes' file
    unit: str | None

    @classmethod
    def of(cls, markers: pd.DataFrame, rows: Indices) -> "GenomeMap":
        """Takes these rows of a study's marker annotation."""
        unit = unit_of(markers)
        unknown = np.full(len(rows), np.nan)
        names = markers["chromosome"].array[rows] if "chromosome" in markers else unknown
        chromosomes = pd.Categorical(names)
        if unit is None:
            return cls(chromosomes, unknown, rows, unit)
        stated = markers["position"].to_numpy(float)[rows]
        positions = np.where(chromosomes.codes < 0, np.nan, stated)
        return cls(chromosomes, positions, rows, unit)

    @cached_property
    def order(self) -> Indices:
        """Lists the loci along the genome. Those at one place keep the order of their file."""
        return np.lexsort((self.rows, self.positions, self.chromosomes.codes))

    @cached_property
    def ranks(self) -> Indices:
        """Gives each locus its place in that order."""
        return np.argsort(self.order)

    @cached_property
    def codes(self) -> Indices:
        """Numbers the chromosomes of the loci, with -1 for an unknown one."""
        return np.asarray(self.chromosomes.codes, np.intp)

    @cached_property
    def chromosome_names(self) -> np.ndarray:
        return np.asarray(self.chromosomes, object)

    def beside(self, locus: int) -> Indices:
        """Lists the loci on this locus's chromosome, in their order along it.

        The loci whose chromosome is unknown count as one chromosome.
        """
        return self._by_code[self.codes[locus]]

    @cached_property
    def _by_code(self) -> dict[int, Indices]:
        boundaries = np.flatnonzero(np.diff(self.codes[self.order])) + 1
        return {self.codes[loci[0]]: loci for loci in np.split(self.order, boundaries)}

    def usual_gap(self, loci: Indices) -> float:
        """Gives the median distance between neighbours among these loci, or 0 if none has one."""
        along_genome = self.order[np.sort(self.ranks[loci])]
        positions = self.positions[along_genome]
        codes = self.codes[along_genome]
        gaps = positions[1:] - positions[:-1]
        gaps = np.sort(gaps[(gaps > 0) & (codes[1:] == codes[:-1])])
        if not len(gaps):
            return 0.0
        return float(gaps[(len(gaps) - 1) // 2] + gaps[len(gaps) // 2]) / 2

    def by_chromosome(self) -> dict[str, Indices]:
        """Lists, for each chromosome, its loci that have a position, in their order along it."""
        placed = self.order[~np.isnan(self.positions[self.order])]
        boundaries = np.flatnonzero(np.diff(self.chromosomes.codes[placed])) + 1
        groups = np.split(placed, boundaries)
        return {self.chromosomes[loci[0]]: loci for loci in groups if len(loci)}

    def ranges(self, genes: Spans, window: float) -> Indices:
        """Finds the loci within `window` of each gene, as a range of `order`.

        The result is (genes, 2): the first place in that order, and one past the last.
        """
        ranges = np.zeros((len(genes.starts), 2), np.intp)
        for chromosome, loci in self.by_chromosome().items():
            here = genes.on(chromosome)
            places = self.positions[loci]
            ranges[here, 0] = places.searchsorted(genes.starts[here] - window, "left")
            ranges[here, 1] = places.searchsorted(genes.ends[here] + window, "right")
            ranges[here] += self.ranks[loci[0]]
        return ranges
