"""Ancestry and relatives, found from the genotypes alone.

Samples that resemble each other in one half of the genome do so in an unlinked half only if they
share ancestry. That test holds whatever the LD within the halves.
"""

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
    rows, placed = standardised(panel.dosages), panel.chromosomes >= 0
    plain = Design.of_means(rows.shape[1])
    if len(np.unique(panel.chromosomes[placed])) > 1:
        first = _balanced_half(panel.chromosomes[placed])
        rows = rows[placed]
    else:
        # This is quick, and can only overstate the structure.
        first = np.arange(len(rows)) < len(rows) / 2
        if agreement((rows[first], rows[~first]), plain) < CLEAR:
            return None
        groups = _linkage_groups(rows)
        sizes = np.bincount(groups)
        first = (np.cumsum(sizes) - sizes / 2 < len(rows) / 2)[groups]
    halves = rows[first], rows[~first]
    enough = min(map(len, halves)) >= FEWEST_SNPS
    return halves if enough and agreement(halves, plain) >= CLEAR else None


def agreement(halves: Halves, design: Design) -> float:
    """Gives the correlation of the halves' kinships beyond the covariates, in standard errors."""
    spare = design.degrees_of_freedom
    # Samples get equal weight, or missing calls and inbreeding would agree between the halves.
    first, second = (design.projected(own / (np.linalg.norm(own, axis=0) + 1e-9)) for own in halves)
    if first.shape[1] < len(first):
        one, other = first.T @ first, second.T @ second
        products = [(one * other).sum(), (one**2).sum(), (other**2).sum()]
    else:
        pairs = (first, second), (first, first), (second, second)
        products = [((left @ right.T) ** 2).sum() for left, right in pairs]
    a, b = (first**2).sum(), (second**2).sum()
    shared, own, others = np.array(products) - np.array([a * b, a * a, b * b]) / spare
    return float(shared / np.sqrt(max(own * others, 1e-300)) * np.sqrt(spare * (spare + 1) / 2))


def ancestry_clusters(halves: Halves) -> Indices:
    """Gives each sample a group, along the leading components that both halves share."""
    first, second = halves
    samples = first.shape[1]
    along = ((second @ principal_components(first, MOST_CLUSTERS - 1)[1].T) ** 2).sum(axis=0)
    smaller = second @ second.T if len(second) < samples else second.T @ second
    usual = (second**2).sum() / (samples - 1)
    spread = np.sqrt(2 * max((smaller**2).sum() - (samples - 1) * usual**2, 0)) / (samples - 1)
    shared = int((along > usual + CLEAR * spread).sum())
    clusters = np.zeros(samples, np.intp)
    if shared == 0:
        return clusters
    squares, directions = principal_components(np.vstack(halves), shared)
    places = directions.T * np.sqrt(squares)
    for label in range(1, min(shared + 2, MOST_CLUSTERS, samples // SAMPLES_PER_CLUSTER)):
        cuts = [_best_cut(places, np.flatnonzero(clusters == old)) for old in range(label)]
        clusters[max(cuts, key=lambda cut: cut[0])[1]] = label
    return clusters


def _best_cut(places: Floats, members: Indices) -> tuple[float, Indices]:
    """Cuts the members of (samples, components) in two, across their longest axis.

    It returns the sum of squares between the sides, and the members of one side.
    """
    if len(members) < 2:
        return 0, members[:0]
    centred = places[members] - places[members].mean(axis=0)
    along = centred @ np.linalg.svd(centred, full_matrices=False)[2][0]
    order, sizes = np.argsort(along), np.arange(1, len(members))
    explained = np.cumsum(along[order])[:-1] ** 2 * len(members) / (sizes * sizes[::-1])
    return float(explained.max()), members[order[: explained.argmax() + 1]]


def _balanced_half(chromosomes: Indices) -> Mask:
    sizes, totals, first = np.bincount(chromosomes), [0, 0], []
    for chromosome in np.argsort(-sizes, kind="stable"):
        side = int(totals[1] < totals[0])
        totals[side] += sizes[chromosome]
        first += [chromosome] * (side == 0)
    return np.isin(chromosomes, first)


def _linkage_groups(rows: Floats) -> Indices:
    """Numbers the chains of standardised (SNPs, samples) that are in LD, in order of appearance."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    samples = rows.shape[1]
    products = rows @ rows.T
    linked = np.abs(products, out=products) > samples * max(LINKED, min(25 / samples, 0.8)) ** 0.5
    return np.asarray(connected_components(csr_array(linked), directed=False)[1], np.intp)
