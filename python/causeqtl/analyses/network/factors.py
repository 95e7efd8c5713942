"""Hidden factors: unmeasured causes, such as batch or cell type, that act on many genes."""

import math

import numpy as np

from causeqtl import _core
from causeqtl.analyses.network import likelihood
from causeqtl.analyses.network.variables import LinearSystem
from causeqtl.base.arrays import Columns, Floats
from causeqtl.base.errors import InputError
from causeqtl.execution.runtime import Runtime, one_blas_thread

MOST_ROUNDS = 8
SETTLED = 0.98  # the share of the factors' span that two rounds must have in common
SAMPLES_PER_FACTOR = 10
MOST_AUTOMATIC = 50
NOISE_MARGIN = 1.25  # over the largest eigenvalue that pure noise would give
HUB_QTL = 0.05  # the share of a signal that a SNP must explain, beyond chance
FEWEST_GENES = 50  # among fewer, a factor cannot be told from a few missed edges


def without_factors(
    system: LinearSystem, count: int | None, spare_hubs: bool, runtime: Runtime
) -> LinearSystem:
    """Removes `count` factors, or as many as stand out from the noise.

    They are the principal components of what a fitted network leaves unexplained. Those of the
    expression itself would be the network's own hubs and hotspots. A fit without the factors has
    edges that stand in for them, so the two are estimated in turn.
    """
    genes = len(system.genes.ids)
    if count == 0 or (count is None and genes < FEWEST_GENES):
        return system
    if count is not None and count > (most := min(system.free_samples, genes) // 2):
        raise InputError(f"factors can be at most {most} here, half the genes or the samples.")
    adjusted, earlier = system, system.genes.values[:0]
    with runtime.stage("Estimating hidden factors") as stage:
        for number in range(MOST_ROUNDS):
            edges = likelihood.search(adjusted, _core.Effort.rough, stage.job(number, MOST_ROUNDS))
            with one_blas_thread():
                residuals = _residuals(system, adjusted, edges)
                factors = _components(residuals, system, count)
                if spare_hubs and count is None:
                    factors = _without_hubs(factors, residuals, system)
                if len(factors) == 0:
                    return system
                factors = _free_of_hotspots(factors, system)
                adjusted = system.without(factors)
                if ((earlier @ factors.T) ** 2).sum() >= SETTLED * len(factors):
                    break
            earlier = factors
    return adjusted


def _residuals(original: LinearSystem, adjusted: LinearSystem, edges: Columns) -> Floats:
    """With the factors still in them, each scaled to unit variance."""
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


def _components(residuals: Floats, system: LinearSystem, count: int | None) -> Floats:
    (genes, samples), free = residuals.shape, system.free_samples
    wide = genes < samples
    spectrum, vectors = np.linalg.eigh(residuals @ residuals.T if wide else residuals.T @ residuals)
    if count is None:
        noise = samples * (1 + math.sqrt(genes / free)) ** 2  # Marchenko and Pastur's edge
        standing_out = int((spectrum > NOISE_MARGIN * noise).sum())
        count = min(standing_out, free // SAMPLES_PER_FACTOR, MOST_AUTOMATIC)
    top = vectors[:, ::-1][:, :count].T
    return np.asarray(top @ residuals if wide else top)


def _without_hubs(factors: Floats, residuals: Floats, system: LinearSystem) -> Floats:
    """The part of the factors' span that is no regulator's unmeasured activity.

    That activity shows in the residuals of its targets as a factor would. But their expression,
    weighted in the same way, has a strong QTL.
    """
    snps, genes = system.snps.values, system.genes.values
    while len(factors):
        loadings = residuals @ factors.T
        signals, mixing = np.linalg.qr(genes.T @ loadings)
        along = snps @ signals
        shares = np.round((along**2).sum(axis=1) / snps.shape[1], 10)
        import os

        os.environ.get("V") and print(len(factors), shares.max())
        if shares.max(initial=0) < HUB_QTL + _chance_share(len(factors), system):
            break
        hub = loadings @ np.linalg.lstsq(mixing, along[shares.argmax()], rcond=None)[0]
        factors = np.linalg.svd([hub @ loadings])[2][1:] @ factors
    return factors


def _chance_share(factors: int, system: LinearSystem) -> float:
    """A SNP's share of the factors' span is Beta distributed if it has nothing to do with them."""
    from scipy.special import betaincinv

    shape = factors / 2, (system.free_samples - factors) / 2
    return float(betaincinv(*shape, 1 - 0.01 / max(len(system.snps.ids), 1)))


def _free_of_hotspots(factors: Floats, system: LinearSystem) -> Floats:
    """Orthonormal factors without the SNPs that predict them.

    A hotspot's effects that are too weak to be edges add up to a component of the residuals.
    """
    snps, free = system.snps.values, system.free_samples
    factors = np.linalg.qr(factors.T)[0].T
    hotspots: list[int] = []
    enough = _chance_share(len(factors), system)
    while len(hotspots) < free // SAMPLES_PER_FACTOR:
        shares = np.round(((snps @ factors.T) ** 2).sum(axis=1) / snps.shape[1], 10)
        if shares.max(initial=0) < enough:
            break
        hotspots.append(int(shares.argmax()))
        factors = np.linalg.qr(np.vstack([snps[hotspots], factors]).T)[0].T[len(hotspots) :]
    return np.asarray(factors)
