"""How seldom a shuffled trait that is not normal matches a marker closely (Chernoff 1952).

Normal theory calls a perfect match impossible by chance. But 4 cases among 40 samples are the 4
carriers of a rare allele once in 91,390 shuffles. The values that the trait and the marker take
give the true order of magnitude.
"""

import numpy as np

from causeqtl.base.arrays import Floats

# The exponential tilts that are tried. The weakest is far short of any genome-wide threshold. The
# strongest, times the root of the sample size, all but fixes which value each sample gets.
WEAKEST_TILT = 0.1
STRONGEST_TILT = 30
# These two grids leave an exponent within about 1% of its exact value.
TILTS = 60
STEPS = 200


def tail_exponents(trait: Floats, markers: Floats, z_scores: Floats) -> Floats:
    """Gives -log p that a marker's score reaches each of the `z_scores`, with either sign.

    The trait and the (markers, samples) are centred and of unit length. The p is a mean over the
    markers, and leaves out factors that change slowly with the score.
    """
    from scipy.special import logsumexp

    tilts = np.geomspace(WEAKEST_TILT, STRONGEST_TILT * np.sqrt(len(trait)), TILTS)
    cumulants = _cumulants(trait, np.vstack([markers, -markers]), tilts)
    tilted_scores = np.outer(z_scores, tilts)[:, np.newaxis]
    by_marker = (tilted_scores - cumulants).max(axis=2)
    return np.asarray(np.log(len(cumulants)) - logsumexp(-by_marker, axis=1))


def _cumulants(trait: Floats, markers: Floats, tilts: Floats) -> Floats:
    """Gives the cumulant generating function of each marker's score, as (markers, tilts).

    Each sample draws one of the trait's values independently.
    """
    from scipy.special import logsumexp

    sample_count = len(trait)
    values, counts = np.unique(trait * np.sqrt(sample_count), return_counts=True)
    # The function of one sample is worked out on a grid, and interpolated for all of them.
    positive = np.geomspace(tilts[0] / np.sqrt(sample_count), tilts[-1], STEPS)
    grid = np.concatenate([-positive[::-1], [0], positive])
    of_one_sample = logsumexp(np.outer(grid, values), axis=1, b=counts / sample_count)
    arguments = tilts[:, np.newaxis] * np.sort(markers)[:, np.newaxis]  # sorted ones are quicker
    return np.asarray(np.interp(arguments, grid, of_one_sample).sum(axis=2))
