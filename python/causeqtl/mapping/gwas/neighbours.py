"""The variants of a GWAS that disagree with their neighbours, in sample size or in sign.

Either fault looks like a further signal, which a gene's eQTL may then seem to explain.
"""

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.mapping.gwas.harmonising import Gwas
from causeqtl.mediation.signals import Linkage

# The quantile of a region's sample sizes that counts as usual. It is high, so that the larger sizes
# stay where many differ.
USUAL_SIZE = 0.75
# A size that the GWAS gives may differ from the usual one by this factor. Chosen on planted loci.
GIVEN_SIZE_FACTOR = 1.25
# The same for a size that is only implied by a standard error. Chosen on planted loci.
IMPLIED_SIZE_FACTOR = 1.5
# A variant's z-score is predicted from so many of the variants most correlated with it.
PROXIES = 5
# The log likelihood ratio that outweighs a prior of one wrong sign in a thousand.
FLIPPED = np.log(1000)
# The smallest z-score whose sign is tested. Even a small one of the wrong sign becomes a signal
# once its neighbours are held fixed. Chosen on planted loci.
WEAKEST_TESTED = 1
# Whether a file without alleles counts the study's is seen from pairs of variants that lie at most
# so many apart, with at least this correlation. Their z-scores then hardly ever differ in sign if
# both exceed WEAKEST_TESTED. It takes so many pairs, of which at most this share may differ: in
# Geuvadis none does, but 0.5 to 20% do if the minor allele is counted in place of ALT.
FURTHEST_PAIR = 20
CLOSE_CORRELATION = 0.9
FEWEST_PAIRS = 150
MOST_CONTRADICTING = 0.002
# This is added to the diagonal of the proxies' correlations, which copies would make singular.
_RIDGE = 0.05
# However good the proxies are, at least this share of a z-score's variance counts as unexplained.
_LEAST_UNEXPLAINED = 0.05


def relative_sizes(gwas: Gwas, loci: Indices) -> Floats:
    """Gives each variant's sample size over the usual one here: NaN if it is too far from that.

    Without sizes in the GWAS, the standard errors imply them. Those are too rough to rescale a
    z-score by, so that every variant near the usual size gets 1.
    """
    given_sizes = gwas.sizes[loci]
    if (given_sizes > 0).any():
        return _ratios_to_usual(given_sizes, GIVEN_SIZE_FACTOR)

    # The precision of an effect per allele is proportional to n p (1 - p).
    allele_variances = gwas.frequencies[loci] * (1 - gwas.frequencies[loci])
    precisions = 1 / np.maximum(gwas.errors[loci], 1e-30) ** 2
    if not _are_per_allele(precisions, allele_variances):
        return np.ones(len(loci))
    implied_sizes = precisions / np.maximum(allele_variances, 1e-9)
    ratios = _ratios_to_usual(implied_sizes, _implied_size_factor(implied_sizes))
    return np.where(np.isnan(ratios), np.nan, 1.0)


def _ratios_to_usual(sizes: Floats, allowed_factor: float) -> Floats:
    """Divides sizes by the usual one. An unknown size gets 1, and one beyond the factor NaN."""
    usual_size = np.nanquantile(sizes, USUAL_SIZE, method="lower")
    ratios = np.nan_to_num(sizes / usual_size, nan=1)
    is_usual = (ratios < allowed_factor) & (ratios * allowed_factor > 1)
    return np.where(is_usual, ratios, np.nan)


def _are_per_allele(precisions: Floats, allele_variances: Floats) -> bool:
    """Says whether the precisions grow with p (1 - p), as those of effects per allele do.

    On logarithmic scales the slope is then 1. It is 0 for effects per SD of genotype, and for
    z-scores that stand in for effects, which imply no size. The test is whether it exceeds a half.
    """
    is_known = ~np.isnan(precisions)
    if is_known.sum() < 2:
        return False
    log_variances = np.log(allele_variances[is_known] + 1e-9)
    log_precisions = np.log(precisions[is_known] + 1e-9)
    centred = log_variances - log_variances.mean()
    return bool(centred @ (log_precisions - log_variances / 2) > 0)


def _implied_size_factor(sizes: Floats) -> float:
    """Allows implied sizes at least three SDs of their noise, which comes from rounding."""
    # An infinite standard error implies a size of zero, whose logarithm, -inf, sorts below all.
    with np.errstate(divide="ignore", invalid="ignore"):
        # These quantiles are one SD apart, even if many sizes are small.
        middle, high = np.nanquantile(np.log(sizes), [0.6, 0.9])
    if not np.isfinite(middle):
        return IMPLIED_SIZE_FACTOR
    return float(max(IMPLIED_SIZE_FACTOR, np.exp(3 * (high - middle))))


def wrong_signs(linkage: Linkage, z: Floats, mismatch: float) -> Mask:
    """Marks the variants whose best proxies predict the opposite sign.

    The clearest is marked first. The variants that had it as a proxy are then tested again.
    """
    is_wrong = np.zeros(len(z), bool)
    tested = np.flatnonzero(np.abs(z) > WEAKEST_TESTED)
    if len(z) <= PROXIES + 1 or not len(tested) or not linkage.is_known:
        return is_wrong
    rough_variants = linkage.variants.astype(np.float32)  # precise enough to choose proxies
    likeness = np.abs(rough_variants[tested] @ rough_variants.T)
    likeness[np.arange(len(tested)), tested] = -1  # no variant is its own proxy

    proxies = np.zeros((len(tested), PROXIES), np.intp)
    log_ratios = np.zeros(len(tested))
    pending = np.arange(len(tested))
    while True:
        proxies[pending] = np.argpartition(-likeness[pending], PROXIES, axis=1)[:, :PROXIES]
        log_ratios[pending] = _log_ratios_of_flip(
            linkage.variants, z, tested[pending], proxies[pending], mismatch
        )
        log_ratios[is_wrong[tested]] = 0
        clearest = log_ratios.round(6).argmax()
        if log_ratios[clearest] <= FLIPPED:
            return is_wrong
        variant = tested[clearest]
        is_wrong[variant] = True
        likeness[:, variant] = -1
        pending = np.flatnonzero((proxies == variant).any(axis=1))


def counts_the_same_alleles(linkage: Linkage, z: Floats) -> bool:
    """Says whether z-scores of (responses, variants), 0 if untested, have the signs of this LD.

    They do if they are all of the alleles that the genotypes count, or all of the others. Any other
    choice, such as of the minor allele, turns only some variants, which then contradict others.
    """
    is_clear = np.abs(z) > WEAKEST_TESTED
    signs = np.where(is_clear, np.sign(z), 0)
    pair_count = 0
    contradicting_count = 0
    for apart in range(1, FURTHEST_PAIR + 1):
        correlations = np.einsum("vs,vs->v", linkage.variants[:-apart], linkage.variants[apart:])
        close = np.flatnonzero(np.abs(correlations) > CLOSE_CORRELATION)
        votes = (signs[:, close] * signs[:, close + apart]).sum(axis=0)
        pair_count += int(np.count_nonzero(votes))
        contradicting_count += int(np.count_nonzero(votes * correlations[close] < 0))
    return pair_count >= FEWEST_PAIRS and contradicting_count <= MOST_CONTRADICTING * pair_count


def _log_ratios_of_flip(
    variants: Floats, z: Floats, tested: Indices, proxies: Indices, mismatch: float
) -> Floats:
    """Gives the log likelihood ratio of each variant's opposite sign, given its proxies' z."""
    proxy_genotypes = variants[proxies]
    among_proxies = proxy_genotypes @ proxy_genotypes.transpose(0, 2, 1) + _RIDGE * np.eye(PROXIES)
    with_tested = proxy_genotypes @ variants[tested, :, np.newaxis]
    slopes = np.linalg.solve(among_proxies, with_tested)[..., 0]
    predicted_z = (slopes * z[proxies]).sum(axis=1)
    unexplained = np.maximum(1 - (slopes * with_tested[..., 0]).sum(axis=1), _LEAST_UNEXPLAINED)
    variances = unexplained * (1 + mismatch * (z * z).max())
    return np.asarray(-2 * z[tested] * predicted_z / variances)
