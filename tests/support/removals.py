"""The model of genes without one of its terms, for the tests and the benchmark of each term.

Each table goes from a term's name to a function that gives a context in which the term is gone.
"""

from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np

from causeqtl.mapping import candidates, judging, measured, readings
from causeqtl.mediation import (
    crowd,
    evidence,
    explanations,
    expression,
    likelihoods,
    model,
    strength,
)
from causeqtl.mediation.background import Background, Peers
from causeqtl.mediation.coincidence import Coincidence
from causeqtl.mediation.explanations import Explanations
from causeqtl.mediation.mixtures import Mixture
from causeqtl.mediation.priors import PRIORS, SUMMARY

NEXT_TO_NOTHING = 1e-9  # stands for 0 in a prior whose logarithm the model takes


@contextmanager
def _prior(priors, name, value):
    """Sets a field of the frozen priors in place, since many modules hold them by name."""
    before = getattr(priors, name)
    object.__setattr__(priors, name, value)
    try:
        yield
    finally:
        object.__setattr__(priors, name, before)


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


@_wrapping(Background, "density")
def _any_slope_fits(_, background, z, spread=0):
    return np.ones_like(z)


@_wrapping(evidence, "confounding_shares")
def _components_stay_in_z(_, trait_loadings, degrees_of_freedom):
    return np.zeros_like(trait_loadings)


@_wrapping(evidence, "_gene_fits")
def _components_stay_in_fits(gene_fits, samples, components):
    return gene_fits(samples, components[:0])


@contextmanager
def _peers_have_no_effects():
    effect_grid = explanations.EffectGrid

    def peers(background, rows, z):
        return Peers(replace(background, a=np.zeros_like(background.a)), rows, z)

    def grid(effects, steps, noise, local):
        # The peers' effects brought half of a candidate's noise with them.
        return effect_grid(effects, steps, 2 * noise, local)

    with patch.multiple(explanations, Peers=peers, EffectGrid=grid):
        yield


@_wrapping(Peers, "frequencies")
def _every_gene_is_a_peer(frequencies, peers, variance):
    return frequencies(peers, np.inf)


@_wrapping(Explanations, "changed_product")
def _changed_product_is_as_innocent(_, ways, log_innocent):
    return log_innocent


@_wrapping(Explanations, "mediator")
def _switched_off_is_uncorrelated(mediator, ways):
    tight = replace(ways)
    vars(tight)["_log_f_loose"] = ways._log_g[0]
    return mediator(tight)


@_wrapping(explanations, "log_strength_densities")
def _any_eqtl_is_strong_enough(log_strength_densities, seen, eqtls):
    return log_strength_densities(replace(seen, b=np.zeros_like(seen.b)), eqtls)


@_wrapping(Mixture, "size_biased")
def _mediators_have_usual_eqtls(_, eqtls):
    local = eqtls.without_zero()
    return Mixture(local.weights / local.weights.sum(), local.sds)


@_wrapping(strength, "_joint_densities")
def _kappa_is_flat(joint_densities, *arguments):
    densities = joint_densities(*arguments)
    densities[1:] = densities[1:].mean(axis=0)
    return densities


@_wrapping(expression, "summarise")
def _dosages_show_everything(summarise, data, *arguments):
    return summarise(replace(data, unseen=np.zeros_like(data.unseen)), *arguments)


@_wrapping(expression, "summarise")
def _all_of_a_residual_is_shared(summarise, data, *arguments):
    return summarise(replace(data, ceilings=np.ones_like(data.ceilings)), *arguments)


@_wrapping(expression, "summarise")
def _any_pattern_fits(summarise, *arguments):
    """Takes the whole of a gene's effect as if it had the trait's pattern of founders."""
    seen = summarise(*arguments)
    whole = np.copysign(np.hypot(seen.a, seen.across), seen.a)
    return replace(seen, rank=1, a=whole, across=np.zeros_like(whole))


@_wrapping(model, "gene_log_factors")
def _first_feature_decides(_, candidates, feature_log_factors):
    genes, first_features = np.unique(candidates.feature_genes, return_index=True)
    log_factors = np.zeros((len(feature_log_factors), len(candidates)))
    log_factors[:, genes] = feature_log_factors[:, first_features]
    return log_factors


@_wrapping(crowd, "_overlaps")
def _every_target_agrees(overlaps, *arguments):
    return np.ones_like(overlaps(*arguments))


@_wrapping(measured, "denoised")
def _the_trait_keeps_its_noise(denoised, trait, lead, layers):
    return denoised(trait, lead, [])


def _returning(owner, name, value):
    return partial(patch.object, owner, name, lambda *_: value)


OF_A_MEASURED_TRAIT = {
    "slope": _any_slope_fits,
    "components out of the slope": _components_stay_in_z,
    "components out of the fit": _components_stay_in_fits,
    "support of components": _returning(explanations, "log_component_support", 0.0),
    "peers' effects": _peers_have_no_effects,
    "peers by slope": _every_gene_is_a_peer,
    "loose changed product": _changed_product_is_as_innocent,
    "loose switched-off gene": _switched_off_is_uncorrelated,
    "limit on a weak eQTL": _any_eqtl_is_strong_enough,
    "size bias": _mediators_have_usual_eqtls,
    "switched-off genes": partial(_prior, PRIORS, "switched_off", 0),
    "steps of reliability": partial(_prior, PRIORS, "reliability_steps", 1),
    "rising prior of reliability": _kappa_is_flat,
    "bystanders": partial(_prior, PRIORS, "bystanders", 0),
    "unseen genotypes": _dosages_show_everything,
    "ceilings": _all_of_a_residual_is_shared,
    "cost of a wrong call": _returning(likelihoods, "wrong_call_cost", 0),
    "unannotated genes": partial(_prior, PRIORS, "unannotated", NEXT_TO_NOTHING),
    "genes that a sparse list lacks": _returning(candidates, "_extent", 0.0),
    "far variants": partial(_prior, PRIORS, "far", NEXT_TO_NOTHING),
    "factors out of the trait": _the_trait_keeps_its_noise,
    "variants within a gene": partial(_prior, PRIORS, "within", NEXT_TO_NOTHING),
    "reading without factors": _returning(readings._Reader, "_without_factors", None),
    "reading by sensitivities": _returning(readings._Reader, "_sensitivities", 1.0),
    "ratio of further signals": partial(patch.object, Coincidence, "log_ratio_support", 0.0),
    "founders' pattern": _any_pattern_fits,
    "average over features": _first_feature_decides,
    "other targets": _returning(judging, "speakers_at", []),
    "overlap with a target": _every_target_agrees,
    "discount of responders": partial(_prior, PRIORS, "independence_power", 0),
    "worth of a crowd": partial(_prior, PRIORS, "crowd_worth", 1),
}
OF_A_GWAS = {
    "odds of a further signal": partial(_prior, SUMMARY, "further_signal", 1),
    "weak eQTLs": partial(_prior, SUMMARY, "weak_eqtl", NEXT_TO_NOTHING),
    "spread between tissues": partial(_prior, SUMMARY, "tissues", SUMMARY.tissues[:1] * 2),
    "shared again": partial(_prior, SUMMARY, "shared_again", 0),
    "blur": partial(_prior, SUMMARY, "blur", 0),
    "odds of one variant": partial(_prior, SUMMARY, "one_variant_odds", np.inf),
    "learnt kinds": partial(_prior, SUMMARY, "worth", 1 / NEXT_TO_NOTHING),
}
REMOVALS = OF_A_MEASURED_TRAIT | OF_A_GWAS
