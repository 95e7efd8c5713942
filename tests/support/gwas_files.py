"""A made-up cohort and GWAS, and that GWAS as each program writes it."""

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


def as_written(gwas, program):
    """Gives the text of a program's file."""
    own = dict(
        zip(
            ["chr", "pos", "ea", "oa", "b", "se", "f", "p", "id", "n"],
            (column for _, column in gwas.items()),
            strict=True,
        )
    )
    swapped = gwas.index % 3 == 0
    own |= {"z": own["b"] / own["se"], "lp": -np.log10(own["p"]), "or": np.exp(own["b"])}
    own |= {"ref": own["oa"].mask(swapped, own["ea"]), "alt": own["ea"].mask(swapped, own["oa"])}
    own |= {"e": own["ea"].str.lower(), "o": own["oa"].str.lower(), "half": own["n"] // 2}
    own |= {"place": own["chr"] + ":" + own["pos"].astype(str)}
    own["cell"] = (
        pd.concat([own[name] for name in ("b", "se", "lp", "f", "n")], axis=1)
        .astype(str)
        .agg(":".join, axis=1)
    )
    header, cells = (line.split() for line in LAYOUTS[program])
    table = pd.DataFrame(
        {name: own.get(cell, cell) for name, cell in zip(header, cells, strict=True)}
    )
    if "TEST" in table:
        table = pd.concat([table, table.assign(TEST="SEX", **{header[-3]: 1})])
    text = table.to_csv(sep=" " if program in ("regenie", "ma") else "\t", index=False)
    return "##fileformat=VCFv4.2\n##contig=<ID=5>\n" * (program == "GWAS-VCF") + text


LAYOUTS = {
    "PLINK 2": (
        "#CHROM POS ID REF ALT A1 A1_FREQ TEST OBS_CT BETA SE T_STAT P",
        "chr pos id ref alt ea f ADD n b se z p",
    ),
    "PLINK 2, logistic": (
        "#CHROM POS ID REF ALT A1 A1_FREQ TEST OBS_CT OR LOG(OR)_SE Z_STAT LOG10_P",
        "chr pos id ref alt ea f ADD n or se z lp",
    ),
    "regenie": (
        "CHROM GENPOS ID ALLELE0 ALLELE1 A1FREQ N TEST BETA SE LOG10P EXTRA",
        "chr pos id oa ea f n ADD b se lp NA",
    ),
    "SAIGE": (
        "CHR POS MarkerID Allele1 Allele2 AF_Allele2 BETA SE Tstat p.value N_case N_ctrl",
        "chr pos id oa ea f b se 7 p half half",
    ),
    "BOLT-LMM": (
        "SNP CHR BP GENPOS ALLELE1 ALLELE0 A1FREQ BETA SE P_BOLT_LMM_INF",
        "id chr pos 0.3 ea oa f b se p",
    ),
    "fastGWA": ("CHR SNP POS A1 A2 N AF1 BETA SE P", "chr id pos ea oa n f b se p"),
    "METAL": (
        "MarkerName Allele1 Allele2 Freq1 Effect StdErr P-value Direction",
        "place e o f b se p +-",
    ),
    "METAL, by sample size": (
        "MarkerName Allele1 Allele2 Freq1 Weight Zscore P-value",
        "id e o f n z p",
    ),
    "ma": ("SNP A1 A2 freq b se p N", "id ea oa f b se p n"),
    "GWAS-VCF": (
        "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT trait",
        "chr pos id oa ea . PASS . ES:SE:LP:AF:SS cell",
    ),
    "odds ratios and p": ("rsid EA NEA EAF OR P", "id ea oa f or p"),
}
