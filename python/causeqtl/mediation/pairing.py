"""Whether a layer's expression belongs to these genotypes at all, as its local eQTLs show.

With shuffled samples no gene has an eQTL, so the lack of one says nothing against any gene.
"""

from dataclasses import replace

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.mediation.expression import ExpressionEvidence
from causeqtl.mediation.logarithms import log_of

# The share of genes that have a local eQTL is equally likely to be anything. It takes these values,
# each weighted by its size, and the least is one gene in the most that are learnt from.
_SHARES = 0.5 ** np.arange(1, 9)


def log_pairing_factor(likelihoods: Floats) -> float:
    """Gives the log Bayes factor that some genes have a local eQTL, against none.

    The `likelihoods` are (genes, EFFECT_SDS). Genes that can show nothing give 0.
    """
    without_eqtl = likelihoods[:, 0]
    with_eqtl = likelihoods[:, 1:].mean(axis=1)
    by_share = without_eqtl + np.outer(_SHARES, with_eqtl - without_eqtl)
    log_factors = (np.log(by_share) - log_of(without_eqtl)).sum(axis=1)
    log_weights = np.log(_SHARES)
    return float(np.logaddexp.reduce(log_weights + log_factors) - np.logaddexp.reduce(log_weights))


def log_trust(log_layer_factor: float, candidate_likelihoods: Floats) -> float:
    """Gives log q: how far a layer counts at a locus. It is 0 unless its genes lack local eQTLs.

    The candidates may show an eQTL that the genes learnt from do not, and can only add to it.
    """
    log_with_eqtl = log_of(candidate_likelihoods[:, 1:].mean(axis=1))
    log_factors = log_with_eqtl - log_of(candidate_likelihoods[:, 0])
    log_mean_factor = float(np.logaddexp.reduce(log_factors) - np.log(len(log_factors)))
    return min(log_layer_factor + max(log_mean_factor, 0), 0)


def as_far_as_trusted(expression: ExpressionEvidence, log_trusts: Floats) -> ExpressionEvidence:
    """Mixes each feature's Bayes factors with 1, which is what shuffled samples would give."""
    if not log_trusts.any():
        return expression
    log_doubts = log_of(-np.expm1(log_trusts))
    log_factors = np.logaddexp(log_trusts + expression.log_factors, log_doubts)
    return replace(expression, log_factors=log_factors)
