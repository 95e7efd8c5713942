"""Samples with the same genotypes: one individual twice, twins, or replicates of an inbred line."""

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.panel import Panel, evenly, standardised

SCREENED_SNPS = 400
SCREENED_CORRELATION = 0.6
# Duplicates differ at less than this share of what two typical samples do. Siblings are near 0.7.
MOST_DIFFERENCE = 0.2
# Among few or linked markers, two samples match by chance. This many such pairs are tolerated.
CHANCE_PAIRS = 0.001
_TYPICAL_PAIRS = 300
_ROWS_AT_ONCE = 512


def duplicate_sets(panel: Panel) -> list[Indices]:
    """Lists the sets of samples whose calls are too alike to be those of different individuals."""
    if len(panel.dosages) < 10:
        return []
    calls = np.rint(panel.dosages.T, dtype=np.float32, casting="unsafe", order="C")
    screened = evenly(np.arange(len(panel.dosages)), SCREENED_SNPS)
    profiles = standardised(panel.dosages[screened]).T
    profiles = (profiles / (np.linalg.norm(profiles, axis=1, keepdims=True) + 1e-9)).astype(
        np.float32
    )

    count, highest = len(calls), None
    sets = np.arange(count)  # each sample's first duplicate, or itself
    for first in range(0, count, _ROWS_AT_ONCE):
        alike = np.triu(
            profiles[first:][:_ROWS_AT_ONCE] @ profiles[first:].T > SCREENED_CORRELATION, 1
        )
        for row in np.flatnonzero(alike.any(axis=1)):
            highest = _highest_difference(calls) if highest is None else highest
            if highest < 0:
                return []
            others = first + np.flatnonzero(alike[row])
            same = others[_differences(calls[first + row], calls[others]) <= highest]
            sets[np.isin(sets, sets[same])] = sets[first + row]
    return [np.flatnonzero(sets == label) for label in np.flatnonzero(np.bincount(sets) > 1)]


def _differences(one: Floats, others: Floats) -> Floats:
    """Gives the share of SNPs at which one sample differs from each of (samples, SNPs).

    Only SNPs that are called in both count, and the share is 1 if those are too few.
    """
    gaps = np.abs(one - others)
    shared = (gaps >= 0).sum(axis=1)
    return np.where(4 * shared > gaps.shape[1], (gaps > 0).sum(axis=1) / np.maximum(shared, 1), 1)


def _highest_difference(calls: Floats) -> float:
    """Gives the largest share of (samples, SNPs) at which duplicates may differ.

    It is negative if even identical samples could be so by chance.
    """
    from scipy.special import betainc

    count, random = len(calls), np.random.default_rng(0)
    # Ordered by their calls, so that the pairs drawn do not depend on the samples' names.
    order = np.lexsort(np.nan_to_num(calls[:, evenly(np.arange(calls.shape[1]), 32)]).T)
    firsts = random.integers(count, size=_TYPICAL_PAIRS)
    seconds = (firsts + random.integers(1, count, _TYPICAL_PAIRS)) % count
    low, typical = np.quantile(
        _differences(calls[order[firsts]], calls[order[seconds]]), [0.16, 0.5]
    )
    if not 0 < typical < 1:
        return -1
    # As many independent SNPs would give the same spread.
    snps = min(typical * (1 - typical) / max(typical - low, 1e-6) ** 2, calls.shape[1])
    shares = typical * np.linspace(0, MOST_DIFFERENCE, 21)
    by_chance = betainc(snps * (1 - shares), snps * shares + 1, 1 - typical)
    return float(shares[by_chance * count * (count - 1) / 2 < CHANCE_PAIRS].max(initial=-1))


def best_first(members: Indices, panel: Panel, values: Floats) -> Indices:
    """Orders duplicates by missing values, and then by how often each is highest.

    `values` is their expression, as (genes, members).
    """
    missing = np.isnan(panel.dosages[:, members]).mean(axis=0) + np.isnan(values).mean(axis=0)
    highest = (values == np.fmax.reduce(values, axis=1, keepdims=True)).sum(axis=0)
    return np.asarray(members[np.lexsort((-highest, missing))])
