"""How strong a mediator's eQTL must be to make the locus, and how reliably it is measured."""

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.mediation.evidence import Evidence
from causeqtl.mediation.logarithms import log_of
from causeqtl.mediation.mixtures import Mixture
from causeqtl.mediation.priors import PRIORS

# The grid of effects over which densities are integrated: three times the widest SD of eQTLs.
_STEP = 0.05
_SIZES = np.arange(_STEP / 2, 15, _STEP)


def log_strength_densities(evidence: Evidence, eqtls: Mixture) -> Floats:
    """Gives log h: a mediator's joint density of κ and a, given b, as (κ, candidates, acting).

    A gene whose eQTL is weak would have to explain most of the trait's residual. That is seldom
    so, and it cannot explain more than all of it.
    """
    # A gene that is switched off needs an eQTL too: as much of one as half a step of κ does.
    kappas = np.maximum(PRIORS.kappas, PRIORS.kappas[1] / 2)[:, np.newaxis, np.newaxis]
    ceilings, ceiling_of_gene = np.unique(evidence.ceilings.ravel(), return_inverse=True)
    least_squares = kappas * ceilings[:, np.newaxis] * evidence.b**2  # of a, for each κ
    left_to_noise = 1 - least_squares[:, ceiling_of_gene] / np.maximum(evidence.a**2, 1e-12)

    found = eqtls.size_biased()
    noise = 1 / evidence.gene_samples
    densities = _joint_densities(evidence.a, found, noise) * np.maximum(left_to_noise, 0) ** 2
    totals = _totals(least_squares, found, noise)[ceiling_of_gene]
    # No eQTL on the grid is strong enough for a locus that leaves the trait no residual.
    return log_of(np.divide(densities, totals, out=np.zeros_like(densities), where=totals > 0))


def _joint_densities(effects: Floats, found: Mixture, noise: float) -> Floats:
    """Gives ω*(a) P(κ | a), with a first axis for κ."""
    # The more of a gene its eQTL explains, the likelier that the rest is only noise.
    explained = effects**2 / (1 + effects**2)
    switched_off = PRIORS.switched_off * explained**2
    shares = PRIORS.kappas[1:] / PRIORS.kappas.sum()
    by_kappa = np.array([switched_off, *np.multiply.outer(shares, 1 - switched_off)])
    return np.asarray(found.density(effects, noise) * by_kappa)


def _totals(least_squares: Floats, found: Mixture, noise: float) -> Floats:
    """Integrates the densities over a and adds them over κ, for least squares l as (κ, ...).

    The weight (1 - l/a²)² is a quadratic in l, so three sums over the sizes above √l serve all.
    """
    densities = _joint_densities(_SIZES, found, noise)
    moments = densities / _SIZES ** np.array([0, 2, 4])[:, np.newaxis, np.newaxis]
    above = np.zeros((3, len(densities), len(_SIZES) + 1))
    above[..., :-1] = moments[..., ::-1].cumsum(axis=2)[..., ::-1]
    kappas = np.arange(len(densities))[:, np.newaxis, np.newaxis]
    constant, linear, quadratic = above[:, kappas, (_SIZES**2).searchsorted(least_squares)]
    one_sign = constant - 2 * least_squares * linear + least_squares**2 * quadratic
    return np.asarray(2 * _STEP * one_sign.sum(axis=0))
