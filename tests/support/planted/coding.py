"""Traits whose cause changes a protein, among the founders of outbred mice and among people.

Half of the causes are in the list of variants. The others are deletions, which it lacks.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

import causeqtl as cq
from support.paths import data_folder
from support.planted.mediators import load, standard
from support.planted.routes import outcome

FOUNDERS = list("ABCDEFGH")
# Founders share a genealogy over so many bases, which gives their variants so many splits.
BLOCK = 2e6
SPLITS_IN_A_BLOCK = 12
GENE_SPACING = 80_000
GENE_LENGTH = 25_000


class Design(NamedTuple):
    inputs: dict[str, object]  # of a Study, without its variants
    variants: pd.DataFrame
    causes: pd.DataFrame  # by trait: its gene, chromosome and position, and whether it is listed


def _traits(dosages: np.ndarray, ids: pd.Index, share: float, random) -> pd.DataFrame:
    noise = random.normal(size=dosages.shape)
    values = share**0.5 * standard(dosages) + (1 - share) ** 0.5 * noise
    return pd.DataFrame(values, ids).add_prefix("y")


def _causes(listed: pd.DataFrame, unlisted: pd.DataFrame) -> pd.DataFrame:
    parts = [listed.assign(is_listed=True), unlisted.assign(is_listed=False)]
    return pd.concat(parts, ignore_index=True).rename("y{}".format)


def among_founders(seed: int, count: int) -> Design:
    """Takes the real founder dosages of 261 Diversity Outbred mice, on chromosome 2."""
    random = np.random.default_rng(seed)
    folder = data_folder() / "formats" / "qtl2"
    genotypes = folder / "DOex_alleleprobs.rds"
    cross = folder / "DOex.zip"
    real = cq.Study(genotypes, phenotypes=cross, markers=cross)
    places = real.markers.query("chromosome == '2'")["position"].sort_values()

    gene_count = int(np.ptp(places) / GENE_SPACING)
    starts = np.sort(random.uniform(places.min(), places.max(), gene_count)).round()
    genes = pd.DataFrame({"chr": "2", "start": starts, "end": starts + GENE_LENGTH})
    genes = genes.rename("gene{}".format)

    # A mutation is the likelier, the fewer founders have it.
    sizes = np.arange(1, 5)
    blocks = int(places.max() // BLOCK) + 2
    carriers = random.choice(sizes, (blocks, SPLITS_IN_A_BLOCK, 1), p=(1 / sizes) / sum(1 / sizes))
    splits = random.random((blocks, SPLITS_IN_A_BLOCK, 8)).argsort(axis=2) < carriers

    def variants_in(of_genes: pd.DataFrame, consequence: str) -> pd.DataFrame:
        positions = of_genes["start"].to_numpy() + random.integers(GENE_LENGTH, size=len(of_genes))
        split = random.integers(SPLITS_IN_A_BLOCK, size=len(of_genes))
        table = pd.DataFrame(splits[(positions // BLOCK).astype(int), split] * 1, columns=FOUNDERS)
        table = table.assign(chromosome="2", position=positions.astype(int), gene=of_genes.index)
        return table.assign(consequence=consequence)

    changes_by_gene = random.poisson(random.gamma(1, 2.5, gene_count))
    changes = variants_in(genes.loc[genes.index.repeat(changes_by_gene)], "missense_variant")
    silent = variants_in(genes.loc[genes.index.repeat(5)], "intron_variant")
    deletions = variants_in(genes.sample(count, random_state=seed), "transcript_ablation")
    causes = _causes(changes.sample(count, random_state=seed), deletions)

    founder_dosages = real.genotypes[places.index].to_numpy().reshape(-1, len(places), 8)
    numbers = np.interp(causes["position"], places, np.arange(len(places)))
    # Each mouse has the founders of one flanking marker or the other, by their nearness.
    nearest = (numbers + random.random((len(real.samples), len(causes)))).astype(int)
    at_causes = founder_dosages[np.arange(len(real.samples))[:, np.newaxis], nearest]
    dosages = (at_causes * causes[FOUNDERS].to_numpy()).sum(axis=2)
    traits = _traits(dosages, real.samples, 0.25, random)
    inputs = {"genotypes": genotypes, "phenotypes": traits, "markers": cross, "genes": genes}
    variants = pd.concat([changes, silent]).drop_duplicates("position").reset_index(drop=True)
    return Design(inputs, variants, causes)


def among_people(seed: int, count: int) -> Design:
    """Takes chromosome 22 of 358 people. Half of its SNPs in coding exons are called missense."""
    random = np.random.default_rng(seed)
    cohort = load("human")
    folder = data_folder() / "eqtl"
    genes = pd.read_csv(folder / "chr22_genes_grch37.csv.gz", index_col=0)
    exons = pd.read_csv(folder / "chr22_coding_exons_grch37.csv.gz")
    exons = exons[exons["gene"].isin(genes.index)]
    positions = cohort.markers["bp"].drop_duplicates().sort_values()

    def snps_in(spans: pd.DataFrame) -> pd.DataFrame:
        firsts = positions.searchsorted(spans["start"])
        ends = positions.searchsorted(spans["end"], "right")
        rows = np.concatenate([np.arange(*pair) for pair in zip(firsts, ends, strict=True)])
        table = {"id": positions.index[rows], "chromosome": "22"}
        table["position"] = positions.to_numpy(int)[rows]
        table["gene"] = spans["gene"].to_numpy().repeat(ends - firsts)
        return pd.DataFrame(table).drop_duplicates("id")

    coding = snps_in(exons)
    is_missense = random.random(len(coding)) < 0.5
    coding["consequence"] = np.where(is_missense, "missense_variant", "synonymous_variant")
    # A deletion goes with some SNP in its gene, as most do.
    in_genes = snps_in(genes.loc[exons["gene"].unique()].reset_index())
    tags = in_genes[~in_genes["id"].isin(coding["id"])].sample(frac=1, random_state=seed)
    deletions = tags.drop_duplicates("gene").sample(count, random_state=seed)
    causes = _causes(coding[is_missense].sample(count, random_state=seed), deletions)

    dosages = cohort.genotypes[causes["id"]].to_numpy()
    traits = _traits(dosages, cohort.genotypes.index, 0.15, random)
    inputs = {"genotypes": cohort.genotypes, "phenotypes": traits}
    inputs |= {"markers": cohort.markers, "genes": genes}
    return Design(inputs, coding.reset_index(drop=True), causes)


def coding_outcomes(design: Design, with_variants: bool, **options) -> pd.DataFrame:
    """Says what became of each cause's gene, at the strongest locus of each trait that has one."""
    study = cq.Study(**design.inputs, variants=design.variants if with_variants else None)
    result = cq.mediate(study, kinship=False, permutations=100, progress=False, **options)
    rows = []
    for trait, genes in result.genes.query("locus == 1").groupby("trait"):
        cause = design.causes.loc[trait]
        rows.append({"is_listed": cause["is_listed"], **outcome(genes, [cause["gene"]])})
    return pd.DataFrame(rows)
