"""The ways in which a locus acts beyond its dosage: dominance, and effects that vary by covariate.

If a gene and the trait share one, they stay correlated given the dosage, just as if the gene were
the mediator. So the model sees both with those terms held fixed.
"""

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.data.coding import DOSAGE, Coding
from causeqtl.stats.adjustment import Adjustment, mean_filled
from causeqtl.stats.design import varies
from causeqtl.stats.scan import Scan

LEVEL = 0.01  # of the trait's test; and of the genes' together, by Bonferroni's bound


def with_interactions(
    adjustment: Adjustment, lead: Floats, coding: Coding, responses: Floats
) -> Adjustment:
    """Also holds fixed each term of a lead, (1, columns, samples), that any response shows.

    The `responses` are the trait and then the candidate genes, as complete (rows, samples). The
    terms are made orthogonal to the lead, so that its own effects stay as they are.
    """
    from scipy.special import betainc

    lead, covariates = mean_filled(lead[0])[np.newaxis], adjustment.design.basis
    terms = [lead * covariate for covariate in covariates[varies(covariates)]]
    if coding == DOSAGE:
        terms.insert(0, 1 - np.abs(lead - 1))
    levels = LEVEL / np.where(np.arange(len(responses)), len(responses), 1)
    for term in terms:
        beyond = adjustment.holding(lead, coding)
        if not len(columns := (basis := beyond.bases(term, coding)[0])[basis.any(axis=1)]):
            continue
        (explained,) = Scan(beyond.unit(responses)).explained(columns[np.newaxis])
        spare = max(beyond.degrees_of_freedom - len(columns), 1)
        if (betainc(spare / 2, len(columns) / 2, np.clip(1 - explained, 0, 1)) < levels).any():
            adjustment = adjustment.beyond(columns)
    return adjustment
