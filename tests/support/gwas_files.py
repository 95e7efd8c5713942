"""A made-up cohort, and a GWAS of other people."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.stats import norm

import causeqtl as cq
from support.breeding import gametes

SNPS, PEOPLE = 120, 40_000
PAIRS = ["AG", "CT", "GA", "TC", "AC", "GT", "AT", "CG", "TG", ("T", "TGA")]
MARKERS = pd.DataFrame(
    {
        "chromosome": np.repeat(["5", "6"], SNPS // 2),
        "position": 30_000_000 + 3000 * (np.arange(SNPS) % (SNPS // 2)),
        "counted_allele": [PAIRS[snp % 10][0] for snp in range(SNPS)],
        "other_allele": [PAIRS[snp % 10][1] for snp in range(SNPS)],
    }
).rename("rs{}".format)
GENES = MARKERS.iloc[[25, 45, 90, 105], :2].set_axis(["two", "silent", "one", "far"])


def people(random, count):
    """Some haplotypes carry no counted allele, so that frequencies can tell the strand."""
    halves = (
        gametes(random, count, 2, SNPS // 2, 4)
        * (random.random((count, 2)) < 0.6).repeat(SNPS // 2, 1)
        for _ in "ab"
    )
    return pd.DataFrame(sum(halves), columns=MARKERS.index).rename("S{}".format)


def expression(random, calls):
    """The gene `two` has two eQTLs, and `one` has one."""
    genes = pd.DataFrame(random.normal(size=(len(calls), 4)), calls.index, GENES.index)
    genes["two"] += 0.9 * calls["rs10"] - 0.7 * calls["rs42"]
    genes["one"] += calls["rs91"]
    return genes


def trait_of(random, calls, size):
    return size * expression(random, calls)[["two", "one"]].sum(axis=1) + random.normal(
        size=len(calls)
    )


@cache
def made_up(seed=0):
    """Gives the inputs of a cohort, and a GWAS in the layout of GWAS-SSF."""
    random = np.random.default_rng(seed)
    calls, others = people(random, 400), people(random, PEOPLE)
    trait = trait_of(random, others, 0.1)
    errors = (trait.std() / others.std() / np.sqrt(PEOPLE)).to_numpy()
    betas = errors * others.corrwith(trait).to_numpy() * np.sqrt(PEOPLE)
    gwas = {
        "chromosome": MARKERS["chromosome"],
        "base_pair_location": MARKERS["position"],
        "effect_allele": MARKERS["counted_allele"],
        "other_allele": MARKERS["other_allele"],
        "beta": betas,
        "standard_error": errors,
        "effect_allele_frequency": others.mean() / 2,
        "p_value": 2 * norm.sf(np.abs(betas / errors)),
        "rsid": MARKERS.index,
        "n": PEOPLE,
    }
    inputs = {
        "genotypes": calls,
        "expression": expression(random, calls),
        "markers": MARKERS,
        "genes": GENES,
    }
    return inputs, pd.DataFrame(gwas).reset_index(drop=True)


@cache
def study():
    return cq.Study(**made_up()[0])
