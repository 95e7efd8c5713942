"""A made-up cross of haploids with as many genes as yeast has, in which one of them acts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import causeqtl as cq
from support.breeding import gametes

MARKERS = 200  # on each of two chromosomes
SPACING = 3000
CAUSE = "g150"
AT = "m100"  # which lies within that gene


@dataclass(frozen=True)
class DenseCross:
    calls: pd.DataFrame
    trait: pd.Series
    markers: pd.DataFrame
    genes: pd.DataFrame

    @classmethod
    def bred(cls, seed, samples=400):
        random = np.random.default_rng(seed)
        places = {
            "chr": np.repeat([1, 2], MARKERS),
            "bp": SPACING * np.tile(range(MARKERS), 2) + 500,
        }
        markers = pd.DataFrame(places).rename("m{}".format)
        ids = [f"S{number}" for number in range(samples)]
        calls = pd.DataFrame(2 * gametes(random, samples, 2, MARKERS, 1), ids, markers.index)
        starts = 2000 * np.tile(np.arange(300), 2) + 1
        genes = pd.DataFrame({"chr": np.repeat([1, 2], 300), "start": starts, "end": starts + 1500})
        trait = (0.5 * calls[AT] + random.normal(size=samples)).rename("y")
        return cls(calls, trait, markers, genes.rename("g{}".format))

    def study(self, **inputs):
        given = {"genotypes": self.calls, "phenotypes": self.trait}
        return cq.Study(**given | {"markers": self.markers, "genes": self.genes} | inputs)

    def judged(self, **inputs):
        return cq.mediate(self.study(**inputs), at=AT, permutations=0, threads=1, progress=False)
