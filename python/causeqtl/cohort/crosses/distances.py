"""The genetic distances between neighbouring markers, and the points to put between them."""

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.crosses.inheritance import Inheritance
from causeqtl.cohort.crosses.linkage import CLEAR, WELL_TYPED
from causeqtl.cohort.crosses.recognition import Cross

# Points lie 2 cM apart, where a QTL has an r² above 0.96 with the nearest. In a small cross they
# lie up to 5 cM apart, since few crossovers would tell nearer ones from each other.
STEPS, FEWEST_CROSSOVERS = (2.0, 5.0), 5
UNLINKED = 100.0  # centimorgans, across which markers say next to nothing of what lies between
# A map is wrong only where the recombination is off by this factor, and by more than errors add.
MOST_MISFIT, FROM_ERRORS = 2, 0.02


def genetic_gaps(cross: Cross, inherited: Inheritance, mapped: Floats) -> Floats:
    """Gives the centimorgans between neighbours: as `mapped`, unless the calls know better."""
    chain, samples = inherited.chains[0], len(inherited.members)
    squares = np.diff(inherited.standardised(), axis=0) ** 2
    typed = (~np.isnan(squares)).sum(axis=1)
    seen, meioses = np.nansum(squares, axis=1) / 4 * chain.gametes, typed * chain.gametes
    fractions = given = (1 - chain.correlations(mapped)) / 2
    if not cross.trusted:  # the map then weighs as much as one crossover
        shrunk = (seen + 1) * given / (meioses * given + 1)
        fractions = np.where(typed >= WELL_TYPED * samples, shrunk, given)
    # The most is for all samples, since those that were typed may be just the recombinants.
    most = samples * chain.gametes * (MOST_MISFIT * given + FROM_ERRORS)
    least = meioses * given / MOST_MISFIT
    # The square root of a Poisson count has the standard deviation ½.
    wrong = 2 * np.maximum(seen**0.5 - most**0.5, least**0.5 - seen**0.5) > CLEAR
    fractions = np.where(wrong, (seen + 0.5) / (meioses + 1), fractions)
    estimated = chain.centimorgans(1 - 2 * np.minimum(fractions, 0.499))
    return np.where(fractions == given, mapped, estimated)


def point_counts(cross: Cross, gaps: Floats, samples: int) -> Indices:
    """Says how many evenly spaced points each gap of so many centimorgans gets."""
    meioses = samples * cross.chain.gametes
    step = cross.chain.centimorgans(np.array(max(1 - 2 * FEWEST_CROSSOVERS / meioses, 0.5)))
    counts = np.ceil(gaps / step.clip(*STEPS) - 1e-6) - 1
    return np.where(gaps < UNLINKED, counts.clip(0), 0).astype(np.intp)
