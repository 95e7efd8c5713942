"""The ways in which a locus acts beyond its dosage: dominance, and effects that vary by covariate.

If a gene and the trait share one, they stay correlated given the dosage, just as if the gene were
the mediator. So the model sees both with those terms held fixed.
"""

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.data.coding import DOSAGE
from causeqtl.mapping.sides import Side
from causeqtl.stats.adjustment import Adjustment, mean_filled
from causeqtl.stats.scan import Scan

LEVEL = 0.01  # of the trait's test; and of the genes' together, by Bonferroni's bound


def with_interactions(side: Side, lead: int, responses: Floats) -> Adjustment:
    """Adds to a side's adjustment each further term of a lead that any response shows.

    The `responses` are any trait and then the candidate genes, as complete (rows, samples). The
    terms are made orthogonal to the lead, so that its own effects stay as they are.
    """
    from scipy.special import betainc

    genome, adjustment = side.genome, side.adjustment
    own, coding = mean_filled(genome.matrices([lead])[0])[np.newaxis], genome.coding
    terms = [(own * covariate, coding) for covariate in genome.cohort.design.covariates]
    if not coding.by_founder and not genome.terms.dominance:
        terms.insert(0, (1 - np.abs(own[:, :1] - 1), DOSAGE))
    levels = LEVEL / np.where(np.arange(len(responses)), len(responses), 1)
    for term, its_coding in terms:
        beyond = adjustment.holding(own, coding)
        if not len(columns := (basis := beyond.bases(term, its_coding)[0])[basis.any(axis=1)]):
            continue
        (explained,) = Scan(beyond.unit(responses)).explained(columns[np.newaxis])
        spare = max(beyond.degrees_of_freedom - len(columns), 1)
        if (betainc(spare / 2, len(columns) / 2, np.clip(1 - explained, 0, 1)) < levels).any():
            adjustment = adjustment.beyond(columns)
    return adjustment
