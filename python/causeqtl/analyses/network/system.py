"""From a prepared study to the linear system that every method fits."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.analyses.network import snps as holding
from causeqtl.analyses.network.settings import NetworkSettings
from causeqtl.analyses.network.variables import LinearSystem, Variables
from causeqtl.base.arrays import Floats, Indices, SnpLists
from causeqtl.cohort.placement import place_genes
from causeqtl.cohort.preparation import Prepared
from causeqtl.cohort.samples import Cohort
from causeqtl.data.genome_map import GenomeMap
from causeqtl.data.positions import Spans
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.results.wording.checks import announce
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.design import DEPENDENT
from causeqtl.stats.outliers import clipped
from causeqtl.stats.ranks import rank_normalise

OUTLIER_LEVEL = 0.01  # the chance of finding an outlier when all genes are normal


class _Orders(NamedTuple):
    genes: Indices
    snps: Indices
    samples: Indices


def _standardised(
    cohort: Cohort, kind: str, ids: pd.Index, values: Floats
) -> tuple[Variables, Indices]:
    """Removes the covariates from (genes or SNPs, samples), and scales each to unit variance.

    Rows that the covariates determine are dropped. Those that are kept are listed too.
    """
    residuals = cohort.completed(values)
    scales = residuals.std(axis=1)
    explained = scales <= DEPENDENT * np.nanstd(values, axis=1)
    kept = np.flatnonzero(
        cohort.dropped.filter(kind, ids, {"determined by the covariates": explained})
    )
    imputed = int(np.isnan(values)[kept].sum())
    standardised = residuals[kept] / scales[kept, np.newaxis]
    return Variables(ids[kept], standardised, scales[kept], imputed), kept


def with_transform(prepared: Prepared, settings: NetworkSettings) -> tuple[Prepared, bool]:
    """Settles transform="auto", and says whether the genes are ranked.

    Ranks tame outliers, but bend linear relations. So "auto" ranks only if a gene has an outlier.
    """
    if settings.transform != "auto" or not _has_outlier(prepared):
        return prepared, settings.transform == "rank_normal"
    values = prepared.genes.values.copy()
    rank_normalise(values, prepared.cohort.runtime.job())
    return replace(prepared, genes=replace(prepared.genes, values=values)), True


def _has_outlier(prepared: Prepared) -> bool:
    """Applies Grubbs's test: a normal value has a Beta distributed share of all the squares."""
    from scipy.special import betainc

    squares = prepared.cohort.completed(prepared.genes.values) ** 2
    known = (~np.isnan(prepared.genes.values)).sum(axis=1)
    free = np.maximum(known - prepared.cohort.design.terms, 3)
    totals = squares.sum(axis=1)
    largest_shares = np.zeros_like(totals)  # for a gene that the covariates determine
    np.divide(squares.max(axis=1), totals, out=largest_shares, where=totals != 0)
    shares = largest_shares * free / (free - 1)
    p_values = betainc((free - 2) / 2, 0.5, np.clip(1 - shares, 0, 1))
    return bool(p_values.min() * squares.size < OUTLIER_LEVEL)


def linear_system(
    prepared: Prepared, ranked: bool, eqtls: pd.DataFrame | None, settings: NetworkSettings
) -> LinearSystem:
    """Adjusts and standardises the genes, and the SNPs that may be their eQTLs."""
    cohort = prepared.cohort
    genome = prepared.genome
    expression = _in_input_units(prepared) if ranked else prepared.genes.values
    genes, gene_rows = _standardised(cohort, "gene", prepared.genes.ids, expression)
    # With one heritability for all, linear relations between them stay exact.
    model = genome.kinship.model() if genome.kinship else None
    adjustment = cohort.adjustment.with_kinship(model, genes.values)
    genes = _whitened(genes, adjustment)

    def read(loci: Indices) -> Floats:
        with one_blas_thread():
            return genome.bases(loci, adjustment)

    loci = np.arange(len(genome))
    local = np.full(len(gene_rows), holding.NO_SNP)
    if settings.method == "posterior":
        placement = place_genes(prepared, settings.cis_window).take(gene_rows)
        local = holding.local_variants(genes.values, placement, genome.map, read)
        if eqtls is None and len(loci) > holding.ALL_HELD:
            ranges = _ranges(cohort, genome.rows, genes.ids, settings.cis_window)
            best = holding.screened(genes.values, ranges, genome.map, read, cohort.runtime)
            loci = np.union1d(best, local[local != holding.NO_SNP])
    snps, kept = _standardised(cohort, "snp", genome.ids[loci], genome.matrices(loci)[:, 0])
    snps = _whitened(snps, adjustment)
    held_loci = loci[kept]
    dropped_snps = len(loci) - len(kept)
    announce(prepared)

    orders = _orders_by_value(genes.values, snps.values)
    # Windows are ranges of SNPs along the genome, so with them the SNPs keep their order.
    snp_order = orders.snps if settings.cis_window is None else np.arange(len(kept))
    genes = _reordered(genes, orders.genes, orders.samples)
    snps = _reordered(snps, snp_order, orders.samples)
    sample_places = np.argsort(orders.samples)
    units = [np.sort(sample_places[unit]) for unit in cohort.units()]
    return LinearSystem(
        cohort=cohort,
        genes=genes,
        snps=snps,
        eqtls=None if eqtls is None else _snps_by_gene(eqtls, snps.ids, genes.ids),
        snp_ranges=_ranges(cohort, genome.rows[held_loci], genes.ids, settings.cis_window),
        local=pd.Index(held_loci[snp_order]).get_indexer(local[orders.genes]),
        searched_snps=len(genome) - dropped_snps,
        units=sorted(units, key=min),
        related=genome.kinship is not None,
    )


def _in_input_units(prepared: Prepared) -> Floats:
    """Gives ranked genes the spread that they had in the input, so that weights keep its units."""
    ranked = prepared.genes.values
    given = clipped(prepared.cohort.expression(prepared.genes.rows))
    spreads = np.nanstd(given, axis=1) / np.nanstd(ranked, axis=1)
    return np.asarray(ranked * spreads[:, np.newaxis])


def _whitened(variables: Variables, adjustment: Adjustment) -> Variables:
    if adjustment.model is None:
        return variables
    with one_blas_thread():
        return variables.with_values(adjustment.rows(variables.values))


def _reordered(variables: Variables, rows: Indices, samples: Indices) -> Variables:
    return replace(variables, values=variables.values.take(samples, axis=1)).take(rows)


def _orders_by_value(genes: Floats, snps: Floats) -> _Orders:
    """Orders genes, SNPs and samples by their values alone, since a search depends on the order."""
    # Any function of the values would do that has no symmetry, and so no ties.
    sample_keys = np.sin(genes + 1).sum(axis=0) / math.sqrt(len(genes))
    sample_keys -= sample_keys.mean()
    gene_keys = np.einsum("vn,n->v", np.cos(genes + 2), sample_keys).round(8)
    snp_keys = np.einsum("vn,n->v", snps**2, sample_keys).round(8)
    # A SNP with two equally common classes has the same square in every sample.
    snp_keys += np.abs(np.einsum("vn,n->v", snps, sample_keys)).round(8)
    return _Orders(
        genes=np.argsort(gene_keys, kind="stable"),
        snps=np.argsort(snp_keys, kind="stable"),
        samples=np.argsort(sample_keys.round(10), kind="stable"),
    )


def _ranges(cohort: Cohort, snps: Indices, genes: pd.Index, window: float | None) -> Indices:
    """Gives each gene's range of candidate eQTLs among these SNPs, as (genes, 2)."""
    if window is None:
        return np.tile([0, len(snps)], (len(genes), 1))
    study = cohort.study
    return GenomeMap.of(study.markers, snps).ranges(Spans.of(study.genes.loc[genes]), window)


def _snps_by_gene(eqtls: pd.DataFrame, snps: pd.Index, genes: pd.Index) -> SnpLists:
    """Lists each gene's given eQTLs by their numbers among the SNPs."""
    usable = eqtls[eqtls["snp"].isin(snps)]
    by_gene = pd.Series(snps.get_indexer(usable["snp"])).groupby(usable["gene"].to_numpy())
    listed = {gene: sorted(group) for gene, group in by_gene}
    return [listed.get(gene, []) for gene in genes]
