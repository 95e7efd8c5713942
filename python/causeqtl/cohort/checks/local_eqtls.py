"""A quick scan of genes on their own chromosomes, for the eQTLs that show mixed-up samples."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.cohort.panel import RAREST, evenly
from causeqtl.data import positions
from causeqtl.data.genome_map import GenomeMap
from causeqtl.data.layers import Layer
from causeqtl.data.loci import CALLS_PER_BLOCK, as_matrices
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.design import Design
from causeqtl.stats.scan import Scan
from causeqtl.study import Study

# These five bound the work.
MOST_GENES = 1000
GENES_FOR_SLIPS = 250  # that are scanned again for each other pairing of the samples
MOST_EQTLS = 200
SPREAD_MARKERS = 600  # over the whole genome
MOST_NEIGHBOURS = 16  # the further markers beside each gene

LEVEL = 0.001  # that an eQTL is false
STRONG = 0.1  # the share of a gene's variance below which its eQTL says little about one sample
NOISE = 0.2  # at least this share of each gene's variance counts as noise, so that none decides


class _Chromosome(NamedTuple):
    genes: Indices  # those that lie on it
    bases: Floats  # of its markers, as (markers, rank, samples)
    called: Mask  # (markers, samples)

    def log10_p_values(self, explained: Floats) -> Floats:
        """Tests the shares that genes' best markers explain, with Bonferroni's correction."""
        marker_count, rank, sample_count = self.bases.shape
        freedom = max(sample_count - 1 - rank, 1)
        log_tails = _log_f_tails(explained, rank, freedom)
        return np.asarray((np.log(marker_count) + log_tails) / np.log(10))


def _log_f_tails(explained: Floats, rank: int, freedom: int) -> Floats:
    """Gives the natural logarithm of the F test's p-value, for each share of variance."""
    from scipy.special import betainc, betaln

    a = freedom / 2
    b = rank / 2
    # A perfect fit is known only to the precision of a float.
    unexplained = np.clip(1 - explained, np.finfo(float).eps, 1)
    tails = betainc(a, b, unexplained)
    underflows = tails < np.finfo(float).tiny
    log_tails = np.log(tails, out=np.empty(len(tails)), where=~underflows)
    # So far out, the incomplete beta function is the first term of its expansion.
    far = unexplained[underflows]
    log_tails[underflows] = a * np.log(far) + (b - 1) * np.log1p(-far) - np.log(a) - betaln(a, b)
    return np.asarray(log_tails)


class Eqtls(NamedTuple):
    """Some strong local eQTLs, with the strongest first. Each array is (eQTLs, samples)."""

    values: Floats  # the gene's expression
    predicted: Floats  # from the genotypes
    measured: Mask
    called: Mask


@dataclass(frozen=True)
class LocalScan:
    """A local scan tests each of some (genes, samples) on its own chromosome."""

    values: Floats  # centred, of unit length, and 0 where missing
    measured: Mask
    chromosomes: list[_Chromosome]

    def strong_eqtls(self) -> tuple[Eqtls, Floats]:
        """Gives the strongest local eQTLs, and the log10 p-value of every gene's best."""
        by_chromosome = []
        all_log10_p = []
        for chromosome in self.chromosomes:
            explained, best_markers = Scan(self.values[chromosome.genes]).best(chromosome.bases)
            log10_p = chromosome.log10_p_values(explained)
            all_log10_p.append(log10_p)
            strong = (log10_p < np.log10(LEVEL)) & (explained > STRONG)
            genes = chromosome.genes[strong]
            markers = best_markers[strong]
            bases = chromosome.bases[markers]
            slopes = np.einsum("gcn,gn->gc", bases, self.values[genes])
            by_chromosome.append(
                Eqtls(
                    values=self.values[genes],
                    predicted=np.einsum("gc,gcn->gn", slopes, bases),
                    measured=self.measured[genes],
                    called=chromosome.called[markers],
                )
            )
        eqtls = Eqtls._make(map(np.concatenate, zip(*by_chromosome, strict=True)))
        strongest = np.argsort(-(eqtls.predicted**2).sum(axis=1), kind="stable")[:MOST_EQTLS]
        return Eqtls._make(array[strongest] for array in eqtls), np.concatenate(all_log10_p)

    def evidence(self, pairings: Indices, elsewhere: bool = False) -> Floats:
        """Sums over chromosomes the evidence of the best eQTL, for each of (pairings, samples).

        It counts the orders of magnitude by which a p-value is below 0.01. Only one gene a
        chromosome counts, since genes are correlated. `elsewhere` tries the wrong chromosomes.
        """
        pairing_count, sample_count = pairings.shape
        scanned = self.chromosomes[1:] + self.chromosomes[:1] if elsewhere else self.chromosomes
        total = np.zeros(pairing_count)
        for home, chromosome in zip(self.chromosomes, scanned, strict=True):
            quota = math.ceil(len(home.genes) * GENES_FOR_SLIPS / len(self.values))
            genes = home.genes[:quota]
            responses = self.values[genes][:, pairings].reshape(-1, sample_count)
            explained = Scan(responses).best(chromosome.bases).explained
            best_explained = explained.reshape(len(genes), pairing_count).max(axis=0)
            log10_p = np.log10(len(genes)) + chromosome.log10_p_values(best_explained)
            total += np.maximum(-log10_p - 2, 0)
        return total


def local_scan(study: Study, genes: Layer) -> LocalScan | None:
    """Reads markers spread over the genome and, on a denser map, those beside the genes.

    There is no scan unless some gene lies on a chromosome with a common marker.
    """
    spans = positions.Spans.of(study.genes.iloc[genes.rows])
    genome = GenomeMap.of(study.markers, np.arange(len(study.snps)))
    loci_by_chromosome = genome.by_chromosome()
    on_the_map = spans.placed & pd.Index(spans.chromosomes).isin(loci_by_chromosome)
    chosen = np.flatnonzero(on_the_map)[:MOST_GENES]
    if not len(chosen):
        return None

    samples = study.layer.samples
    coding = study.loci.coding
    adjustment = Adjustment(Design.of_means(len(samples)))
    spread_count = math.ceil(SPREAD_MARKERS / len(loci_by_chromosome))
    room_per_gene = CALLS_PER_BLOCK // (len(chosen) * len(samples) * coding.width)
    neighbour_count = int(np.clip(room_per_gene, 2, MOST_NEIGHBOURS))
    chromosomes = []
    for name, loci in loci_by_chromosome.items():
        local_genes = np.flatnonzero(spans.chromosomes[chosen] == name)
        if not len(local_genes):
            continue
        markers = evenly(np.arange(len(loci)), spread_count)
        if len(markers) < len(loci) / 4 and genome.unit == positions.unit_of(study.genes):
            gene_starts = spans.starts[chosen[local_genes]]
            beside = _markers_beside(genome.positions[loci], gene_starts, neighbour_count)
            markers = np.union1d(markers, beside)
        matrices = as_matrices(study.loci.stored(np.sort(loci[markers]), samples))
        called = ~np.isnan(matrices[:, 0])
        common = _are_common(matrices, called)
        if common.any():
            bases = adjustment.bases(matrices[common], coding)
            chromosomes.append(_Chromosome(local_genes, bases, called[common]))
    if not chromosomes:
        return None
    values = genes.values[chosen]
    return LocalScan(adjustment.unit(values), ~np.isnan(values), chromosomes)


def _markers_beside(marker_positions: Floats, gene_starts: Floats, count: int) -> Indices:
    """Gives so many of a chromosome's markers around each gene, as (genes, count)."""
    nearest = marker_positions.searchsorted(gene_starts)
    around = nearest[:, np.newaxis] + np.arange(count) - count // 2
    return np.asarray(around.clip(0, len(marker_positions) - 1))


def _are_common(matrices: Floats, called: Mask) -> Mask:
    """Marks the (loci, columns, samples) whose main allele is not rare or near fixed."""
    copies = np.nansum(matrices, axis=2).max(axis=1)
    frequencies = copies / np.maximum(2 * called.sum(axis=1), 1)
    return np.asarray(np.abs(frequencies - 0.5) <= 0.5 - RAREST)
