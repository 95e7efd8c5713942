"""A mediator, or none, at a real locus, seen through a cohort and through a GWAS of other people.

The 716 haplotypes of Geuvadis on chromosome 22 are the population, and the eQTLs fitted to its real
expression are the truth. The cohort is drawn anew from them, so it only estimates LD and eQTLs.
"""

import gzip
import tarfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import norm, rankdata

import causeqtl as cq
from support.eqtl_files import nominal

EXAMPLES = Path("/usr/share/doc/qtltools/examples/examples.tar.xz")  # of Debian's qtltools-example
MEDIATED = ["one eQTL", "several eQTLs", "second signal", "shared with a neighbour"]
KINDS = [*MEDIATED, "same variant", "linked variant", "unrelated variant"]
DESIGNS = ["matched", "harsh", "flipped signs", "mixed sizes", "a million people", "imputed"]
VARIANTS = 600  # about 250 kb


def unit(values):
    return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-9)


@cache
def population():
    """Gives (variants, haplotypes), their positions, (people, genes) and the genes' positions."""
    with tarfile.open(EXAMPLES) as archive:
        vcf, bed, covariates = (
            gzip.decompress(archive.extractfile(f"./{name}.gz").read()).splitlines()
            for name in (
                "genotypes.chr22.vcf",
                "genes.50percent.chr22.bed",
                "genes.covariates.pc50.txt",
            )
        )
    records = [line.split(b"\t", 9) for line in vcf if not line.startswith(b"#")]
    haplotypes = np.array([np.frombuffer(own[9], "u1")[::2] == ord("1") for own in records])
    genes = [line.split() for line in bed[1:]]
    values = norm.ppf((rankdata(np.array([own[6:] for own in genes], float).T, axis=0) - 0.5) / 358)
    known = unit(np.array([line.split()[1:] for line in covariates[1:24]], float).T)
    values = unit(values - known @ np.linalg.lstsq(known, values, None)[0]).astype("f4")
    return (
        haplotypes,
        np.array([int(own[1]) for own in records]),
        values,
        np.array([int(own[2]) for own in genes]),
    )


def fitted_eqtls(dosages, gene):
    """Chooses up to three variants in turn, while one has t above 4 beyond the others."""
    chosen = []
    while len(chosen) < 3:
        sizes = (dosages**2).sum(axis=0)
        shares = (sizes > 0.3 * len(gene)) * (gene @ dosages) ** 2 / (sizes + 1e-9) / (gene @ gene)
        if len(gene) * shares.max() < 16 * (1 - shares.max()):
            break
        chosen.append(best := shares.argmax())
        x = dosages[:, best] / np.sqrt(sizes[best])
        dosages, gene = dosages - np.outer(x, x @ dosages), gene - x * (x @ gene)
    return chosen


def real_region(random, several, neighbours):
    """Draws a region whose first gene has an eQTL of 5% or more, and fits all of its eQTLs."""
    haplotypes, positions, values, places = population()
    while True:
        gene = random.integers(len(places))
        first = positions.searchsorted(places[gene]) - random.integers(150, VARIANTS - 150)
        rows = np.clip(first, 0, len(positions) - VARIANTS) + np.arange(VARIANTS)
        own = haplotypes[rows].T.astype("f4")
        dosages = unit(own[::2] + own[1::2])
        inside = (places >= positions[rows[0]]) & (places <= positions[rows[-1]])
        genes = np.r_[gene, np.setdiff1d(np.flatnonzero(inside), gene)]
        is_strong = ((values[:, gene] @ dosages / len(dosages)) ** 2).max() >= 0.05
        if (
            is_strong
            and len(genes) > neighbours
            and (len(fitted_eqtls(dosages, values[:, gene])) > 1) == several
        ):
            break
    effects, taken = np.zeros((VARIANTS, len(genes))), []
    for column, gene in enumerate(values[:, genes].T):
        # Genes whose variants have r² above 0.8 get one, or they would be too easy to tell apart.
        chosen = {
            next((k for k in taken if (dosages[:, j] @ dosages[:, k] / len(gene)) ** 2 > 0.8), j)
            for j in fitted_eqtls(dosages, gene)
        }
        if chosen := sorted(chosen):
            effects[chosen, column] = np.linalg.lstsq(dosages[:, chosen], gene, None)[0]
        taken += chosen
    return own, positions[rows], places[genes], effects, values[:, genes] - dosages @ effects


@dataclass
class PlantedLocus:
    kind: str
    dosages: np.ndarray  # (people, variants)
    expression: np.ndarray  # (people, genes); the first is the mediator, if there is one
    gene_positions: np.ndarray
    gwas: pd.DataFrame
    # From these, further people and tissues are drawn.
    haplotypes: np.ndarray  # (haplotypes, all variants)
    seen: np.ndarray  # marks the variants that the study has
    eqtls: np.ndarray  # (all variants, genes)
    noise: np.ndarray  # (people, genes)
    effects: np.ndarray  # of all variants on the trait, for each SD of their dosages

    def people(self, random, count):
        return self.haplotypes[random.integers(len(self.haplotypes), size=(2, count))].sum(axis=0)

    def measured(self, random, count, share):
        """Gives the dosages of new people, and a trait of which the locus explains this share."""
        dosages = self.people(random, count)
        by_locus = np.sqrt(share) * unit(unit(dosages) @ self.effects)
        return dosages[:, self.seen], by_locus + np.sqrt(1 - share) * random.normal(size=count)

    def other_tissue(self, random):
        """Gives the dosages and expression of new people, in a tissue that does not matter.

        Half of the neighbours keep their eQTLs. Other genes have as strong ones at other variants.
        """
        eqtls = self.eqtls.copy()
        for gene in range(eqtls.shape[1]):
            if gene == 0 or random.random() < 0.5:
                eqtls[:, gene] = random.permutation(eqtls[:, gene])
        dosages = self.people(random, len(self.noise))
        return dosages[:, self.seen], unit(dosages) @ eqtls + random.permutation(self.noise)


def plant_locus(seed, kind, design="matched") -> PlantedLocus:
    """The locus explains 0.03% to 0.3% of the trait, in 50,000 to 200,000 people.

    If `harsh`, GWAS and cohort descend from different halves of the people, each eQTL acts 30% more
    or less strongly where the gene matters, and a fifth of the variants are missing.
    """
    random, harsh, z = np.random.default_rng(seed), design == "harsh", np.zeros(1)
    several = {"one eQTL": False, "several eQTLs": True}.get(kind, random.random() < 0.5)
    while np.abs(z).max() <= 5.46:
        haplotypes, positions, places, eqtls, noise = real_region(
            random, several, "neighbour" in kind
        )
        theirs, ours = np.split(haplotypes, 2) if harsh else (haplotypes, haplotypes)
        scaled, lead = unit(theirs), np.abs(eqtls[:, 0]).argmax()
        r2 = (scaled[:, lead] @ scaled / len(scaled)) ** 2
        acting = {"same": [lead], "linked": np.flatnonzero((r2 > 0.3) & (r2 < 0.9))}
        acting["unrelated"] = np.flatnonzero(r2 < 0.05)
        if not all(map(len, acting.values())):
            continue
        if "neighbour" in kind:
            factor = random.choice([-1, 1]) * random.uniform(0.6, 1.2)
            eqtls[lead, random.integers(1, len(places))] = factor * eqtls[lead, 0]
        for own in eqtls.T:  # too faint for any cohort of this size
            own[random.choice(VARIANTS, 2)] += random.normal(0, 0.05, 2)
        effects = eqtls[:, 0] * random.normal(1, 0.3 * harsh, VARIANTS)
        if kind not in MEDIATED:
            effects = 1.0 * (np.arange(VARIANTS) == random.choice(acting[kind.split()[0]]))
        people = 1e6 if design == "a million people" else random.uniform(5e4, 2e5)
        size = np.sqrt(people * 3e-4 * 10 ** random.random())
        effects *= random.choice([-1, 1]) * size / max((scaled @ effects).std(), 1e-9)
        if kind == "second signal" or (kind not in MEDIATED and random.random() < 0.25):
            second = random.choice([-1, 1]) * size * random.uniform(0.5, 1.2)
            effects[random.choice(np.flatnonzero(r2 < 0.3))] += second
        effects[random.choice(VARIANTS, 10)] += random.normal(0, 0.4 * (people / 1.25e5) ** 0.5, 10)
        errors = random.normal(size=(2, len(scaled))) @ scaled / np.sqrt(len(scaled))
        dosages = ours[random.integers(len(ours), size=(2, len(noise)))].sum(axis=0)
        seen = (
            (dosages.std(axis=0) > 0)
            & (scaled.std(axis=0) > 0)
            & (random.random(VARIANTS) > 0.2 * harsh)
        )
        z = (scaled @ effects @ scaled / len(scaled) + errors[0])[seen]

    sizes, shares = np.full(len(z), round(people)), theirs.mean(axis=0)[seen]
    if design == "flipped signs":
        z[random.random(len(z)) < 0.01] *= -1
    if design == "imputed":
        qualities = random.uniform(0.9, 1, len(z))
        z *= np.sqrt(qualities)
    if design == "mixed sizes":
        halved = random.random(len(z)) < 0.3
        z[halved], sizes[halved] = (z + errors[1, seen])[halved] / np.sqrt(2), sizes[0] // 2
    spreads = 1 / np.sqrt(2 * sizes * shares * (1 - shares))
    gwas = {"position": positions[seen], "effect_allele": "G", "other_allele": "A"}
    gwas |= {"beta": z * spreads, "se": spreads, "eaf": shares, "n": sizes}
    expression = unit(unit(dosages) @ eqtls + random.permutation(noise))
    truth = (ours.astype(np.int8), seen, eqtls, noise, effects)
    return PlantedLocus(kind, dosages[:, seen], expression, places, pd.DataFrame(gwas), *truth)


def plant_loci(seed, replicates, design="matched") -> list[PlantedLocus]:
    return [
        plant_locus([seed, number, replicate], kind, design)
        for replicate in range(replicates)
        for number, kind in enumerate(KINDS)
    ]


def as_study(loci) -> tuple[cq.Study, pd.DataFrame]:
    """Gives each locus a chromosome, from 101 on. Its mediator is a gene called 0 there."""
    names, ids = [str(101 + number) for number in range(len(loci))], [f"S{i}" for i in range(358)]
    gwas = pd.concat(
        [own.gwas.assign(chromosome=name) for name, own in zip(names, loci, strict=True)]
    )
    gwas = gwas.assign(snp=[f"rs{number}" for number in range(len(gwas))]).reset_index(drop=True)
    gwas["position"] += gwas.groupby(["chromosome", "position"]).cumcount()
    markers = gwas.set_index("snp")[["chromosome", "position"]].assign(
        counted_allele="G", other_allele="A"
    )
    genes = pd.concat(
        pd.DataFrame({"chromosome": name, "position": own.gene_positions}).rename(
            f"{name}_{{}}".format
        )
        for name, own in zip(names, loci, strict=True)
    )
    genotypes = pd.DataFrame(np.hstack([own.dosages for own in loci]), ids, markers.index)
    expression = pd.DataFrame(np.hstack([own.expression for own in loci]), ids, genes.index)
    order = np.random.default_rng(0).permutation(len(genes))  # so that no tie favours the mediator
    return cq.Study(genotypes, expression.iloc[:, order], markers=markers, genes=genes), gwas


def as_statistics(loci, cohort: cq.Study, other_tissues=0, seed=0) -> tuple[dict, dict]:
    """Gives the inputs of the study of `as_study` as eQTL statistics, and a panel of 500 others.

    The tissue that matters is the last.
    """
    random, tissues = np.random.default_rng(seed), [[] for _ in range(other_tissues + 1)]
    for number, locus in enumerate(loci):
        markers = cohort.markers[cohort.markers["chromosome"] == str(101 + number)].astype(object)
        genes = [f"{101 + number}_{gene}" for gene in range(len(locus.gene_positions))]
        measured = [locus.other_tissue(random) for _ in range(other_tissues)]
        measured.append((locus.dosages, locus.expression))
        for tissue, (dosages, expression) in zip(tissues, measured, strict=True):
            calls = pd.DataFrame(dosages, columns=markers.index)
            tissue.append(nominal(calls, pd.DataFrame(expression, columns=genes), markers))
    panel = np.hstack([locus.people(random, 500)[:, locus.seen] for locus in loci])
    statistics = {f"tissue{number}": pd.concat(parts) for number, parts in enumerate(tissues)}
    genotypes = pd.DataFrame(panel, columns=cohort.snps).rename("P{}".format)
    return (
        {"eqtl_statistics": statistics, "genes": cohort.genes[["chromosome", "position"]]},
        {"genotypes": genotypes, "markers": cohort.markers.drop(columns="unit")},
    )


def outcomes(loci, genes: pd.DataFrame, column: str) -> pd.DataFrame:
    """Takes for each planted locus its likeliest gene by a column, at any locus that was found."""
    rows, regions = (
        [],
        dict(list(genes.groupby(genes["gene"].str.partition("_")[0]))) if len(genes) else {},
    )
    for number, locus in enumerate(loci):
        own = regions.get(str(101 + number), genes[:0]).sort_values(column, ascending=False)
        is_true = own["gene"].str.endswith("_0").to_numpy(bool) & (locus.kind in MEDIATED)
        best = own[column].max() if len(own) else 0
        listed = own["shortlisted"][is_true].any() if "shortlisted" in own else np.nan
        rows.append((locus.kind, best, is_true[:1].any() and best > 0, listed))
    return pd.DataFrame(rows, columns=["kind", "p", "right", "listed"])


def scores(found: pd.DataFrame) -> dict[str, float]:
    real, called = found[found["kind"].isin(MEDIATED)], found[found["p"] > 0.8]
    gaps = (found["p"] - found["right"]).groupby(np.digitize(found["p"], [0.2, 0.5, 0.8]))
    return {
        "first": real["right"].mean(),
        "power": (real["right"] & (real["p"] > 0.8)).mean(),
        "calls": len(called),
        "false": 1 - called["right"].mean(),
        "calibration": gaps.sum().abs().sum() / len(found),
        "worst bin": gaps.mean().abs().max(),
        "listed": real["listed"].mean(),
    }
