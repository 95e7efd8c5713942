"""The samples of a simulation: their genotypes, their noise, and what goes unmeasured."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causeqtl.base.arrays import Floats
from causeqtl.simulation.truth import Simulation

HEAVY_TAIL_FREEDOM = 3
ANCESTRY_FST = 0.15
SHARED_VARIANCE = 0.5  # what a family, or an ancestry group, adds to the noise


@dataclass(frozen=True)
class Population:
    random: np.random.Generator
    samples: int
    heavy_tails: bool = False
    missing: float = 0.0
    families: int = 0
    ancestry_groups: int = 0

    def _family(self) -> NDArray[np.int64]:
        return np.arange(self.samples) * (self.families or self.samples) // self.samples

    def _group(self) -> NDArray[np.int64]:
        return self._family() % self.ancestry_groups

    def genotypes(self, frequencies: Floats, block: int = 1) -> NDArray[np.int64]:
        """Draws genotypes, with a frequency for each block of SNPs in LD. Families are sibships."""
        random, founders = self.random, self.families or self.samples
        chances = np.broadcast_to(frequencies, (founders, len(frequencies)))
        if self.ancestry_groups:
            weight = 1 / ANCESTRY_FST - 1
            drifted = random.beta(
                weight * frequencies,
                weight * (1 - frequencies),
                (self.ancestry_groups, len(frequencies)),
            )
            chances = drifted[np.arange(founders) % self.ancestry_groups]
        if block == 1 and not self.families:
            return np.asarray(random.binomial(2, chances))

        def transmitted() -> NDArray[np.bool_]:
            first = self._haplotypes(chances, block)
            if not self.families:
                return first
            second, family = self._haplotypes(chances, block), self._family()
            takes_first = random.random((self.samples, len(frequencies), 1)) < 0.5
            return np.where(takes_first, first[family], second[family])

        return (transmitted().astype(np.int64) + transmitted()).reshape(self.samples, -1)

    def _haplotypes(self, chances: Floats, block: int) -> NDArray[np.bool_]:
        alleles = self.random.random((*chances.shape, block)) < chances[..., np.newaxis]
        for snp in range(1, block):
            copied = self.random.random(chances.shape) < 0.6**0.5  # neighbours have r² = 0.6
            alleles[..., snp] = np.where(copied, alleles[..., snp - 1], alleles[..., snp])
        return alleles

    def noise(self, columns: int, variance: float) -> Floats:
        random, shape = self.random, (self.samples, columns)
        if self.heavy_tails:
            noise = (
                random.standard_t(HEAVY_TAIL_FREEDOM, shape) * (1 - 2 / HEAVY_TAIL_FREEDOM) ** 0.5
            )
        else:
            noise = random.normal(size=shape)
        for count, members in ((self.families, self._family), (self.ancestry_groups, self._group)):
            if count:
                noise += random.normal(0, SHARED_VARIANCE**0.5, (count, columns))[members()]
        return np.asarray(noise * variance**0.5)

    def observed(self, simulation: Simulation) -> Simulation:
        """Hides some values, and gives the families and groups as covariates."""
        columns = {}
        if self.families:
            columns["family"] = [f"F{number + 1}" for number in self._family()]
        if self.ancestry_groups:
            columns["ancestry"] = [f"A{number + 1}" for number in self._group()]
        covariates = pd.DataFrame(columns, index=simulation.genotypes.index) if columns else None
        genotypes, expression = (
            table.mask(self.random.random(table.shape) < self.missing) if self.missing else table
            for table in (simulation.genotypes, simulation.expression)
        )
        return replace(
            simulation, genotypes=genotypes, expression=expression, covariates=covariates
        )
