"""Which traits can share their shuffles: those whose residuals are distributed alike."""

from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.preparation import Prepared
from causeqtl.stats.error_rates import p_fwer
from causeqtl.stats.scan import pointwise_p
from causeqtl.stats.shuffles import equalise_spreads

FEW_STRATA = 3  # among so few, such as the sexes, it matters which has the widest spread
ANCHOR = 0.02  # the share of the shuffles from whose lowest the tail is extended


@dataclass(frozen=True)
class Null:
    """A null has the highest LOD of each shuffle of one trait, and serves those like it."""

    maxima: Floats
    is_normal: bool  # its residuals have neither heavy tails nor unequal spreads

    def p_extended(self, genome: Genome, lods: Floats) -> Floats:
        """Gives p_fwer, and beyond the highest shuffle extends it by theory.

        The chance that a genome's highest LOD exceeds t falls as t times that at one locus (Lander
        and Botstein 1989). Without that, a few true loci among thousands of traits could not pass.
        """
        p_values = p_fwer(self.maxima, lods)
        if not self.is_normal or not len(self.maxima):
            return p_values
        anchor = np.quantile(self.maxima, 1 - ANCHOR, method="lower")
        sizes = len(genome.cohort.rows), genome.cohort.design.degrees_of_freedom, genome.coding.rank
        tails = lods * pointwise_p(lods, *sizes) / (anchor * pointwise_p(anchor, *sizes))
        extended = np.minimum(p_values, p_fwer(self.maxima, anchor) * tails)
        return np.where(lods > self.maxima.max(), extended, p_values)


def alike(prepared: Prepared) -> list[tuple[int, Indices, bool]]:
    """Divides the traits by the tails of their residuals, and by their spreads in the strata.

    For each class it gives a typical trait, the members, and whether they are like normal ones.
    """
    residuals, strata = prepared.cohort.adjustment.unit(prepared.phenotypes.values), prepared.strata
    kurtosis = (residuals**4).sum(axis=1) * len(strata) / 3  # 1 for a normal distribution
    keys = np.zeros((len(residuals), 3))
    keys[:, 0] = np.rint(np.log2(kurtosis + 1e-9))
    if len(sizes := np.bincount(strata)) > 1:
        members = strata[:, np.newaxis] == np.arange(len(sizes))
        variances = residuals**2 @ members * len(strata) / np.maximum(sizes, 1)
        unequal = equalise_spreads(residuals, strata)
        keys[:, 1] = unequal * np.ceil(2 * np.log2(variances.max(axis=1) + 1e-9))
        keys[:, 2] = unequal * variances.argmax(axis=1) * (len(sizes) <= FEW_STRATA)
    kinds, labels = np.unique(keys, axis=0, return_inverse=True)
    # Ranks give many traits one kurtosis. Their values then decide, so that names play no part.
    order = np.lexsort((*prepared.phenotypes.values[:, :8].T, kurtosis.round(9)))
    classes = [order[labels.ravel()[order] == number] for number in range(len(kinds))]
    return [
        (int(own[len(own) // 2]), own, bool(kind[0] <= 0 and kind[1] == 0))
        for own, kind in zip(classes, kinds, strict=True)
    ]
