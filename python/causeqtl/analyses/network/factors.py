"""Hidden factors: unmeasured causes, such as batch or cell type, that act on many genes."""

import numpy as np

from causeqtl import _core
from causeqtl.analyses.network import likelihood
from causeqtl.analyses.network.variables import LinearSystem
from causeqtl.base.arrays import Columns, Floats
from causeqtl.base.errors import InputError
from causeqtl.execution.runtime import Runtime, one_blas_thread
from causeqtl.stats.components import (
    SAMPLES_PER_COMPONENT,
    components_above_noise,
    principal_components,
)
from causeqtl.stats.design import unit_rows

MOST_ROUNDS = 8
SETTLED = 0.999  # the share of the factors' span that two rounds must have in common
MOST_AUTOMATIC = 50
NOISE_MARGIN = 1.25  # over the largest eigenvalue that pure noise would give
HUB_QTL = 0.05  # the share of a signal that a SNP must explain, beyond chance
HUBS_SHOW_FROM = 150, 50  # samples and SNPs, with which a hub's QTL would be found
EDGES_PER_FACTOR = 5
ANCESTRY = 1.0  # the median chi-squared of all SNPs with a signal; 0.45 by chance
FEWEST_GENES = 50  # among fewer, a factor cannot be told from a few missed edges


def without_factors(
    system: LinearSystem, count: int | None, spare_hubs: bool, runtime: Runtime
) -> LinearSystem:
    """Removes `count` factors, or as many as stand out from the noise.

    They are the principal components of what a fitted network leaves unexplained. Those of the
    expression itself would be the network's own hubs and hotspots. A fit without the factors has
    edges that stand in for them, so the two are estimated in turn.

    A factor that acts on few genes can hide in those edges for good. So where hubs can be told
    apart, a second attempt starts without edges, and wins if its factors save enough of them.
    """
    genes = len(system.genes.ids)
    if count == 0 or (count is None and genes < FEWEST_GENES):
        return system
    if count is not None and count > (most := min(system.free_samples, genes) // 2):
        raise InputError(f"factors can be at most {most} here, half the genes or the samples.")
    spare_hubs &= count is None
    sizes = system.free_samples, system.searched_snps
    attempts = 1 + (spare_hubs and bool(np.greater_equal(sizes, HUBS_SHOW_FROM).all()))

    def factors_of(residuals: Floats) -> Floats:
        with one_blas_thread():
            if count is not None:
                factors = principal_components(residuals, count)[1]
            else:
                rows = unit_rows(residuals)
                factors = components_above_noise(
                    rows, system.free_samples, MOST_AUTOMATIC, NOISE_MARGIN
                )
            if spare_hubs:
                factors = _without_hubs(factors, residuals, system)
            return _free_of_hotspots(factors, system) if len(factors) else factors

    def settle(factors: Floats, attempt: int) -> tuple[Floats, int]:
        """Gives the settled factors, and the edges that remain plus so many for each factor."""
        for number in range(MOST_ROUNDS):
            with one_blas_thread():
                adjusted = system.without(factors)
            job = stage.job(attempt * MOST_ROUNDS + number, attempts * MOST_ROUNDS)
            edges = likelihood.search(adjusted, _core.Effort.rough, job)
            earlier, factors = factors, factors_of(_residuals(system, adjusted, edges))
            if (np.einsum("an,bn->ab", earlier, factors) ** 2).sum() >= SETTLED * len(factors):
                break
        return factors, len(edges["target"]) + EDGES_PER_FACTOR * len(factors)

    with runtime.stage("Estimating hidden factors") as stage:
        factors, size = settle(system.genes.values[:0], 0)
        if attempts > 1 and len(start := factors_of(system.genes.values)) > len(factors):
            others, other_size = settle(start, 1)
            if len(others) >= len(factors) and other_size < size:
                factors = others
        with one_blas_thread():
            return system.without(factors)


def _residuals(original: LinearSystem, adjusted: LinearSystem, edges: Columns) -> Floats:
    """Gives the genes' residuals with the factors still in them, each with unit variance."""
    from scipy.sparse import csr_array

    genes = original.genes
    targets, residuals = edges["target"], genes.values.copy()
    growth = adjusted.genes.scales / genes.scales
    kinds = (
        (genes, adjusted.genes, ~edges["from_snp"]),
        (original.snps, adjusted.snps, edges["from_snp"]),
    )
    for before, after, rows in kinds:
        sources = edges["source"][rows]
        weights = (
            edges["weight"][rows] * growth[targets[rows]] * (before.scales / after.scales)[sources]
        )
        shape = len(genes.ids), len(before.ids)
        residuals -= csr_array((weights, (targets[rows], sources)), shape) @ before.values
    return np.asarray(residuals / np.maximum(residuals.std(axis=1, keepdims=True), 1e-4))


def _without_hubs(factors: Floats, residuals: Floats, system: LinearSystem) -> Floats:
    """Keeps the part of the factors' span that is no regulator's unmeasured activity.

    That activity shows in the residuals of its targets as a factor would. But their expression,
    weighted in the same way, has a strong QTL.
    """
    snps, genes = system.snps.values, system.genes.values
    while len(factors):
        loadings = residuals @ factors.T
        signals, mixing = np.linalg.qr(genes.T @ loadings)
        if (snp := _qtl(along := snps @ signals, HUB_QTL, system)) is None:
            break
        hub = loadings @ np.linalg.lstsq(mixing, along[snp], rcond=None)[0]
        factors = np.linalg.svd([hub @ loadings])[2][1:] @ factors
    return factors


def _qtl(along: Floats, margin: float, system: LinearSystem) -> int | None:
    """Finds the SNP that best predicts some orthonormal signals, from (SNPs, signals) products.

    Its share of their span is Beta distributed if it has nothing to do with them. Ancestry is
    predicted by SNPs too, but by most of them.
    """
    from scipy.special import betaincinv

    (snps, signals), samples = along.shape, system.genes.values.shape[1]
    shares = np.round((along**2).sum(axis=1) / samples, 10)
    chance = betaincinv(signals / 2, (system.free_samples - signals) / 2, 1 - 0.01 / max(snps, 1))
    if shares.max(initial=0) < chance + margin:
        return None
    best = along[snp := int(shares.argmax())]
    widespread = np.median((along @ best) ** 2) > ANCESTRY * (best @ best)
    return None if system.related and widespread else snp


def _free_of_hotspots(factors: Floats, system: LinearSystem) -> Floats:
    """Makes the factors orthonormal, and free of the SNPs that predict them.

    A hotspot's effects that are too weak to be edges add up to a component of the residuals.
    """
    snps, free = system.snps.values, system.free_samples
    factors = np.linalg.qr(factors.T)[0].T
    hotspots: list[int] = []
    while len(hotspots) < free // SAMPLES_PER_COMPONENT:
        if (snp := _qtl(snps @ factors.T, 0, system)) is None:
            break
        hotspots.append(snp)
        factors = np.linalg.qr(np.vstack([snps[hotspots], factors]).T)[0].T[len(hotspots) :]
    return np.asarray(factors)
