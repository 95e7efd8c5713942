"""A whole transcriptome of a cross, drawn from one causal system, so that every QTL has a gene.

Each gene has one variant, in its middle, which is not typed. It may change the gene's transcript
(a regulatory variant), its protein (a coding variant), or both. A gene acts on others by its
activity, which is its transcript plus whatever happens to its protein. Some genes act through
hidden pathways, which have hundreds of targets and so make hotspots.

The constants are choices, and are not fitted to data.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

import causeqtl as cq
from support.paths import data_folder

BASES_PER_MORGAN = 300_000  # about as in yeast
YEAST_CHROMOSOMES = 8  # half of the genome, for speed

# The variants. Their effects are log-normal, with this mean and standard deviation of the log.
SHARE_REGULATORY = 0.5
LOG_REGULATORY_EFFECT = (-1.3, 0.9)
SHARE_PROTEIN_CHANGED = 0.55
SHARE_OF_CHANGES_THAT_MATTER = 0.12
LOG_CODING_EFFECT = (0.0, 0.7)

# The regulators. Genes stand in a random order and act only on later ones, so there is no loop.
SHARE_THAT_MAY_REGULATE = 0.3
CHANCE_OF_REGULATING = 0.6
TARGET_COUNT_SHAPE = 1.2  # of a Pareto distribution, so that a few regulators are hubs
TARGET_COUNT_SCALE = 2
MOST_TARGETS = 200
REGULATOR_WEIGHT_RANGE = (0.2, 0.7)

# The hidden pathways take their inputs from the earliest genes, and act on the others.
PATHWAYS = 8
SHARE_ABOVE_PATHWAYS = 0.15
PATHWAY_INPUTS = 8
INPUT_WEIGHT_RANGE = (0.1, 0.5)
PATHWAY_REACH_RANGE = (0.03, 0.3)  # the share of the later genes that are a pathway's targets
PATHWAY_WEIGHT_SD = 0.35

# The noise of the cell is passed on to a gene's targets.
TRANSCRIPT_NOISE_SD = 0.6
PROTEIN_NOISE_SD = 0.4
PATHWAY_NOISE_SD = 0.8

# The noise of the measurement is not.
SHARE_MEASURED = 0.8
ERROR_SD_RANGE = (0.2, 0.7)
BATCH_FACTORS = 3
BATCH_LOADING_SD = 0.2

# A locus is false if no gene gives it more than this effect.
FAINTEST_EFFECT = 0.03
# A gene is a true gene of a locus if it gives at least this share of what the main gene gives.
SHARE_OF_MAIN_EFFECT = 0.5


class GenomeMap(NamedTuple):
    markers: pd.DataFrame  # with the columns `chr` and `bp`
    genes: pd.DataFrame  # with the columns `chr`, `start` and `end`

    @property
    def gene_middles(self) -> pd.Series:
        return (self.genes["start"] + self.genes["end"]) // 2


def yeast_map() -> GenomeMap:
    """Gives the real markers and genes of yeast's first chromosomes."""
    folder = data_folder() / "yeast_smith2008"
    markers = pd.read_csv(folder / "markers.csv.gz", index_col=0)
    genes = pd.read_csv(folder / "genes_all.csv.gz", index_col=0)
    return GenomeMap(
        markers[markers["chr"] <= YEAST_CHROMOSOMES], genes[genes["chr"] <= YEAST_CHROMOSOMES]
    )


def small_map(chromosomes: int = 4, genes_on_each: int = 25, spacing: int = 30_000) -> GenomeMap:
    """Makes up a map of evenly spaced genes, in which marker Mi lies on the variant of gene Gi."""
    chromosome_rows, steps = np.divmod(np.arange(chromosomes * genes_on_each), genes_on_each)
    middles = (steps + 1) * spacing
    markers = pd.DataFrame({"chr": chromosome_rows + 1, "bp": middles})
    genes = pd.DataFrame({"chr": chromosome_rows + 1, "start": middles - 500, "end": middles + 500})
    return GenomeMap(markers.rename(index="M{}".format), genes.rename(index="G{}".format))


@dataclass(frozen=True)
class System:
    """The data of one cross, and the truth about them."""

    genome: GenomeMap
    genotypes: pd.DataFrame  # samples by markers, 0 or 2
    expression: pd.DataFrame  # samples by the measured genes
    effects: pd.DataFrame  # of a unit of dosage at each gene's variant (column) on each transcript
    edges: set[tuple[str, str]]  # (regulator, target), where one gene acts on another directly
    protein_changed: pd.Series  # by gene, whether or not the change matters

    def study(self) -> cq.Study:
        markers, genes = self.genome
        return cq.Study(self.genotypes, self.expression, markers=markers, genes=genes)

    def true_genes(self, trait: str, chromosome: str, position: float) -> list[str]:
        """Gives the genes behind a transcript's distant locus, the main one first.

        The list is empty if the locus is false.
        """
        genes = self.genome.genes
        linked = (genes["chr"].astype(str) == str(chromosome)) & (genes.index != trait)
        distances = (self.genome.gene_middles[linked] - position).abs()
        effects_here = self.effects.loc[trait][linked].abs() * _linkage(distances)
        if effects_here.max() <= FAINTEST_EFFECT:
            return []
        large = effects_here[effects_here >= SHARE_OF_MAIN_EFFECT * effects_here.max()]
        return list(large.sort_values(ascending=False).index)


class _Variants(NamedTuple):
    regulatory_effects: np.ndarray
    coding_effects: np.ndarray
    protein_changed: np.ndarray


def draw_system(genome: GenomeMap, samples: int, seed: int | list[int]) -> System:
    """Draws a system on the map, which needs at least 54 genes, and haploid segregants of it."""
    random = np.random.default_rng(seed)
    genes = genome.genes.index
    variants = _draw_variants(random, len(genes))
    weights = _draw_weights(random, len(genes))
    # This sums over all paths from a node (column) to a node (row), the empty path included.
    total_weights = np.linalg.inv(np.eye(len(weights)) - weights)

    marker_alleles, gene_alleles = _draw_alleles(random, genome, samples)
    transcripts = _draw_transcripts(random, gene_alleles, variants, total_weights)
    sample_ids = [f"S{number}" for number in range(samples)]
    expression = pd.DataFrame(_with_errors(random, transcripts), sample_ids, genes)
    measured = random.random(len(genes)) < SHARE_MEASURED

    targets, regulators = weights[: len(genes), : len(genes)].nonzero()
    return System(
        genome=genome,
        genotypes=pd.DataFrame(marker_alleles + 1, sample_ids, genome.markers.index),
        expression=expression.loc[:, measured],
        effects=pd.DataFrame(_variant_effects(variants, total_weights), genes, genes),
        edges=set(zip(genes[regulators], genes[targets], strict=True)),
        protein_changed=pd.Series(variants.protein_changed, genes),
    )


def _linkage(distances: np.ndarray | pd.Series) -> np.ndarray | pd.Series:
    """Gives the correlation of two alleles that lie so many bases apart, by Haldane's map."""
    return np.exp(-2 * distances / BASES_PER_MORGAN)


def _signs(random: Generator, count: int) -> np.ndarray:
    return random.choice([-1.0, 1.0], count)


def _draw_variants(random: Generator, gene_count: int) -> _Variants:
    def effects_where(acts: np.ndarray, log_effect: tuple[float, float]) -> np.ndarray:
        sizes = random.lognormal(*log_effect, gene_count)
        return np.where(acts, _signs(random, gene_count) * sizes, 0)

    is_regulatory = random.random(gene_count) < SHARE_REGULATORY
    protein_changed = random.random(gene_count) < SHARE_PROTEIN_CHANGED
    change_matters = protein_changed & (random.random(gene_count) < SHARE_OF_CHANGES_THAT_MATTER)
    return _Variants(
        regulatory_effects=effects_where(is_regulatory, LOG_REGULATORY_EFFECT),
        coding_effects=effects_where(change_matters, LOG_CODING_EFFECT),
        protein_changed=protein_changed,
    )


def _draw_weights(random: Generator, gene_count: int) -> np.ndarray:
    """Gives each node's (column) direct effect on each node (row): the genes, then the pathways."""
    node_count = gene_count + PATHWAYS
    weights = np.zeros((node_count, node_count))
    causal_order = random.permutation(gene_count)
    _add_regulators(random, weights, causal_order)
    _add_pathways(random, weights, causal_order)
    return weights


def _add_regulators(random: Generator, weights: np.ndarray, causal_order: np.ndarray) -> None:
    for rank in range(int(SHARE_THAT_MAY_REGULATE * len(causal_order))):
        if random.random() >= CHANCE_OF_REGULATING:
            continue
        later_genes = causal_order[rank + 1 :]
        drawn_count = 1 + int(TARGET_COUNT_SCALE * random.pareto(TARGET_COUNT_SHAPE))
        target_count = min(drawn_count, MOST_TARGETS, len(later_genes))
        targets = random.choice(later_genes, target_count, replace=False)
        sizes = random.uniform(*REGULATOR_WEIGHT_RANGE, target_count)
        weights[targets, causal_order[rank]] = _signs(random, target_count) * sizes


def _add_pathways(random: Generator, weights: np.ndarray, causal_order: np.ndarray) -> None:
    gene_count = len(causal_order)
    genes_above, genes_below = np.split(causal_order, [int(SHARE_ABOVE_PATHWAYS * gene_count)])
    for pathway in range(gene_count, len(weights)):
        inputs = random.choice(genes_above, PATHWAY_INPUTS, replace=False)
        sizes = random.uniform(*INPUT_WEIGHT_RANGE, PATHWAY_INPUTS)
        weights[pathway, inputs] = _signs(random, PATHWAY_INPUTS) * sizes
        reach = random.uniform(*PATHWAY_REACH_RANGE)
        targets = genes_below[random.random(len(genes_below)) < reach]
        weights[targets, pathway] = random.normal(0, PATHWAY_WEIGHT_SD, len(targets))


def _draw_alleles(random: Generator, genome: GenomeMap, samples: int) -> list[np.ndarray]:
    """Gives each sample's alleles, as -1 or 1, at the markers and at the genes' variants."""
    chromosomes = np.concatenate([genome.markers["chr"], genome.genes["chr"]])
    positions = np.concatenate([genome.markers["bp"], genome.gene_middles])
    alleles = np.empty((samples, len(positions)))
    for chromosome in np.unique(chromosomes):
        sites = np.flatnonzero(chromosomes == chromosome)
        sites = sites[positions[sites].argsort()]
        # The first site is unlinked to all before it, so it has either allele with equal chance.
        gaps = np.diff(positions[sites], prepend=-np.inf)
        recombines = random.random((samples, len(sites))) < (1 - _linkage(gaps)) / 2
        alleles[:, sites] = np.where(recombines, -1, 1).cumprod(axis=1)
    return np.hsplit(alleles, [len(genome.markers)])


def _draw_transcripts(
    random: Generator, alleles: np.ndarray, variants: _Variants, total_weights: np.ndarray
) -> np.ndarray:
    samples, gene_count = alleles.shape
    transcript_parts = random.normal(alleles * variants.regulatory_effects, TRANSCRIPT_NOISE_SD)
    protein_parts = random.normal(alleles * variants.coding_effects, PROTEIN_NOISE_SD)
    pathway_parts = random.normal(0, PATHWAY_NOISE_SD, (samples, PATHWAYS))
    node_parts = np.hstack([transcript_parts + protein_parts, pathway_parts])
    activities = node_parts @ total_weights[:gene_count].T
    # What happens to a gene's protein reaches its targets, but not its own transcript.
    return activities - protein_parts


def _with_errors(random: Generator, transcripts: np.ndarray) -> np.ndarray:
    samples, gene_count = transcripts.shape
    error_sds = random.uniform(*ERROR_SD_RANGE, gene_count)
    batches = random.normal(size=(samples, BATCH_FACTORS))
    loadings = random.normal(0, BATCH_LOADING_SD, (BATCH_FACTORS, gene_count))
    return random.normal(transcripts, error_sds) + batches @ loadings


def _variant_effects(variants: _Variants, total_weights: np.ndarray) -> np.ndarray:
    gene_count = len(variants.coding_effects)
    on_activity = variants.regulatory_effects + variants.coding_effects
    effects = total_weights[:gene_count, :gene_count] * on_activity
    np.fill_diagonal(effects, variants.regulatory_effects)
    return effects
