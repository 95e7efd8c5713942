"""A small made-up cross in which gene g0 lies on the locus, for the tests of designs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import causeqtl as cq
from support.breeding import f2, gametes

AT, GENES = 15, 45
MARKERS = pd.DataFrame(
    {"chromosome": np.repeat([*"123"], 30), "cM": 3.0 * (np.arange(90) % 30)}
).rename("m{}".format)
PLACES = MARKERS.iloc[np.r_[AT, np.delete(np.arange(0, 90, 2), 7)]].set_axis(
    [f"g{gene}" for gene in range(GENES)]
)


@dataclass
class Mice:
    random: np.random.Generator
    genotypes: pd.DataFrame

    @classmethod
    def bred(cls, seed, samples=300, inbred=False) -> "Mice":
        random = np.random.default_rng(seed)
        calls = 2 * gametes(random, samples, 3, 30, 15) if inbred else f2(random, samples, 3, 30, 3)
        return cls(random, pd.DataFrame(calls, [f"S{i:03}" for i in range(samples)], MARKERS.index))

    @property
    def x(self) -> pd.Series:
        return self.genotypes[f"m{AT}"]

    @property
    def sex(self) -> pd.Series:
        return pd.Series(np.resize(["female", "male"], len(self.x)), self.x.index, name="sex")

    def noise(self, ids=None) -> pd.Series:
        ids = self.x.index if ids is None else ids
        return pd.Series(self.random.normal(size=len(ids)), ids)

    def layer(self, g0: pd.Series) -> pd.DataFrame:
        """Gives noise for every other gene."""
        values = self.random.normal(size=(len(g0), GENES))
        return pd.DataFrame(values, g0.index, PLACES.index).assign(g0=g0)

    def study(self, expression, trait, covariates=None, **more) -> cq.Study:
        given = {"genotypes": self.genotypes, "markers": MARKERS, "genes": PLACES} | more
        return cq.Study(
            expression=expression, phenotypes=trait.rename("y"), covariates=covariates, **given
        )


def individuals(strains, counts, prefix):
    """Gives each individual's strain, by its ID."""
    strain_ids = np.repeat(strains.x.index, counts)
    return pd.Series(strain_ids, [f"{prefix}{number}" for number in range(len(strain_ids))])


def measured(strains, mice, values, sd=1.0):
    return values[mice].set_axis(mice.index) + sd * strains.noise(mice.index)


def sample_map(*groups):
    return pd.concat(groups).rename("genotypes").rename_axis("mouse").reset_index()


def mediate(study, **options):
    return cq.mediate(study, **{"permutations": 99, "threads": 1} | options)


def lods(result) -> pd.Series:
    return result.profile.query("snp != ''").set_index("snp")["lod"]


def least_squares_lods(genotypes, trait, null, terms=lambda x: [x], weights=None) -> np.ndarray:
    """Compares at each marker the columns `null` with those and the marker's `terms`."""
    roots = np.sqrt(np.ones(len(trait)) if weights is None else np.asarray(weights))

    def left(*columns):
        design = np.column_stack([np.ones(len(trait)), *null, *columns]) * roots[:, np.newaxis]
        scaled = np.asarray(trait) * roots
        return np.log10(((scaled - design @ np.linalg.lstsq(design, scaled, None)[0]) ** 2).sum())

    return np.array([len(trait) / 2 * (left() - left(*terms(x))) for _, x in genotypes.items()])
