"""A causal gene that is measured twice, or in the wrong tissue, among real co-expression."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from support.planted.mediators import Cohort, standard
from support.planted.routes import PlantedGene, study_around

RELIABILITY = 0.8  # of each layer's measurement, within a genotype


@dataclass(frozen=True)
class _Locus:
    """This is a real gene's eQTL, and a real gene elsewhere that serves as the trait's noise."""

    cohort: Cohort
    gene: int
    snp: int
    donor: int

    @classmethod
    def drawn(cls, cohort: Cohort, random: np.random.Generator) -> "_Locus":
        gene, snp = cohort.eqtls[random.integers(len(cohort.eqtls))]
        elsewhere = ~(abs(cohort.gene_places - cohort.gene_places[gene]) <= 4 * cohort.window)
        return cls(cohort, gene, snp, random.choice(np.flatnonzero(elsewhere)))

    def split(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Gives the part of (samples, genes) that the variant explains, and the rest."""
        x = self.cohort.dosages[:, self.snp]
        explained = np.outer(x, x @ values / len(x))
        return explained, values - explained

    def planted(self, cause: np.ndarray, expression) -> PlantedGene:
        cohort, x = self.cohort, self.cohort.dosages[:, self.snp]
        signal = cohort.qtl**0.5 * cause / (x @ cause / len(x))
        noise = standard(self.split(cohort.expression.to_numpy()[:, [self.donor]])[1][:, 0])
        trait = signal + max(1 - signal.var(), 0.15) ** 0.5 * noise
        region = cohort.snps_near(*cohort.markers.iloc[self.snp], cohort.window)
        lead = cohort.markers.index[region[abs(trait @ cohort.dosages[:, region]).argmax()]]
        trait = pd.Series(trait, cohort.genotypes.index, name="D")
        study = study_around(cohort, self.snp, expression, trait)
        return PlantedGene(study, lead, cohort.expression.columns[self.gene])

    def frame(self, values: np.ndarray) -> pd.DataFrame:
        given = self.cohort.expression
        return pd.DataFrame(values, given.index, given.columns).drop(
            columns=given.columns[self.donor]
        )


def plant_layers(cohort: Cohort, is_chain: bool, seed: list[int]) -> PlantedGene:
    """The trait follows the layer `near`. The layer `far` is its transcript, or another tissue.

    Every gene has the same effect of the locus in both. What differs between the layers is the real
    co-expression of other samples.
    """
    random = np.random.default_rng(seed)
    locus, far = _Locus.drawn(cohort, random), standard(cohort.expression.to_numpy())
    explained, rest = locus.split(far)
    other = locus.split(random.permutation(rest))[1]
    near = explained + (0.8 * rest + 0.6 * other if is_chain else other)
    error = rest.std(axis=0) * (1 / RELIABILITY - 1) ** 0.5
    layers = {
        name: locus.frame(values + error * random.normal(size=values.shape))
        for name, values in random.permutation(np.array([("far", far), ("near", near)], object))
    }
    return locus.planted(near[:, locus.gene], layers)


def plant_unseen(cohort: Cohort, given: pd.DataFrame, seed: list[int]) -> PlantedGene:
    """The trait follows the cohort's expression, but the study has the `given` one instead."""
    locus = _Locus.drawn(cohort, np.random.default_rng(seed))
    return locus.planted(cohort.expression.to_numpy()[:, locus.gene], given)
