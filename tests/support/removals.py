"""The model of genes without one of its terms, for the tests and the benchmark of each term.

Each table goes from a term's name to a function that gives a context in which the term is gone.
"""

from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np

from causeqtl.mapping import candidates, judging, measured, readings, weighing
from causeqtl.mediation import expression, likelihoods
from causeqtl.mediation.coincidence import Coincidence
from causeqtl.mediation.mixtures import Mixture
from causeqtl.mediation.priors import PRIORS, SUMMARY, Priors, core_priors

NEXT_TO_NOTHING = 1e-9  # stands for 0 in a prior whose logarithm the model takes


@contextmanager
def with_prior(priors, name, value):
    """Sets a field of the frozen priors in place, since many modules hold them by name."""
    before = getattr(priors, name)
    object.__setattr__(priors, name, value)
    core_priors.cache_clear()
    try:
        yield
    finally:
        object.__setattr__(priors, name, before)
        core_priors.cache_clear()


@contextmanager
def _derived_prior(name, value):
    """Replaces one of the priors that follow from the others."""
    try:
        with patch.object(Priors, name, np.full_like(getattr(PRIORS, name), value)):
            core_priors.cache_clear()
            yield
    finally:
        core_priors.cache_clear()


def _wrapping(owner, name):
    """Makes a removal of a function that takes the original first, and stands in for it."""

    def removal_by(wrapper):
        def removal():
            original = getattr(owner, name)
            return patch.object(
                owner, name, lambda *args, **named: wrapper(original, *args, **named)
            )

        return removal

    return removal_by


def changing_the_evidence(change):
    """Makes a removal of a function that changes each reading once the core has measured it."""

    @_wrapping(expression, "measure")
    def removal(measure, loci, job):
        measured_loci = measure(loci, job)
        for locus in measured_loci:
            for seen in locus.readings:
                change(seen)
        return measured_loci

    return removal


@changing_the_evidence
def _any_slope_fits(seen):
    seen.background.correlations.weights = [1]
    seen.background.correlations.sds = [1e4]


@_wrapping(expression, "measure")
def _components_stay_in_fits(measure, loci, job):
    with with_prior(PRIORS, "most_components", 0):
        without_components = measure(loci, job)
    measured_loci = measure(loci, job)
    for locus, plain_locus in zip(measured_loci, without_components, strict=True):
        for seen, plain in zip(locus.readings, plain_locus.readings, strict=True):
            seen.gene_fits = plain.gene_fits
    return measured_loci


@changing_the_evidence
def _components_give_no_support(seen):
    seen.trait_loadings = []
    seen.gene_loadings = seen.gene_loadings[:, :0]


@changing_the_evidence
def _background_has_no_effects(seen):
    seen.background.a = np.zeros_like(seen.background.a)


@contextmanager
def _peers_have_no_effects():
    # The peers' effects brought half of a candidate's noise with them.
    with _background_has_no_effects(), with_prior(PRIORS, "peer_noise", 1):
        yield


@changing_the_evidence
def _every_gene_is_a_peer(seen):
    seen.background.levels = np.zeros_like(seen.background.levels)


def _usual_eqtls(eqtls):
    is_local = eqtls.sds > 0
    return Mixture(eqtls.weights[is_local] / eqtls.weights[is_local].sum(), eqtls.sds[is_local])


@changing_the_evidence
def _dosages_show_everything(seen):
    seen.unseen = np.zeros_like(seen.unseen)


@changing_the_evidence
def _all_of_a_residual_is_shared(seen):
    seen.ceilings = np.ones_like(seen.ceilings)


@changing_the_evidence
def _any_pattern_fits(seen):
    """Takes the whole of a gene's effect as if it had the trait's pattern of founders."""
    seen.a = np.copysign(np.hypot(seen.a, seen.across), seen.a)
    seen.across = np.zeros_like(seen.across)
    seen.rank = 1


@_wrapping(readings._Reader, "_reading")
def _factors_stay_in_the_genes(reading, reader, numbers, features, factors):
    return reading(reader, numbers, features, factors[:0])


@_wrapping(weighing, "expression_evidence")
def _first_feature_decides(expression_evidence, loci, job):
    changed = []
    for locus, found in zip(loci, expression_evidence(loci, job), strict=True):
        genes = locus.candidates.feature_genes
        _, firsts, of_feature = np.unique(genes, return_index=True, return_inverse=True)
        changed.append(replace(found, log_factors=found.log_factors[:, firsts[of_feature]]))
    return changed


@_wrapping(measured, "denoised")
def _the_trait_keeps_its_noise(denoised, trait, lead, layers):
    return denoised(trait, lead, [])


def _returning(owner, name, value):
    return partial(patch.object, owner, name, lambda *_: value)


OF_A_MEASURED_TRAIT = {
    "slope": _any_slope_fits,
    "components out of the slope": partial(with_prior, PRIORS, "chance_chi_square", np.inf),
    "components out of the fit": _components_stay_in_fits,
    "support of components": _components_give_no_support,
    "peers' effects": _peers_have_no_effects,
    "peers by slope": _every_gene_is_a_peer,
    "loose changed product": partial(with_prior, PRIORS, "loose_products", 0),
    "loose switched-off gene": partial(with_prior, PRIORS, "loose_switched_off", 0),
    "limit on a weak eQTL": partial(_derived_prior, "needed_kappas", 0),
    "size bias": partial(patch.object, Mixture, "size_biased", property(_usual_eqtls)),
    "switched-off genes": partial(with_prior, PRIORS, "switched_off", 0),
    "steps of reliability": partial(with_prior, PRIORS, "reliability_steps", 1),
    "rising prior of reliability": partial(
        _derived_prior, "kappa_shares", 1 / PRIORS.reliability_steps
    ),
    "bystanders": partial(with_prior, PRIORS, "bystanders", 0),
    "unseen genotypes": _dosages_show_everything,
    "ceilings": _all_of_a_residual_is_shared,
    "cost of a wrong call": _returning(likelihoods, "wrong_call_cost", 0),
    "unannotated genes": partial(with_prior, PRIORS, "unannotated", NEXT_TO_NOTHING),
    "genes that a sparse list lacks": _returning(candidates, "_extent", 0.0),
    "far variants": partial(with_prior, PRIORS, "far", NEXT_TO_NOTHING),
    "factors out of the trait": _the_trait_keeps_its_noise,
    "variants within a gene": partial(with_prior, PRIORS, "within", NEXT_TO_NOTHING),
    "reading without factors": _factors_stay_in_the_genes,
    "reading by sensitivities": _returning(readings._Reader, "_sensitivities", 1.0),
    "ratio of further signals": partial(patch.object, Coincidence, "log_ratio_support", 0.0),
    "founders' pattern": _any_pattern_fits,
    "average over features": _first_feature_decides,
    "other targets": _returning(judging, "speakers_at", []),
    "overlap with a target": partial(with_prior, PRIORS, "overlap_power", 0),
    "discount of responders": partial(with_prior, PRIORS, "independence_power", 0),
    "worth of a crowd": partial(with_prior, PRIORS, "crowd_worth", 1),
}
OF_A_GWAS = {
    "odds of a further signal": partial(with_prior, SUMMARY, "further_signal", 1),
    "weak eQTLs": partial(with_prior, SUMMARY, "weak_eqtl", NEXT_TO_NOTHING),
    "spread between tissues": partial(with_prior, SUMMARY, "tissues", SUMMARY.tissues[:1] * 2),
    "shared again": partial(with_prior, SUMMARY, "shared_again", 0),
    "blur": partial(with_prior, SUMMARY, "blur", 0),
    "odds of one variant": partial(with_prior, SUMMARY, "one_variant_odds", np.inf),
    "learnt kinds": partial(with_prior, SUMMARY, "worth", 1 / NEXT_TO_NOTHING),
}
REMOVALS = OF_A_MEASURED_TRAIT | OF_A_GWAS
