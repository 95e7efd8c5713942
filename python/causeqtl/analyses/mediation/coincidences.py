"""Whether chance alone could have gathered the traits of a group at one place.

It can do so in two ways. Correlated traits pass their thresholds together at a marker that acts on
none of them, or real but unrelated loci happen to overlap.
"""

import numpy as np

from causeqtl.base.arrays import Floats, Indices

CHANCE_LEVEL = 0.05  # chance cannot explain a group whose p_chance is at most this
# So many of a group's strongest loci may be real, without making the weaker ones any less false.
STRONGEST_SET_ASIDE = 2


def p_chance(
    groups: list[Indices], p_values: Floats, coverages: Floats, trait_count: int
) -> Floats:
    """Gives each group a bound on the chance of such a group anywhere in the genome.

    `p_values` are the genome-wide p-values of all distant loci, and `coverages` the shares of the
    genome in which they could lie. Each group lists its members among them.

    A group's k strongest members must be too strong to be false, and also too many to overlap by
    luck. Both are asked of the same k, or else a few real loci could meet the first demand and a
    crowd of false ones the second. The best k counts, and both bounds allow for that choice.
    """
    strongest_first = np.argsort(p_values)
    ascending_p_values = p_values[strongest_first]
    summed_coverages = coverages[strongest_first].cumsum()
    bounds = np.ones(len(groups))
    for number, members in enumerate(groups):
        # For each k, this is the p-value that the k strongest members reach.
        levels = np.sort(p_values[members])[STRONGEST_SET_ASIDE:]
        sizes = np.arange(STRONGEST_SET_ASIDE, len(members)) + 1
        loci_as_strong = ascending_p_values.searchsorted(levels, "right")
        p_false = _p_all_false(sizes - STRONGEST_SET_ASIDE, levels, trait_count)
        p_overlap = _p_overlap(sizes, loci_as_strong, summed_coverages[loci_as_strong - 1])
        bounds[number] = np.maximum(p_false, len(sizes) * p_overlap).min(initial=1)
    return bounds


def _p_all_false(sizes: Indices, levels: Floats, trait_count: int) -> Floats:
    """Bounds the chance that so many traits without a locus reach these genome-wide p-values.

    This is Markov's inequality, which holds however the traits are correlated. The harmonic sum
    makes it hold for all sizes at once (Hommel 1983).
    """
    harmonic_sum = (1 / np.arange(1, trait_count + 1)).sum()
    return np.asarray(harmonic_sum * trait_count * levels / sizes)


def _p_overlap(sizes: Indices, locus_counts: Indices, summed_coverages: Floats) -> Floats:
    """Bounds the chance that so many loci overlap, if all are scattered at random.

    Loci that overlap all hold the start of one of them, so there are as many places to try as
    loci. The number of other loci that hold a place is Poisson, with their coverage as its mean.
    """
    from scipy.special import gammainc

    p_enough_others = gammainc(sizes - 1, summed_coverages)  # Poisson's tail, from sizes - 1 up
    return np.asarray(locus_counts * p_enough_others)
