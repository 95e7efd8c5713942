"""A simulated trait at a real locus: real genotypes and co-expression, with a mediator or none."""

import subprocess
import tarfile
import tempfile
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import norm, rankdata

import causeqtl as cq
from support.paths import data_folder

HUMAN_FILES = "genotypes.chr22.vcf.gz", "genes.50percent.chr22.bed.gz"


def standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / values.std(axis=0)


@dataclass
class Cohort:
    genotypes: pd.DataFrame
    expression: pd.DataFrame  # rank-normal
    markers: pd.DataFrame
    genes: pd.DataFrame  # as the product gets them
    gene_places: np.ndarray  # roughly, on the markers' map
    window: float  # how far a candidate may lie from the locus
    qtl: float  # the share of the trait's variance that the locus explains

    @cached_property
    def dosages(self) -> np.ndarray:
        return standard(self.genotypes.to_numpy(float))

    def snps_near(self, chromosome: object, place: float, distance: float) -> np.ndarray:
        chromosomes, places = self.markers.to_numpy(float).T
        return np.flatnonzero((chromosomes == chromosome) & (abs(places - place) <= distance))

    def typed_around(self, snp: int) -> np.ndarray:
        """Many markers are thinned away from a locus, for speed."""
        typed = np.arange(len(self.markers))
        near = self.snps_near(*self.markers.iloc[snp], 3 * self.window)
        return typed if len(typed) <= 10_000 else np.union1d(typed[::40], near)

    @cached_property
    def eqtls(self) -> list[tuple[int, int]]:
        """Each gene with a local eQTL strong enough to carry the locus, and its best marker."""
        found, values = [], standard(self.expression.to_numpy())
        for gene, place in enumerate(zip(self.genes["chr"], self.gene_places, strict=True)):
            near = self.snps_near(*place, self.window / 4)
            fits = (values[:, gene] @ self.dosages[:, near] / len(values)) ** 2
            if fits.max(initial=0) >= 1.4 * self.qtl:
                found.append((gene, near[fits.argmax()]))
        return found

    @cached_property
    def components(self) -> np.ndarray:
        """Each with its own deviation."""
        vectors, sizes, _ = np.linalg.svd(standard(self.expression.to_numpy()), full_matrices=False)
        return vectors * sizes


@cache
def load(name: str) -> Cohort:
    if name == "human":
        genotypes, expression, markers, genes = _chromosome_22()
        places, window, qtl = genes["bp"], 500_000, 0.12
    else:
        folder = data_folder() / {"yeast": "yeast_smith2008", "mouse": "mouse_bxh_liver"}[name]
        genotypes, expression, markers, genes = (
            pd.read_csv(folder / f"{table}.csv.gz", index_col=0)
            for table in ("genotypes", "expression", "markers", "genes")
        )
        genes = genes.reindex(expression.columns).filter(["chr", "start", "end", "Mb"])
        genes["chr"] = pd.to_numeric(genes["chr"], errors="coerce").astype("Int64")
        if name == "yeast":
            places, window, qtl = (genes["start"] + genes["end"]) / 2, 50_000, 0.22
        else:
            lengths = genes["chr"].map(markers.groupby("chr")["cM"].max()).astype(float)
            places = genes["Mb"] / genes.groupby("chr")["Mb"].transform("max") * lengths
            window, qtl = 20, 0.22
    expression = expression.fillna(expression.median())
    normal = norm.ppf((rankdata(expression, axis=0) - 0.5) / len(expression))
    calls = np.where(genotypes.isna(), genotypes.mean().round(), genotypes)
    kept = (expression.std() > 0).to_numpy()
    return Cohort(
        pd.DataFrame(calls, genotypes.index, genotypes.columns),
        pd.DataFrame(normal, expression.index, expression.columns).loc[:, kept],
        markers.loc[genotypes.columns],
        genes[kept].astype({"chr": float}),
        places.to_numpy(float)[kept],
        window,
        qtl,
    )


def _chromosome_22() -> tuple[pd.DataFrame, ...]:
    """From Debian's qtltools-example: 358 people of the Geuvadis study."""
    listed = subprocess.check_output(["dpkg", "-L", "qtltools-example"], text=True).split()
    with tempfile.TemporaryDirectory() as name:
        with tarfile.open(next(f for f in listed if f.endswith("examples.tar.xz"))) as archive:
            archive.extractall(name, filter="data")
        options = "--maf 0.05 --max-alleles 2 --rm-dup force-first --make-bed --out g --silent"
        subprocess.run(["plink2", "--vcf", HUMAN_FILES[0], *options.split()], cwd=name, check=True)
        study = cq.Study(Path(name, "g.bed"), Path(name, HUMAN_FILES[1]))
        markers, genes = (
            pd.DataFrame({"chr": 22, "bp": table["position"]})
            for table in (study.markers, study.genes)
        )
        return study.genotypes, study.expression, markers, genes


@dataclass(frozen=True)
class Scenario:
    """`kind`: mediated; direct (the gene's variant acts on the trait itself); untyped (the same,
    with that variant hidden); or linked (a neighbouring variant acts on the trait)."""

    kind: str
    reliability: float = 1
    confounder: str = "component"  # one of the leading five; "blend", of all; or "gene"
    echo: bool = False  # a whole component of expression responds to the trait
    bystanders: int = 0  # further genes on the same variant
    eqtl: float = 0  # the share of the gene that its variant explains, if not the real one
    imputation: float = 1  # the r² of the dosages with the true genotypes
    annotated: bool = True
    binary: bool = False  # the trait is cut at its median
    regional: bool = False  # only the markers around the locus are typed


@dataclass(frozen=True)
class Planted:
    study: cq.Study
    lead: str  # the trait's best marker in the region
    snps: pd.Index  # of the region
    candidates: pd.Index
    mediator: str | None
    effect: float  # of the mediator


def plant(cohort: Cohort, scenario: Scenario, seed: list[int]) -> Planted:
    random = np.random.default_rng(seed)
    gene, snp = cohort.eqtls[random.integers(len(cohort.eqtls))]
    values, x = standard(cohort.expression.to_numpy()), cohort.dosages[:, snp]
    samples, place, genes = len(x), cohort.markers.iloc[snp], cohort.genes.copy()
    strength = x @ values[:, gene] / samples
    if scenario.eqtl:
        rest = standard(values[:, gene] - strength * x)
        strength = scenario.eqtl**0.5
        values[:, gene] = strength * x + (1 - scenario.eqtl) ** 0.5 * rest

    close = cohort.snps_near(*place, cohort.window / 2)
    linkage = (x @ cohort.dosages[:, close] / samples) ** 2
    neighbours, sign = close[(linkage > 0.3) & (linkage < 0.9)], random.choice([-1, 1])
    effect = sign * cohort.qtl**0.5 / abs(strength)
    acting = (
        cohort.dosages[:, random.choice(neighbours)]
        if scenario.kind == "linked" and len(neighbours)
        else x
    )
    signal = (
        effect * values[:, gene] if scenario.kind == "mediated" else sign * cohort.qtl**0.5 * acting
    )
    hidden = cohort.components[:, random.integers(5)]
    if scenario.confounder == "blend":
        hidden = cohort.components @ random.normal(size=cohort.components.shape[1])
    noise = 0.5 * standard(hidden - x * (x @ hidden) / samples) + 0.75**0.5 * random.normal(
        size=samples
    )
    if scenario.confounder == "gene":
        noise = values[:, random.choice(np.delete(np.arange(values.shape[1]), gene))]
        noise = standard(noise - x * (x @ noise) / samples)
    trait = signal + max(1 - signal.var(), 0.15) ** 0.5 * noise

    others = random.permutation(np.delete(np.arange(values.shape[1]), gene))
    responders, riders = others[: len(others) // 30], others[len(others) - scenario.bystanders :]
    values[:, responders] += np.outer(standard(trait), random.normal(0, 0.6, len(responders)))
    if scenario.echo:
        loadings = standard(cohort.components[:, random.integers(5)]) @ values[:, others] / samples
        values[:, others] += 1.5 * np.outer(standard(trait), loadings)
    values[:, riders] += np.outer(
        x, random.choice([-1, 1], len(riders)) * random.uniform(0.6, 1.5, len(riders))
    )
    genes.iloc[riders] = genes.iloc[gene]
    values[:, gene] += random.normal(
        0, ((1 - strength**2) * (1 / scenario.reliability - 1)) ** 0.5, samples
    )

    region = cohort.snps_near(*place, cohort.window)
    typed = cohort.typed_around(snp)
    if scenario.regional:
        typed = cohort.snps_near(*place, 3 * cohort.window)
    if scenario.kind == "untyped":
        typed = np.setdiff1d(typed, region[(x @ cohort.dosages[:, region] / samples) ** 2 >= 0.85])
    genotypes = _imputed(cohort.genotypes.iloc[:, typed], scenario.imputation, random)
    snps = cohort.markers.index[np.intersect1d(region, typed)]
    if not len(snps):
        return plant(cohort, scenario, [*seed, 0])

    if scenario.binary:
        trait, effect = (trait > np.median(trait)) * 1.0, np.nan
    expression = pd.DataFrame(values, genotypes.index, cohort.expression.columns)
    annotation = (cohort.markers.iloc[typed], genes) if scenario.annotated else ()
    study = cq.Study(
        genotypes, expression, pd.Series(trait, genotypes.index, name="D"), None, *annotation
    )
    local = (cohort.genes["chr"] == place.iloc[0]) & (
        abs(cohort.gene_places - place.iloc[1]) <= cohort.window
    )
    local.iloc[riders] = True
    lead = snps[np.abs(trait @ standard(genotypes[snps].to_numpy())).argmax()]
    mediator = expression.columns[gene] if scenario.kind == "mediated" else None
    return Planted(study, lead, snps, expression.columns[local], mediator, effect)


def _imputed(genotypes: pd.DataFrame, quality: float, random: np.random.Generator) -> pd.DataFrame:
    """Some samples get another's genotypes throughout, as a wrong haplotype would give them."""
    if quality == 1:
        return genotypes
    calls, right = genotypes.to_numpy(), quality**0.5
    wrong = random.permutation(len(calls))[: round((1 - right) * len(calls))]
    guessed = calls.copy()
    guessed[wrong] = calls[np.roll(wrong, 1)]
    dosages = right * guessed + (1 - right) * calls.mean(axis=0)
    return pd.DataFrame(dosages, genotypes.index, genotypes.columns)
