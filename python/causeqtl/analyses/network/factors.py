"""Hidden factors: unmeasured causes, such as batch or cell type, that act on many genes."""

from typing import NamedTuple

import numpy as np

from causeqtl import _core
from causeqtl.analyses.network import likelihood
from causeqtl.analyses.network.variables import LinearSystem, Variables
from causeqtl.base.arrays import Columns, Floats, Mask
from causeqtl.base.errors import InputError
from causeqtl.execution.runtime import Runtime, Stage, one_blas_thread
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
# With fewer samples or SNPs than these, a hub's QTL would not be found.
FEWEST_SAMPLES_FOR_HUBS = 150
FEWEST_SNPS_FOR_HUBS = 50
EDGES_PER_FACTOR = 5  # a factor must save so many edges to be worth having
ANCESTRY = 1.0  # the median chi-squared of all SNPs with a signal; 0.45 by chance
FEWEST_GENES = 50  # among fewer, a factor cannot be told from a few missed edges


class _Attempt(NamedTuple):
    """The factors that one attempt settled on."""

    factors: Floats
    cost: int  # the edges that remain, plus EDGES_PER_FACTOR for each factor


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
    most = min(system.free_samples, genes) // 2
    if count is not None and count > most:
        raise InputError(f"factors can be at most {most} here, half the genes or the samples.")
    spare_hubs = spare_hubs and count is None
    tries_twice = (
        spare_hubs
        and system.free_samples >= FEWEST_SAMPLES_FOR_HUBS
        and system.searched_snps >= FEWEST_SNPS_FOR_HUBS
    )
    all_rounds = 2 * MOST_ROUNDS if tries_twice else MOST_ROUNDS

    def settle(factors: Floats, stage: Stage, rounds_done: int) -> _Attempt:
        """Fits the network and the factors in turn, until the factors stop changing."""
        edges: Columns = {}
        for number in range(MOST_ROUNDS):
            with one_blas_thread():
                adjusted = system.without(factors)
            job = stage.job(rounds_done + number, all_rounds)
            edges = likelihood.search(adjusted, _core.Effort.rough, job, start=edges or None)
            earlier = factors
            factors = _factors_of(_residuals(system, adjusted, edges), system, count, spare_hubs)
            shared_dimensions = (np.einsum("an,bn->ab", earlier, factors) ** 2).sum()
            if shared_dimensions >= SETTLED * len(factors):
                break
        return _Attempt(factors, len(edges["target"]) + EDGES_PER_FACTOR * len(factors))

    with runtime.stage("Estimating hidden factors") as stage:
        no_factors = system.genes.values[:0]
        best = settle(no_factors, stage, rounds_done=0)
        if tries_twice:
            of_expression = _factors_of(system.genes.values, system, count, spare_hubs)
            if len(of_expression) > len(best.factors):
                second = settle(of_expression, stage, rounds_done=MOST_ROUNDS)
                if len(second.factors) >= len(best.factors) and second.cost < best.cost:
                    best = second
        with one_blas_thread():
            return system.without(best.factors)


def _factors_of(
    residuals: Floats, system: LinearSystem, count: int | None, spare_hubs: bool
) -> Floats:
    """Estimates orthonormal (factors, samples) from the residuals of the genes."""
    with one_blas_thread():
        if count is None:
            factors = components_above_noise(
                unit_rows(residuals), system.free_samples, MOST_AUTOMATIC, NOISE_MARGIN
            )
        else:
            _, factors = principal_components(residuals, count)
        if spare_hubs:
            factors = _without_hubs(factors, residuals, system)
        return _free_of_hotspots(factors, system) if len(factors) else factors


def _residuals(original: LinearSystem, adjusted: LinearSystem, edges: Columns) -> Floats:
    """Gives the genes' residuals with the factors still in them, each with unit variance."""
    from scipy.sparse import csr_array

    # The weights were fitted to the adjusted variables, which were standardised afresh.
    target_scales = adjusted.genes.scales / original.genes.scales

    def predicted_by(before: Variables, after: Variables, chosen: Mask) -> Floats:
        sources = edges["source"][chosen]
        targets = edges["target"][chosen]
        source_scales = before.scales / after.scales
        weights = edges["weight"][chosen] * target_scales[targets] * source_scales[sources]
        shape = (len(original.genes.ids), len(before.ids))
        return np.asarray(csr_array((weights, (targets, sources)), shape) @ before.values)

    residuals = original.genes.values.copy()
    residuals -= predicted_by(original.genes, adjusted.genes, ~edges["from_snp"])
    residuals -= predicted_by(original.snps, adjusted.snps, edges["from_snp"])
    return np.asarray(residuals / np.maximum(residuals.std(axis=1, keepdims=True), 1e-4))


def _without_hubs(factors: Floats, residuals: Floats, system: LinearSystem) -> Floats:
    """Keeps the part of the factors' span that is no regulator's unmeasured activity.

    That activity shows in the residuals of its targets as a factor would. But their expression,
    weighted in the same way, has a strong QTL.
    """
    while len(factors):
        loadings = residuals @ factors.T
        signals, mixing = np.linalg.qr(system.genes.values.T @ loadings)
        snp_products = system.snps.values @ signals
        snp = _qtl(snp_products, HUB_QTL, system)
        if snp is None:
            break
        hub_weights = np.linalg.lstsq(mixing, snp_products[snp], rcond=None)[0]
        hub_loadings = loadings @ hub_weights
        # The first axis is the hub's direction among the factors, and the others span the rest.
        _, _, axes = np.linalg.svd([hub_loadings @ loadings])
        factors = axes[1:] @ factors
    return factors


def _qtl(products: Floats, margin: float, system: LinearSystem) -> int | None:
    """Finds the SNP that best predicts some orthonormal signals, from (SNPs, signals) products.

    The share of a SNP that lies in their span is Beta distributed if it has nothing to do with
    them, and must exceed chance by the `margin`. Among relatives, a signal that most SNPs predict
    is ancestry, and has no QTL.
    """
    from scipy.special import betaincinv

    snps, signals = products.shape
    samples = system.genes.values.shape[1]
    shares = np.round((products**2).sum(axis=1) / samples, 10)
    level = 0.01 / max(snps, 1)  # with Bonferroni's correction
    by_chance = betaincinv(signals / 2, (system.free_samples - signals) / 2, 1 - level)
    if shares.max(initial=0) < by_chance + margin:
        return None
    snp = int(shares.argmax())
    direction = products[snp]
    is_widespread = np.median((products @ direction) ** 2) > ANCESTRY * (direction @ direction)
    return None if system.related and is_widespread else snp


def _free_of_hotspots(factors: Floats, system: LinearSystem) -> Floats:
    """Makes the factors orthonormal, and free of the SNPs that predict them.

    A hotspot's effects that are too weak to be edges add up to a component of the residuals.
    """
    snps = system.snps.values
    factors = _orthonormal(factors)
    hotspots: list[int] = []
    while len(hotspots) < system.free_samples // SAMPLES_PER_COMPONENT:
        snp = _qtl(snps @ factors.T, 0, system)
        if snp is None:
            break
        hotspots.append(snp)
        factors = _orthonormal(np.vstack([snps[hotspots], factors]))[len(hotspots) :]
    return factors


def _orthonormal(rows: Floats) -> Floats:
    """Makes each row orthogonal to those before it, and of unit length."""
    columns, _ = np.linalg.qr(rows.T)
    return np.asarray(columns.T)
