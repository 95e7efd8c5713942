"""Ancestry and relatives, found from the genotypes alone.

Samples that resemble each other in one half of the genome do so in an unlinked half only if they
share ancestry. That test holds whatever the LD within the halves.
"""

from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.cohort.panel import Panel, standardised
from causeqtl.data.genome_map import LINKED
from causeqtl.stats.components import principal_components
from causeqtl.stats.design import Design

CLEAR = 4.0  # standard errors of agreement between the halves
FEWEST_SNPS = 10  # in a half
MOST_CLUSTERS = 8
SAMPLES_PER_CLUSTER = 25

Halves = tuple[Floats, Floats]


def structured_halves(panel: Panel) -> Halves | None:
    """Gives two unlinked sets of standardised (SNPs, samples), if they show structure."""
    if len(panel.dosages) < 2 * FEWEST_SNPS:
        return None
    snps = standardised(panel.dosages)
    placed = panel.chromosomes >= 0
    mean_only = Design.of_means(snps.shape[1])
    if len(np.unique(panel.chromosomes[placed])) > 1:
        snps = snps[placed]
        in_first = _half_of_chromosomes(panel.chromosomes[placed])
    else:
        # Cutting the list in the middle is quick, and can only overstate the structure.
        before_middle = np.arange(len(snps)) < len(snps) / 2
        if agreement((snps[before_middle], snps[~before_middle]), mean_only) < CLEAR:
            return None
        in_first = _half_of_linkage_groups(snps)
    halves = (snps[in_first], snps[~in_first])
    if min(map(len, halves)) >= FEWEST_SNPS and agreement(halves, mean_only) >= CLEAR:
        return halves
    return None


def agreement(halves: Halves, design: Design) -> float:
    """Gives the correlation of the halves' kinships beyond the covariates, in standard errors."""
    first = design.projected(_equally_weighted(halves[0]))
    second = design.projected(_equally_weighted(halves[1]))
    # The kinships' inner products, by way of (samples, samples) or (SNPs, SNPs) if that is smaller.
    if first.shape[1] < len(first):
        first_kinship = first.T @ first
        second_kinship = second.T @ second
        cross_product = (first_kinship * second_kinship).sum()
        first_square = (first_kinship**2).sum()
        second_square = (second_kinship**2).sum()
    else:
        cross_product = ((first @ second.T) ** 2).sum()
        first_square = ((first @ first.T) ** 2).sum()
        second_square = ((second @ second.T) ** 2).sum()

    # Even unrelated samples resemble themselves, so a multiple of the identity is taken off.
    freedom = design.degrees_of_freedom
    first_trace = (first**2).sum()
    second_trace = (second**2).sum()
    covariance = cross_product - first_trace * second_trace / freedom
    first_variance = first_square - first_trace * first_trace / freedom
    second_variance = second_square - second_trace * second_trace / freedom
    if first_variance * second_variance <= 0:  # a half that relates no samples shows no structure
        return 0.0
    correlation = covariance / np.sqrt(first_variance * second_variance)
    return float(correlation * np.sqrt(freedom * (freedom + 1) / 2))


def _equally_weighted(snps: Floats) -> Floats:
    """Gives each sample unit length, or missing calls and inbreeding would agree between halves."""
    return np.asarray(snps / (np.linalg.norm(snps, axis=0) + 1e-9))


def ancestry_clusters(halves: Halves) -> Indices:
    """Gives each sample a group, along the leading components that both halves share."""
    sample_count = halves[0].shape[1]
    clusters = np.zeros(sample_count, np.intp)
    component_count = _shared_components(halves)
    if component_count == 0:
        return clusters
    eigenvalues, directions = principal_components(np.vstack(halves), component_count)
    scores = directions.T * np.sqrt(eigenvalues)
    cluster_count = min(component_count + 2, MOST_CLUSTERS, sample_count // SAMPLES_PER_CLUSTER)
    for new_label in range(1, cluster_count):
        cuts = [_best_cut(scores, np.flatnonzero(clusters == label)) for label in range(new_label)]
        best = max(cuts, key=lambda cut: cut.sum_of_squares)
        clusters[best.side] = new_label
    return clusters


def _shared_components(halves: Halves) -> int:
    """Counts the first half's leading components along which the second varies beyond chance."""
    first, second = halves
    sample_count = first.shape[1]
    _, directions = principal_components(first, MOST_CLUSTERS - 1)
    variation = ((second @ directions.T) ** 2).sum(axis=0)

    # Along a random direction, that variation has this mean and standard deviation.
    freedom = sample_count - 1
    products = second @ second.T if len(second) < sample_count else second.T @ second
    chance_mean = (second**2).sum() / freedom
    chance_deviation = np.sqrt(2 * max((products**2).sum() - freedom * chance_mean**2, 0)) / freedom
    return int((variation > chance_mean + CLEAR * chance_deviation).sum())


class _Cut(NamedTuple):
    sum_of_squares: float  # between the two sides
    side: Indices  # the members of one of them


def _best_cut(scores: Floats, members: Indices) -> _Cut:
    """Cuts the members of (samples, components) in two, across their longest axis."""
    if len(members) < 2:
        return _Cut(0, members[:0])
    centred = scores[members] - scores[members].mean(axis=0)
    _, _, axes = np.linalg.svd(centred, full_matrices=False)
    along_axis = centred @ axes[0]
    order = np.argsort(along_axis)
    left_sizes = np.arange(1, len(members))
    right_sizes = len(members) - left_sizes
    left_sums = np.cumsum(along_axis[order])[:-1]
    sums_of_squares = left_sums**2 * len(members) / (left_sizes * right_sizes)
    best = sums_of_squares.argmax()
    return _Cut(float(sums_of_squares[best]), members[order[: best + 1]])


def _half_of_chromosomes(chromosomes: Indices) -> Mask:
    """Marks about half of the SNPs, by giving each chromosome in turn to the smaller side."""
    sizes = np.bincount(chromosomes)
    first_side = []
    first_size = 0
    second_size = 0
    for chromosome in np.argsort(-sizes, kind="stable"):
        if first_size <= second_size:
            first_side.append(chromosome)
            first_size += sizes[chromosome]
        else:
            second_size += sizes[chromosome]
    return np.isin(chromosomes, first_side)


def _half_of_linkage_groups(snps: Floats) -> Mask:
    """Marks about half of the standardised (SNPs, samples), without parting any that are in LD."""
    groups = _linkage_groups(snps)
    sizes = np.bincount(groups)
    group_middles = np.cumsum(sizes) - sizes / 2
    return np.asarray(group_middles[groups] < len(snps) / 2)


def _linkage_groups(snps: Floats) -> Indices:
    """Numbers the chains of standardised (SNPs, samples) that are in LD, in order of appearance."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    sample_count = snps.shape[1]
    # Among few samples, r must also be five standard errors, or chance would link all the SNPs.
    least_r2 = max(LINKED, min(25 / sample_count, 0.8))
    products = snps @ snps.T
    linked = np.abs(products, out=products) > sample_count * least_r2**0.5
    _, groups = connected_components(csr_array(linked), directed=False)
    return np.asarray(groups, np.intp)
