"""The samples of a simulation: their genotypes, their noise, and what goes unmeasured."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causeqtl.base.arrays import Floats
from causeqtl.simulation.truth import Simulation

HEAVY_TAIL_FREEDOM = 3  # the degrees of freedom of Student's t
ANCESTRY_FST = 0.15  # how far the allele frequencies of ancestry groups have drifted apart
NEIGHBOUR_R2 = 0.6  # of neighbouring SNPs in a block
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
        chances = self._frequencies_by_family(frequencies)
        if block == 1 and not self.families:
            return np.asarray(self.random.binomial(2, chances))
        maternal = self._transmitted(chances, block)
        paternal = self._transmitted(chances, block)
        return (maternal.astype(np.int64) + paternal).reshape(self.samples, -1)

    def _frequencies_by_family(self, frequencies: Floats) -> Floats:
        """Gives (families, blocks). Without families, each sample is a family of its own."""
        families = self.families or self.samples
        if not self.ancestry_groups:
            return np.broadcast_to(frequencies, (families, len(frequencies)))
        # The groups drift as in Balding and Nichols's model.
        weight = 1 / ANCESTRY_FST - 1
        drifted = self.random.beta(
            weight * frequencies,
            weight * (1 - frequencies),
            (self.ancestry_groups, len(frequencies)),
        )
        return drifted[np.arange(families) % self.ancestry_groups]

    def _transmitted(self, chances: Floats, block: int) -> NDArray[np.bool_]:
        """Draws what each sample gets from one parent, as (samples, blocks, SNPs of a block)."""
        first = self._haplotypes(chances, block)
        if not self.families:
            return first
        second = self._haplotypes(chances, block)
        family = self._family()
        takes_first = self.random.random((self.samples, chances.shape[1], 1)) < 0.5
        return np.where(takes_first, first[family], second[family])

    def _haplotypes(self, chances: Floats, block: int) -> NDArray[np.bool_]:
        alleles = self.random.random((*chances.shape, block)) < chances[..., np.newaxis]
        for snp in range(1, block):
            copied = self.random.random(chances.shape) < NEIGHBOUR_R2**0.5
            alleles[..., snp] = np.where(copied, alleles[..., snp - 1], alleles[..., snp])
        return alleles

    def noise(self, columns: int, variance: float) -> Floats:
        """Draws (samples, columns). What families and groups share comes on top of `variance`."""
        random = self.random
        shape = (self.samples, columns)
        if self.heavy_tails:
            to_unit_variance = (1 - 2 / HEAVY_TAIL_FREEDOM) ** 0.5
            noise = random.standard_t(HEAVY_TAIL_FREEDOM, shape) * to_unit_variance
        else:
            noise = random.normal(size=shape)
        shared_spread = SHARED_VARIANCE**0.5
        if self.families:
            noise += random.normal(0, shared_spread, (self.families, columns))[self._family()]
        if self.ancestry_groups:
            noise += random.normal(0, shared_spread, (self.ancestry_groups, columns))[self._group()]
        return np.asarray(noise * variance**0.5)

    def sparse_loadings(self, factors: int, genes: int, spread: float, share: float) -> Floats:
        """Draws the (factors, genes) effects of hidden factors, each on a `share` of the genes."""
        loadings = self.random.normal(0, spread, (factors, genes))
        is_target = self.random.random((factors, genes)) < share
        return np.where(is_target, loadings, 0)

    def observed(self, simulation: Simulation) -> Simulation:
        """Hides some values, and gives the families and groups as covariates."""
        columns = {}
        if self.families:
            columns["family"] = [f"F{number + 1}" for number in self._family()]
        if self.ancestry_groups:
            columns["ancestry"] = [f"A{number + 1}" for number in self._group()]
        covariates = pd.DataFrame(columns, index=simulation.genotypes.index) if columns else None
        genotypes = self._with_gaps(simulation.genotypes)
        expression = self._with_gaps(simulation.expression)
        return replace(
            simulation, genotypes=genotypes, expression=expression, covariates=covariates
        )

    def _with_gaps(self, table: pd.DataFrame) -> pd.DataFrame:
        if not self.missing:
            return table
        return table.mask(self.random.random(table.shape) < self.missing)
