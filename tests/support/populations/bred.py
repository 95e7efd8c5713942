"""Populations that are bred by simulation, with Haldane's model of crossing over."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtri

from support.populations.population import Population

SAMPLES, LENGTH, BP_PER_CM = 120, 80, 2_000_000
DENSE, SPARSE = 4, 20  # cM between markers
AUTOSOMES, WITH_X = (*"12345",), (*"1234X",)
Random = np.random.Generator


@dataclass(frozen=True)
class Map:
    """A map has evenly spaced markers, and an untyped variant somewhere between each two."""

    places: pd.DataFrame
    typed: np.ndarray
    morgans: np.ndarray  # from the previous variant; infinite at the start of a chromosome

    @classmethod
    def drawn(cls, random: Random, names: tuple[str, ...], step: float, unit: str) -> "Map":
        typed = np.arange(2 * round(LENGTH / step) + 1) % 2 == 0
        shifts = random.uniform(-0.45, 0.45, (len(names), len(typed))) * ~typed
        cm = 1 + step * (np.arange(len(typed)) / 2 + shifts)
        positions = cm.ravel() if unit == "cM" else (cm.ravel() * BP_PER_CM).round()
        places = pd.DataFrame({"chromosome": np.repeat(names, len(typed)), unit: positions})
        gaps = np.diff(cm, prepend=-np.inf).ravel() / 100
        return cls(places.rename("m{}".format), np.tile(typed, len(names)), gaps)

    def gametes(self, random: Random, count: int, selfed: bool = False) -> np.ndarray:
        """Draws which of two parents each of (count, variants) comes from."""
        crossing = (1 - np.exp(-2 * self.morgans)) / 2
        if selfed:  # Haldane and Waddington (1931)
            crossing = 2 * crossing / (1 + 2 * crossing)
        return (random.random((count, len(crossing))) < crossing).cumsum(axis=1) % 2

    def mosaics(self, random: Random, count: int, founders: int, generations: int) -> np.ndarray:
        """Draws which founder each of (count, variants) comes from."""
        shape = count, len(self.morgans)
        breaks = random.random(shape) < 1 - np.exp(-generations * self.morgans)
        starts = np.maximum.accumulate(breaks * np.arange(shape[1]), axis=1)
        return np.take_along_axis(random.integers(founders, size=shape), starts, axis=1)

    def population(self, variants: np.ndarray, **more) -> Population:
        return Population(variants * 1.0, self.places, self.typed, variants * 1.0, **more)


def cross(seed, *, f2, males, step=DENSE, unit="cM", samples=SAMPLES) -> Population:
    """Breeds an F2 or a backcross with this share of males, whose one X is written as 0 or 2."""
    random = np.random.default_rng(seed)
    genome, male = Map.drawn(random, WITH_X, step, unit), np.arange(samples) < males * samples
    on_x, male = (genome.places["chromosome"] == "X").to_numpy(), random.permutation(male)
    maternal, paternal = genome.gametes(random, samples), genome.gametes(random, samples) * f2
    paternal[:, on_x] = maternal[:, on_x] * male[:, np.newaxis]
    sex = pd.DataFrame({"sex": np.where(male, "male", "female")}) if 0 < males < 1 else None
    return genome.population(maternal + paternal, covariates=sex)


def inbred_lines(seed, *, lines=SAMPLES, replicates=1, step=DENSE, unit="cM") -> Population:
    random = np.random.default_rng(seed)
    genome, line = Map.drawn(random, WITH_X, step, unit), np.arange(lines).repeat(replicates)
    variants = 2 * genome.gametes(random, lines, selfed=True)[line]
    return genome.population(variants, lines=line if replicates > 1 else None)


def haploids(seed, *, step=DENSE, unit="bp", samples=SAMPLES) -> Population:
    """Breeds segregants, whose chrX is only the tenth chromosome."""
    random = np.random.default_rng(seed)
    genome = Map.drawn(random, ("chrVII", "chrVIII", "chrIX", "chrX", "chrXI"), step, unit)
    return genome.population(2 * genome.gametes(random, samples))


def four_way_cross(seed, *, step=2, samples=SAMPLES, parents=(1, 2)) -> Population:
    """Breeds (A × B) × (C × D). A variant segregates from one of these numbers of `parents`."""
    random = np.random.default_rng(seed)
    genome = Map.drawn(random, AUTOSOMES, step, "cM")
    patterns = np.array(list(product((0, 1), repeat=4)))
    heterozygous_parents = (patterns[:, ::2] != patterns[:, 1::2]).sum(axis=1)
    segregating = patterns[np.isin(heterozygous_parents, parents)]
    founders = random.choice(segregating, len(genome.typed)).T
    maternal = np.where(genome.gametes(random, samples), founders[0], founders[1])
    paternal = np.where(genome.gametes(random, samples), founders[2], founders[3])
    return genome.population(maternal + paternal)


def diverse_panel(seed, *, strains=90, backcrossed=30) -> Population:
    """Breeds inbred strains of three ancestries, and lines from a backcross of two of them."""
    random = np.random.default_rng(seed)
    # On fewer chromosomes, some of those lines would be copies of each other.
    genome = Map.drawn(random, tuple(map(str, range(1, 13))), 2, "bp")
    shared = random.uniform(0.2, 0.8, len(genome.typed))
    frequencies = random.beta(6 * shared, 6 * (1 - shared), (3, len(shared)))  # Fst is 1/7
    alleles = _haplotypes(random, genome, frequencies[np.arange(strains) % 3])
    donated = genome.gametes(random, backcrossed) & genome.gametes(random, backcrossed)
    lines = np.where(donated, alleles[1], alleles[0])
    return genome.population(2 * np.vstack([alleles, lines]), related=True)


def outbred(seed, *, founders=8, step=DENSE, unit="cM", samples=160) -> Population:
    """Breeds sibships of four from mosaics of the founders, and gives founder probabilities."""
    random = np.random.default_rng(seed)
    genome, family = Map.drawn(random, AUTOSOMES, step, unit), np.arange(samples) // 4
    counts = np.zeros((samples, founders, len(genome.typed)))
    for _parent in range(2):
        first, second = (genome.mosaics(random, family[-1] + 1, founders, 6) for _ in range(2))
        passed = np.where(genome.gametes(random, samples), first[family], second[family])
        counts += passed[:, np.newaxis] == np.arange(founders)[:, np.newaxis]
    variants = founder_variants(random, counts)
    return Population(variants, genome.places, genome.typed, counts / 2, related=True)


def people(seed, *, samples=150) -> Population:
    """Draws unrelated people, with LD between neighbouring SNPs."""
    random = np.random.default_rng(seed)
    genome = Map.drawn(random, AUTOSOMES, 1, "bp")
    frequencies = np.tile(random.uniform(0.15, 0.5, len(genome.typed)), (2 * samples, 1))
    alleles = _haplotypes(random, genome, frequencies)
    places = genome.places.assign(bp=genome.places["bp"] // 20)  # a SNP every 100 kb
    return Map(places, genome.typed, genome.morgans).population(alleles[::2] + alleles[1::2])


def founder_variants(random: Random, counts: np.ndarray) -> np.ndarray:
    """Gives half the founders one allele, at each variant of (samples, founders, variants)."""
    carriers = random.random(counts.shape[1:]).argsort(axis=0) % 2
    return np.einsum("nfv,fv->nv", counts, carriers)


def _haplotypes(random: Random, genome: Map, frequencies: np.ndarray) -> np.ndarray:
    """Draws alleles at (haplotypes, variants), from normal values that drift along the genome."""
    latent, kept = random.normal(size=frequencies.shape), np.exp(-10 * genome.morgans)
    for variant in range(1, len(kept)):
        latent[:, variant] *= np.sqrt(1 - kept[variant] ** 2)
        latent[:, variant] += kept[variant] * latent[:, variant - 1]
    return (latent < ndtri(frequencies)) * 1


BRED: dict[str, Callable[[int], Population]] = {
    "F2, females": partial(cross, f2=True, males=0, unit="bp"),
    "F2, both sexes": partial(cross, f2=True, males=0.5),
    "F2, both sexes, sparse": partial(cross, f2=True, males=0.5, step=SPARSE, unit="bp"),
    "backcross, males": partial(cross, f2=False, males=1),
    "backcross, females, sparse": partial(cross, f2=False, males=0, step=SPARSE),
    "backcross, both sexes": partial(cross, f2=False, males=0.5, unit="bp"),
    "inbred lines": partial(inbred_lines, unit="bp"),
    "inbred lines, sparse": partial(inbred_lines, step=SPARSE),
    "inbred lines, replicated": partial(inbred_lines, lines=50, replicates=3),
    "haploids": haploids,
    "diverse panel": diverse_panel,
    "outbred founders": outbred,
    "unrelated people": people,
}
