"""The variants of a GWAS that disagree with their neighbours, in sample size or in sign.

Either fault looks like a further signal, which a gene's eQTL may then seem to explain.
"""

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.mapping.gwas.harmonising import Gwas
from causeqtl.mediation.signals import Linkage

USUAL_SIZE = 0.75  # this quantile of a region's sample sizes: where many differ, the larger stay
# A size may differ from that by the first factor if it is given, and by the second if the standard
# error only implies it. Chosen on planted loci.
SIZE_FACTORS = 1.25, 1.5
PROXIES = 5
FLIPPED = np.log(1000)  # the likelihood ratio that outweighs one wrong sign in a thousand
# Of z-scores. Even a small one of the wrong sign becomes a signal once its neighbours are held
# fixed. Chosen on planted loci.
WEAKEST_TESTED = 1


def relative_sizes(gwas: Gwas, loci: Indices) -> Floats:
    """Gives each variant's sample size over the usual one here: NaN if it is too far from that."""
    sizes, factor = gwas.sizes[loci], SIZE_FACTORS[0]
    if is_implied := not (sizes > 0).any():
        spreads = gwas.frequencies[loci] * (1 - gwas.frequencies[loci])
        precisions, factor = 1 / np.maximum(gwas.errors[loci], 1e-30) ** 2, SIZE_FACTORS[1]
        sizes, known = precisions / np.maximum(spreads, 1e-9), ~np.isnan(precisions)
        # Effects per SD of genotype, or z-scores that stand in for effects, imply no size.
        x, y = (np.log(own[known] + 1e-9) for own in (spreads, precisions))
        if known.sum() < 2 or (x - x.mean()) @ (y - x / 2) <= 0:
            return np.ones(len(loci))
        # Rounding makes them noisy. These quantiles are one SD apart, even if many sizes are small.
        middle, high = np.nanquantile(np.log(sizes + 1e-300), [0.6, 0.9])
        factor = max(factor, np.exp(3 * (high - middle)))
    ratios = np.nan_to_num(sizes / np.nanquantile(sizes, USUAL_SIZE, method="lower"), nan=1)
    is_usual = (ratios < factor) & (ratios * factor > 1)
    return np.where(is_usual, 1 if is_implied else ratios, np.nan)


def wrong_signs(linkage: Linkage, z: Floats, mismatch: float) -> Mask:
    """Marks the variants whose best proxies predict the opposite sign, the clearest first."""
    tested, wrong = np.flatnonzero(np.abs(z) > WEAKEST_TESTED), np.zeros(len(z), bool)
    if len(z) <= PROXIES + 1 or not len(tested):
        return wrong
    rough = linkage.variants.astype(np.float32)
    likeness = np.abs(rough[tested] @ rough.T)
    likeness[np.arange(len(tested)), tested] = -1
    proxies, scores = np.zeros((len(tested), PROXIES), np.intp), np.zeros(len(tested))
    stale = np.arange(len(tested))
    while len(stale) or scores.max() > FLIPPED:
        proxies[stale] = np.argpartition(-likeness[stale], PROXIES, axis=1)[:, :PROXIES]
        scores[stale] = _flipped(linkage.variants, z, tested[stale], proxies[stale], mismatch)
        scores[wrong[tested]], stale = 0, stale[:0]
        if scores[worst := scores.round(6).argmax()] > FLIPPED:
            wrong[tested[worst]], likeness[:, tested[worst]], scores[worst] = True, -1, 0
            stale = np.flatnonzero((proxies == tested[worst]).any(axis=1))
    return wrong


def _flipped(
    variants: Floats, z: Floats, tested: Indices, proxies: Indices, mismatch: float
) -> Floats:
    """Gives the log likelihood ratio of each variant's opposite sign, by its proxies."""
    rows = variants[proxies]
    among = rows @ rows.transpose(0, 2, 1) + 0.05 * np.eye(PROXIES)  # copies would be singular
    correlations = rows @ variants[tested, :, np.newaxis]
    slopes = np.linalg.solve(among, correlations)[..., 0]
    left = np.maximum(1 - (slopes * correlations[..., 0]).sum(axis=1), 0.05)
    variances = left * (1 + mismatch * (z * z).max())
    return np.asarray(-2 * z[tested] * (slopes * z[proxies]).sum(axis=1) / variances)
