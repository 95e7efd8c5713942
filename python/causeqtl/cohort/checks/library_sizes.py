"""Raw counts, in which a sample's depth of sequencing would pass for the biology of every gene."""

from collections.abc import Callable

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.cohort.checks.depth_and_loci import shared_loci, without_loci

FEWEST_GENES = 20
MOST_GENES = 2000  # the most abundant, which say most about the depth
ABUNDANT = 10  # the customary least mean count of a gene that is worth testing
LARGEST_LOGARITHM = 50  # no logged measurement reaches this
# Scaling matters once the log depth has this standard deviation.
LEAST_SPREAD_OF_COUNTS = 0.05
# Fractions may have been normalised by another method, and such methods disagree by about a tenth.
LEAST_SPREAD_OF_FRACTIONS = 0.15
CLEAR = 2  # the standard deviation must also be this many times the error of one sample's log depth


def size_factors(values: Floats, read_markers: Callable[[], Floats]) -> Floats | None:
    """Gives each sample's depth against the usual one, if (genes, samples) are unscaled counts.

    `read_markers` gives standardised (markers, samples), and is called only for such counts.
    """
    if len(values) < FEWEST_GENES or np.fmin.reduce(values, axis=None) < 0:
        return None
    means = _gene_means(values)
    expressed_count = (means > 0).sum()
    top_genes = np.argsort(-means, kind="stable")[: min(expressed_count, MOST_GENES)]
    counts = values[top_genes]
    if len(counts) < FEWEST_GENES:
        return None
    are_whole = not (counts % 1 > 0).any()
    if not are_whole and np.nanquantile(counts[:FEWEST_GENES], 0.9) < LARGEST_LOGARITHM:
        return None

    abundant = (means[top_genes] >= ABUNDANT) & ((counts > 0).mean(axis=1) > 0.9)
    estimate_depths = _by_totals
    if abundant.sum() >= FEWEST_GENES:
        counts = counts[abundant]
        estimate_depths = _by_median_ratios
    log_depths = np.log(estimate_depths(counts))
    # Estimates from two halves of the genes differ by twice the error of the estimate from all.
    error = np.log(estimate_depths(counts[::2]) / estimate_depths(counts[1::2])).std() / 2
    least_spread = LEAST_SPREAD_OF_COUNTS if are_whole else LEAST_SPREAD_OF_FRACTIONS
    clear_spread = max(least_spread, CLEAR * error)
    if log_depths.std() < clear_spread:  # as after scaling by size factors
        return None
    if np.log(_by_totals(values)).std() < least_spread:  # as in counts per million
        return None

    loci = shared_loci(counts, log_depths, read_markers())
    (unexplained,) = loci.projected(log_depths[np.newaxis] - log_depths.mean())
    if unexplained.std() < clear_spread:  # the samples differ by their genotypes, not in depth
        return None
    log_depths = without_loci(counts, log_depths, loci)
    return np.asarray(np.exp(log_depths - log_depths.mean()))


def _gene_means(counts: Floats) -> Floats:
    """Gives each gene's mean over the samples that have it, or 0 if none has."""
    return np.asarray(np.nansum(counts, axis=1) / np.maximum((counts >= 0).sum(axis=1), 1))


def _by_totals(counts: Floats) -> Floats:
    """Divides each sample's total by the usual total of the genes that it has.

    A sample without any count gets 1.
    """
    totals = np.nansum(counts, axis=0)
    usual_totals = np.einsum("g,gn->n", _gene_means(counts), counts >= 0)
    return np.asarray(np.divide(totals, usual_totals, out=np.ones(len(totals)), where=totals > 0))


def _by_median_ratios(counts: Floats) -> Floats:
    """Gives each sample's median ratio to the genes' geometric means, as DESeq does.

    A sample too shallow to have such a ratio is placed by its total.
    """
    log_counts = np.log(np.where(counts > 0, counts, np.nan))
    geometric_means = np.exp(np.nanmean(log_counts, axis=1, keepdims=True))
    ratios = counts / geometric_means
    ratios[:, np.isnan(counts).all(axis=0)] = 0
    factors = np.nanmedian(ratios, axis=0)
    totals = _by_totals(counts)
    has_ratio = factors > 0
    factor_per_total = np.median(factors[has_ratio] / totals[has_ratio])
    return np.asarray(np.where(has_ratio, factors, totals * factor_per_total))
