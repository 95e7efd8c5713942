"""From a prepared study to the linear system that every method fits."""

import math
from dataclasses import replace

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
from causeqtl.stats.design import DEPENDENT
from causeqtl.stats.outliers import clipped
from causeqtl.stats.ranks import rank_normalise

OUTLIER_LEVEL = 0.01  # the chance that normal values are taken to have one


def _standardised(
    cohort: Cohort, kind: str, ids: pd.Index, values: Floats
) -> tuple[Variables, Indices]:
    """Removes the covariates from (genes or SNPs, samples), and scales each to unit variance.

    Rows that the covariates determine are dropped. Those that are kept are listed too.
    """
    residuals = cohort.completed(values)
    explained = (scales := residuals.std(axis=1)) <= DEPENDENT * np.nanstd(values, axis=1)
    kept = np.flatnonzero(
        cohort.dropped.filter(kind, ids, {"determined by the covariates": explained})
    )
    imputed = int(np.isnan(values)[kept].sum())
    return Variables(
        ids[kept], residuals[kept] / scales[kept, np.newaxis], scales[kept], imputed
    ), kept


def with_transform(prepared: Prepared, settings: NetworkSettings) -> tuple[Prepared, bool]:
    """Settles transform="auto", and says whether the genes are ranked.

    Ranks tame outliers, but bend relations that were linear. So they wait for an outlier.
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
    shares = squares.max(axis=1) / np.maximum(squares.sum(axis=1), 1e-300) * free / (free - 1)
    p_values = betainc((free - 2) / 2, 0.5, np.clip(1 - shares, 0, 1))
    return bool(p_values.min() * squares.size < OUTLIER_LEVEL)


def linear_system(
    prepared: Prepared, ranked: bool, eqtls: pd.DataFrame | None, settings: NetworkSettings
) -> LinearSystem:
    """Adjusts and standardises the genes, and the SNPs that may be their eQTLs."""
    cohort, genome, expression = prepared.cohort, prepared.genome, prepared.genes.values
    if ranked:  # with the input's spread, weights keep its units
        given = clipped(cohort.expression(prepared.genes.rows))
        spreads = np.nanstd(given, axis=1) / np.nanstd(expression, axis=1)
        expression = expression * spreads[:, np.newaxis]
    genes, gene_rows = _standardised(cohort, "gene", prepared.genes.ids, expression)
    # With one heritability for all, linear relations between them stay exact.
    model = genome.kinship.model() if genome.kinship else None
    adjustment = cohort.adjustment.with_kinship(model, genes.values)

    def whitened(part: Variables) -> Variables:
        with one_blas_thread():
            return part.with_values(adjustment.rows(part.values)) if model else part

    def read(loci: Indices) -> Floats:
        with one_blas_thread():
            return genome.bases(loci, adjustment)

    genes, loci, local = (
        whitened(genes),
        np.arange(len(genome)),
        np.full(len(gene_rows), holding.NO_SNP),
    )
    if settings.method == "posterior":
        placement = place_genes(prepared, settings.cis_window).take(gene_rows)
        local = holding.local_variants(genes.values, placement, genome.map, read)
        if eqtls is None and len(loci) > holding.ALL_HELD:
            ranges = _ranges(cohort, genome.rows, genes.ids, settings.cis_window)
            best = holding.screened(genes.values, ranges, genome.map, read, cohort.runtime)
            loci = np.union1d(best, local[local != holding.NO_SNP])
    snps, kept = _standardised(cohort, "snp", genome.ids[loci], genome.matrices(loci)[:, 0])
    snps = whitened(snps)
    announce(prepared)

    gene_order, snp_order, sample_order = _own_orders(genes.values, snps.values)
    if settings.cis_window is not None:  # windows are ranges of SNPs along the genome
        snp_order = np.arange(len(kept))
    genes, snps = (
        replace(part, values=part.values.take(sample_order, axis=1)).take(order)
        for part, order in ((genes, gene_order), (snps, snp_order))
    )
    places = np.argsort(sample_order)
    return LinearSystem(
        cohort,
        genes,
        snps,
        None if eqtls is None else _lists(eqtls, snps.ids, genes.ids),
        _ranges(cohort, genome.rows[loci[kept]], genes.ids, settings.cis_window),
        pd.Index(loci[kept][snp_order]).get_indexer(local[gene_order]),
        len(prepared.genome) - (len(loci) - len(kept)),
        sorted((np.sort(places[unit]) for unit in cohort.units()), key=min),
        prepared.genome.kinship is not None,
    )


def _own_orders(genes: Floats, snps: Floats) -> tuple[Indices, Indices, Indices]:
    """Orders genes, SNPs and samples by their values alone, since a search depends on the order."""
    # Any function of the values would do that has no symmetry, and so no ties.
    marks = np.sin(genes + 1).sum(axis=0) / math.sqrt(len(genes))
    marks -= marks.mean()
    of_genes, of_snps = (
        np.einsum("vn,n->v", part, marks).round(8) for part in (np.cos(genes + 2), snps**2)
    )
    # A SNP with two equally common classes has the same square in every sample.
    of_snps += np.abs(np.einsum("vn,n->v", snps, marks)).round(8)
    gene_order, snp_order = (np.argsort(keys, kind="stable") for keys in (of_genes, of_snps))
    return gene_order, snp_order, np.argsort(marks.round(10), kind="stable")


def _ranges(cohort: Cohort, snps: Indices, genes: pd.Index, window: float | None) -> Indices:
    if window is None:
        return np.tile([0, len(snps)], (len(genes), 1))
    study = cohort.study
    return GenomeMap.of(study.markers, snps).ranges(Spans.of(study.genes.loc[genes]), window)


def _lists(eqtls: pd.DataFrame, snps: pd.Index, genes: pd.Index) -> SnpLists:
    usable = eqtls[eqtls["snp"].isin(snps)]
    by_gene = pd.Series(snps.get_indexer(usable["snp"])).groupby(usable["gene"].to_numpy())
    listed = {gene: sorted(group) for gene, group in by_gene}
    return [listed.get(gene, []) for gene in genes]
