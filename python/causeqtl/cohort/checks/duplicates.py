"""Samples with the same genotypes: one individual twice, twins, or replicates of an inbred line.

Duplicates differ only by scattered miscalls, whereas relatives differ in runs of linked markers.
Among few or linked markers distinct samples match too, so there must be more matches than chance
explains.
"""

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Calls, Floats, Indices, Mask
from causeqtl.cohort.checks.chance_matches import chance_matches, just_beyond
from causeqtl.cohort.checks.pairs import (
    FEW_CHROMOSOMES,
    LEVEL,
    Genotypes,
    Pairs,
    are_scattered,
    close_pairs,
)
from causeqtl.cohort.panel import Panel, evenly, standardised
from causeqtl.data.loci import blocks

# Only samples that correlate this much with another, on so many SNPs, are compared in full.
SCREENED_CORRELATION = 0.6
SCREENED_SNPS = 400
EXCESS = 2  # matches must be this many times those of chance, as those come in clusters
RELATED = 0.85  # of the typical difference between samples: halfway to that of siblings


def duplicate_sets(panel: Panel) -> list[Indices]:
    """Lists the sets of samples whose calls are too alike to be those of different individuals."""
    if len(panel.dosages) < 2:
        return []
    candidates = _screened(panel)
    if not len(candidates):
        return []
    genotypes = Genotypes.of(panel)
    pairs = _duplicate_pairs(genotypes, candidates)
    if len(pairs.first):
        return _cliques(pairs)
    return _designed_replicates(genotypes.calls)


def _screened(panel: Panel) -> Indices:
    """Lists the samples that correlate highly with another."""
    profiles = standardised(evenly(panel.dosages, SCREENED_SNPS)).T
    lengths = np.linalg.norm(profiles, axis=1, keepdims=True)
    # A sample without any call has no direction, and stays at 0.
    np.divide(profiles, lengths, out=profiles, where=lengths > 0)
    directions = profiles.astype(np.float32)
    has_match = np.zeros(len(directions), bool)
    for block in blocks(len(directions), len(directions)):
        correlations = directions[block] @ directions[block.start :].T
        matches = np.triu(correlations > SCREENED_CORRELATION, 1)
        has_match[block] |= matches.any(axis=1)
        has_match[block.start :] |= matches.any(axis=0)
    return np.flatnonzero(has_match)


def _duplicate_pairs(genotypes: Genotypes, candidates: Indices) -> Pairs:
    """Finds the pairs of duplicates among the candidate samples."""
    expected, most_differences, typical_share = chance_matches(genotypes)
    if not np.isfinite(expected[0]):  # even identical calls may be chance
        return Pairs.none()
    limits = np.arange(most_differences + 1)
    close = close_pairs(genotypes, candidates, just_beyond(limits)[-1])
    close_counts = _cumulative_counts(close, len(expected))
    if not _exceeds_chance(close_counts[limits], expected[limits]).any():
        return Pairs.none()

    scattered = close.take(are_scattered(genotypes, close, most_differences))
    limit = _best_limit(_cumulative_counts(scattered, len(expected)), expected, limits)
    if limit is None:
        return Pairs.none()
    duplicates = scattered.take(scattered.differences <= limit)
    if genotypes.chromosome_count > FEW_CHROMOSOMES:
        return duplicates
    if _may_be_siblings(
        duplicates, close.take(close.differences > limit), genotypes, typical_share
    ):
        return Pairs.none()
    return duplicates


def _cumulative_counts(pairs: Pairs, length: int) -> Indices:
    """Counts the pairs with up to 0, 1, 2... differences."""
    return np.bincount(pairs.differences, minlength=length)[:length].cumsum()


def _exceeds_chance(observed: Indices, expected: Floats) -> Mask:
    """Marks the counts of pairs that are clearly more than expected."""
    from scipy.special import pdtrc

    finite_expected = np.minimum(expected, 1e18)
    p_values = pdtrc(np.maximum(observed - 1, 0), finite_expected)
    # Three samples that match are three pairs, so Poisson's tail needs a stricter level.
    unlikely = (expected < LEVEL) | (p_values < LEVEL**2)
    return np.asarray(unlikely & (observed > EXCESS * expected))


def _best_limit(observed: Indices, expected: Floats, limits: Indices) -> int | None:
    """Picks the limit on differences with the most pairs beyond chance below it, and few above.

    Relatives give ever more pairs as the limit rises, whereas a gap follows duplicates. Both counts
    are of the pairs with up to 0, 1, 2... differences.
    """
    known_expected = np.where(np.isfinite(expected), expected, 0)
    # Far pairs are not all listed, so the excess in a gap is taken at its highest.
    excess_in_gap = np.zeros(len(limits))
    for limit, end in zip(limits, just_beyond(limits), strict=True):
        observed_in_gap = observed[limit : end + 1] - observed[limit]
        expected_in_gap = np.maximum(known_expected[limit : end + 1] - known_expected[limit], 0)
        excess_in_gap[limit] = (observed_in_gap - expected_in_gap).max()
    excess_below = observed[limits] - known_expected[limits]
    is_clear = _exceeds_chance(observed[limits], expected[limits])
    gains = np.where(is_clear, excess_below - excess_in_gap, 0)
    return int(gains.argmax()) if gains.max() > 0 else None


def _may_be_siblings(
    duplicates: Pairs, others: Pairs, genotypes: Genotypes, typical_share: float
) -> bool:
    """Says whether the seeming duplicates may be siblings that share their few chromosomes.

    At least as many other pairs would then match in one half, and be related in the other.
    """
    half_matches = others.take(others.in_closer_half <= duplicates.differences.max())
    if len(half_matches.first) < len(duplicates.first):
        return False
    in_farther_half = 2 * half_matches.differences - half_matches.in_closer_half
    return bool((in_farther_half / genotypes.snp_count).mean() < RELATED * typical_share)


def _cliques(pairs: Pairs) -> list[Indices]:
    """Joins sets while most pairs between them are duplicates, so that none is chained."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    samples = np.union1d(pairs.first, pairs.second)
    rows = samples.searchsorted(pairs.first)
    columns = samples.searchsorted(pairs.second)
    # Other pairs are 1 apart and duplicates next to 0, with the closest joining first.
    distances = np.ones((len(samples), len(samples)))
    distances[rows, columns] = 1e-9 * pairs.differences
    tree = linkage(squareform(distances, checks=False), "average")
    labels = fcluster(tree, 0.499, "distance")
    sets = [samples[labels == label] for label in np.flatnonzero(np.bincount(labels) > 1)]
    return sorted(sets, key=min)


def _designed_replicates(calls: Calls) -> list[Indices]:
    """Lists the sets of identical (samples, SNPs), if their sizes show them to be replicates."""
    labels = pd.factorize(np.array([row.tobytes() for row in calls], object))[0]
    sizes = np.bincount(labels)
    if not _are_designed(sizes):
        return []
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(sizes > 1)]


def _are_designed(sizes: Indices) -> bool:
    """Says whether too many sets of identical samples have one size to have matched by chance.

    By chance sizes are a mixture of Poisson counts, in which a size above 1 has at most
    1 / (1 + 2√(2/3)) of the sets that it and its two neighbours have.
    """
    from scipy.special import bdtrc

    sets_by_size = np.bincount(sizes, minlength=sizes.max() + 2)
    tested_sizes = np.unique(sizes[sizes > 1])
    of_that_size = sets_by_size[tested_sizes]
    with_neighbours = sets_by_size[tested_sizes - 1] + of_that_size + sets_by_size[tested_sizes + 1]
    p_values = bdtrc(of_that_size - 1, with_neighbours, 1 / (1 + 2 * np.sqrt(2 / 3)))
    return bool((p_values * len(p_values) < LEVEL).any())
