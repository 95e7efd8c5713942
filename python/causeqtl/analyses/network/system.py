"""From a prepared study to the linear system that every method fits."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causeqtl.analyses.network import snps as holding
from causeqtl.analyses.network.settings import NetworkSettings
from causeqtl.analyses.network.variables import LinearSystem, Variables
from causeqtl.base.arrays import Floats, Indices, Mask, SnpLists
from causeqtl.cohort.placement import place_genes
from causeqtl.cohort.preparation import Prepared, rank_normalise
from causeqtl.cohort.samples import Cohort
from causeqtl.data import positions
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.stats.design import DEPENDENT
from causeqtl.stats.mixed_model import HERITABILITIES, MixedModel
from causeqtl.stats.peaks import Genome

OUTLIER_LEVEL = 0.01  # the chance that normal values are taken to have one


@dataclass(frozen=True)
class Standardiser:
    """Removes the covariates and the kinship. A missing value becomes what they predict."""

    cohort: Cohort
    model: MixedModel | None = None
    heritability: float = 0.0

    def __call__(self, ids: pd.Index, values: Floats) -> tuple[Variables, Mask]:
        """Also says which are determined by the covariates. Those are zero."""
        residuals = np.nan_to_num(self.cohort.residuals(values), copy=False)
        explained = residuals.std(axis=1) <= DEPENDENT * np.nanstd(values, axis=1)
        scales = np.where(explained, np.inf, residuals.std(axis=1))
        residuals /= scales[:, np.newaxis]
        imputed = int(np.isnan(values)[~explained].sum())
        return self.whitened(Variables(ids, residuals, scales, imputed)), explained

    def usable(self, kind: str, ids: pd.Index, values: Floats) -> tuple[Variables, Indices]:
        found, explained = self(ids, values)
        reasons = {"determined by the covariates": explained}
        kept = np.flatnonzero(self.cohort.dropped.filter(kind, ids, reasons))
        return found.take(kept), kept

    def whitened(self, part: Variables) -> Variables:
        if self.model is None:
            return part
        with one_blas_thread():
            return part.with_values(self.model.whitened(part.values, self.heritability))


def with_transform(prepared: Prepared, settings: NetworkSettings) -> tuple[Prepared, bool]:
    """Settles transform="auto", and says whether the genes are ranked.

    Ranks tame outliers, but bend relations that were linear. So they wait for an outlier.
    """
    if settings.transform != "auto" or not _has_outlier(prepared):
        return prepared, settings.transform == "rank_normal"
    values = prepared.values.copy()
    rank_normalise(values, prepared.cohort.runtime)
    return replace(prepared, values=values), True


def _has_outlier(prepared: Prepared) -> bool:
    """By Grubbs's test: one of n normal values has a Beta distributed share of their squares."""
    from scipy.special import betainc

    squares = np.nan_to_num(prepared.cohort.residuals(prepared.values)) ** 2
    known = (~np.isnan(prepared.values)).sum(axis=1)
    free = np.maximum(known - prepared.cohort.design.terms, 3)
    shares = squares.max(axis=1) / np.maximum(squares.sum(axis=1), 1e-300) * free / (free - 1)
    chances = betainc((free - 2) / 2, 0.5, np.clip(1 - shares, 0, 1))
    return bool(chances.min() * squares.size < OUTLIER_LEVEL)


def linear_system(
    prepared: Prepared, ranked: bool, eqtls: pd.DataFrame | None, settings: NetworkSettings
) -> LinearSystem:
    cohort, expression = prepared.cohort, prepared.values
    if ranked:  # with the input's spread, weights keep its units
        given = cohort.expression(prepared.gene_rows)
        spreads = np.nanstd(given, axis=1) / np.nanstd(expression, axis=1)
        expression = expression * spreads[:, np.newaxis]
    standardise = Standardiser(cohort)
    genes, gene_rows = standardise.usable("gene", prepared.genes, expression)
    if prepared.kinship is not None:
        model = prepared.kinship.model()
        # With one heritability for all, linear relations between them stay exact.
        heritability = HERITABILITIES[model.deviances(genes.values).sum(axis=0).argmin()]
        standardise = Standardiser(cohort, model, heritability)
        genes = standardise.whitened(genes)

    def read(loci: Indices) -> Floats:
        return standardise(prepared.snps[loci], prepared.matrices(loci)[:, 0])[0].values

    loci, local = np.arange(len(prepared.snp_rows)), np.full(len(gene_rows), holding.NO_SNP)
    if settings.method == "posterior":
        placement = place_genes(prepared, settings.cis_window).of(gene_rows)
        local = holding.local_variants(genes.values, placement, Genome(prepared), read)
        if eqtls is None and len(loci) > holding.ALL_HELD:
            ranges = _ranges(cohort, prepared.snps, genes.ids, settings.cis_window)
            best = holding.screened(genes.values, ranges, len(loci), read, cohort.runtime)
            loci = np.union1d(best, local[local != holding.NO_SNP])
    snps, kept = standardise.usable("snp", prepared.snps[loci], prepared.matrices(loci)[:, 0])
    prepared.announce()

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
        _ranges(cohort, snps.ids, genes.ids, settings.cis_window),
        pd.Index(loci[kept][snp_order]).get_indexer(local[gene_order]),
        len(prepared.snp_rows) - (len(loci) - len(kept)),
        sorted((np.sort(places[unit]) for unit in cohort.units()), key=min),
        prepared.kinship is not None,
    )


def _own_orders(genes: Floats, snps: Floats) -> tuple[Indices, Indices, Indices]:
    """Of genes, SNPs and samples, by their values alone: a search depends on the order."""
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


def _ranges(cohort: Cohort, snps: pd.Index, genes: pd.Index, window: float | None) -> Indices:
    if window is None:
        return np.tile([0, len(snps)], (len(genes), 1))
    study = cohort.study
    return positions.cis_ranges(study.markers.loc[snps], study.genes.loc[genes], window)


def _lists(eqtls: pd.DataFrame, snps: pd.Index, genes: pd.Index) -> SnpLists:
    usable = eqtls[eqtls["snp"].isin(snps)]
    by_gene = pd.Series(snps.get_indexer(usable["snp"])).groupby(usable["gene"].to_numpy())
    listed = {gene: sorted(group) for gene, group in by_gene}
    return [listed.get(gene, []) for gene in genes]
