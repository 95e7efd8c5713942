"""The coverage and width of intervals on real genotypes, when the acting variant is not typed."""

import numpy as np

from support.intervals import coverage
from support.planted.mediators import load
from support.populations import REAL, Population

EXPLAINED = 0.2, 0.4, 0.7  # of the trait's variance
HUMAN_SNPS = slice(0, 20_000)


def populations():
    for name in ("yeast", "BxH", "BXD", "B6xBTBR"):
        yield name, REAL[name](0, samples=1000, markers=10_000)
    people = load("human")
    calls = people.genotypes.to_numpy(float)[:, HUMAN_SNPS]
    places = people.markers[HUMAN_SNPS].set_axis(["chromosome", "bp"], axis=1)
    typed = np.ones(len(places), bool)
    yield "people", Population(calls, places.astype({"chromosome": str}), typed, calls)


if __name__ == "__main__":
    for name, population in populations():
        numbers, unit = np.arange(len(population.places)), population.places.columns[1]
        size, shown = (1e6, "Mb") if unit == "bp" else (1, unit)
        for markers, typed in ("3 in 4", numbers % 4 > 0), ("1 in 10", numbers % 10 == 0):
            results = [coverage(population, typed, share, 300) for share in EXPLAINED]
            cells = " | ".join(f"{held:.2f}; {width / size:.3g}" for held, width in results)
            print(f"| {name} | {markers} | {cells} | {shown} |")
