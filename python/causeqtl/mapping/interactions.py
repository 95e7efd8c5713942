"""The ways in which a locus acts beyond its dosage: dominance, and effects that vary by covariate.

If a gene and the trait share one, they stay correlated given the dosage, just as if the gene were
the mediator. So the model sees both with those terms held fixed.
"""

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.cohort.genome import Genome
from causeqtl.data.coding import DOSAGE, Coding
from causeqtl.mapping.sides import Side
from causeqtl.stats.adjustment import Adjustment, mean_filled
from causeqtl.stats.scan import Scan

# The level of the trait's test, and of the genes' tests together, by Bonferroni's bound.
LEVEL = 0.01


def with_interactions(side: Side, lead: int, traits: Floats, genes: Floats) -> Adjustment:
    """Adds to a side's adjustment each further term of a lead that any response shows.

    The responses are the trait and the candidate genes, each as (rows, samples), with no
    rows if this side lacks them. The terms are made orthogonal to the lead, so that its own effects
    stay as they are.
    """
    genome = side.genome
    locus = mean_filled(side.genotypes(lead))[np.newaxis]
    terms = _further_terms(genome, locus)
    if not terms:
        return side.adjustment
    responses = np.concatenate([traits, genes])
    is_trait = np.arange(len(responses)) < len(traits)
    levels = LEVEL / np.where(is_trait, 1, len(responses))

    adjustment = side.adjustment
    for term, term_coding in terms:
        beyond_locus = adjustment.holding(locus, genome.coding)
        (basis,) = beyond_locus.bases(term, term_coding)
        columns = basis[basis.any(axis=1)]
        if len(columns) and (_p_values(beyond_locus, columns, responses) < levels).any():
            adjustment = adjustment.beyond(columns)
    return adjustment


def _further_terms(genome: Genome, locus: Floats) -> list[tuple[Floats, Coding]]:
    """Lists dominance, if the scan lacks it, and the locus's product with each covariate.

    The locus and each term are (1, columns, samples), and a term comes with its coding.
    """
    terms = []
    if not genome.coding.by_founder and not genome.terms.dominance:
        heterozygosity = 1 - np.abs(locus[:, :1] - 1)
        if heterozygosity.any():
            terms.append((heterozygosity, DOSAGE))
    for covariate in genome.cohort.design.covariates:
        terms.append((locus * covariate, genome.coding))
    return terms


def _p_values(adjustment: Adjustment, columns: Floats, responses: Floats) -> Floats:
    """Gives each response's F test of some adjusted, orthonormal (columns, samples)."""
    from scipy.special import betainc

    (explained,) = Scan(adjustment.unit(responses)).explained(columns[np.newaxis])
    degrees_of_freedom = max(adjustment.degrees_of_freedom - len(columns), 1)
    unexplained = np.clip(1 - explained, 0, 1)
    return np.asarray(betainc(degrees_of_freedom / 2, len(columns) / 2, unexplained))
