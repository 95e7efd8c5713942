"""The genetic distances between neighbouring markers, and the points to put between them."""

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.crosses.inheritance import Inheritance
from causeqtl.cohort.crosses.linkage import CLEAR, WELL_TYPED
from causeqtl.cohort.crosses.recognition import Cross

# Points lie 2 cM apart, where a QTL has an r² above 0.96 with the nearest. In a small cross they
# lie up to 5 cM apart, since few crossovers would tell nearer ones from each other.
SHORTEST_STEP = 2.0
LONGEST_STEP = 5.0
FEWEST_CROSSOVERS = 5  # that the whole cross is expected to have in one step
UNLINKED = 100.0  # centimorgans, across which markers say next to nothing of what lies between
MOST_MISFIT = 2  # a map is wrong only where the recombination is off by more than this factor
FROM_ERRORS = 0.02  # the recombination fraction that wrong calls may add to that


def genetic_gaps(cross: Cross, inherited: Inheritance, mapped: Floats) -> Floats:
    """Gives the centimorgans between neighbouring markers.

    They are as `mapped`, unless the map is not trusted or the crossovers clearly contradict it.
    """
    chain = inherited.chains[0]
    sample_count = len(inherited.members)
    squared_steps = np.diff(inherited.standardised(), axis=0) ** 2
    typed = (~np.isnan(squared_steps)).sum(axis=1)
    crossovers = np.nansum(squared_steps, axis=1) / 4 * chain.gametes
    meioses = typed * chain.gametes

    mapped_fractions = (1 - chain.correlations(mapped)) / 2
    fractions = mapped_fractions
    if not cross.trusted:  # the map then weighs as much as one crossover
        shrunk = (crossovers + 1) * mapped_fractions / (meioses * mapped_fractions + 1)
        fractions = np.where(typed >= WELL_TYPED * sample_count, shrunk, mapped_fractions)

    # The upper limit counts all samples, since those that were typed may be just the recombinants.
    most_crossovers = sample_count * chain.gametes * (MOST_MISFIT * mapped_fractions + FROM_ERRORS)
    fewest_crossovers = meioses * mapped_fractions / MOST_MISFIT
    # The square root of a Poisson count has the standard deviation ½.
    z_too_many = 2 * (np.sqrt(crossovers) - np.sqrt(most_crossovers))
    z_too_few = 2 * (np.sqrt(fewest_crossovers) - np.sqrt(crossovers))
    map_is_wrong = np.maximum(z_too_many, z_too_few) > CLEAR
    fractions = np.where(map_is_wrong, (crossovers + 0.5) / (meioses + 1), fractions)

    estimated = chain.centimorgans(1 - 2 * np.minimum(fractions, 0.499))  # ½ is infinitely far
    return np.where(fractions == mapped_fractions, mapped, estimated)


def point_counts(cross: Cross, gaps: Floats, sample_count: int) -> Indices:
    """Says how many evenly spaced points each gap of so many centimorgans gets."""
    meioses = sample_count * cross.chain.gametes
    step_correlation = max(1 - 2 * FEWEST_CROSSOVERS / meioses, 0.5)
    step = cross.chain.centimorgans(np.array(step_correlation)).clip(SHORTEST_STEP, LONGEST_STEP)
    counts = np.ceil(gaps / step - 1e-6) - 1  # rounding must not add a point to a whole step
    return np.where(gaps < UNLINKED, counts.clip(0), 0).astype(np.intp)
