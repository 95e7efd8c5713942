"""The model alone: against its equations, and on loci drawn from it."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from causeqtl.execution.runtime import Runtime
from causeqtl.mediation import expression
from causeqtl.mediation.crowd import Crowd
from causeqtl.mediation.priors import CALL, PRIORS
from causeqtl.stats.components import components_above_noise
from causeqtl.stats.design import unit_rows
from reference.mediation import Reference, with_other_targets
from support.model_draws import EQTLS, GENES, MEASURED, draw
from support.removals import REMOVALS, changing_the_evidence, with_prior


def awkward(seed, founders):
    """Adds all that a plain draw lacks: confounders, targets, weights and founders."""
    drawn, random = draw(seed), np.random.default_rng([seed, 1])
    hidden = random.normal(size=(2, 150))
    drawn.trait += 0.4 * hidden[0]
    drawn.genes += random.normal(0, 0.6, (len(drawn.genes), 2)) @ hidden
    drawn.genes[[1, *range(-8, 0)]] += np.outer(random.normal(0, 0.6, 9), drawn.trait)
    if founders:
        others = random.normal(size=(len(drawn.variants), 2, 150))
        drawn.variants = np.concatenate([drawn.variants, others], axis=1)
    weights = random.uniform(0.2, 3, GENES)
    drawn.candidates = replace(drawn.candidates, weights=weights, unlisted=seed % 2 * 0.7)
    return drawn


def evidence_of(drawn, unseen=0.0):
    (measured,) = expression.measure([drawn.expression(unseen)], Runtime(1).job())
    return measured.readings[0]


@changing_the_evidence
def on_partly_other_individuals(seen):
    seen.trait_samples = 400
    seen.shared_samples = 90
    seen.ceilings = np.resize([0.3, 1], MEASURED)


@pytest.mark.parametrize(("seed", "founders"), [(0, False), (1, False), (2, False), (3, True)])
def test_probabilities_equal_the_plain_equations(seed, founders):
    drawn = awkward(seed, founders)
    design = on_partly_other_individuals() if seed % 2 else nullcontext()
    with design, with_prior(PRIORS, "points_per_error", 3000):
        evidence = evidence_of(drawn, unseen=0.04)
        found = drawn.judged(unseen=0.04, p_fwer=0)
    assert len(evidence.trait_loadings) >= 2
    reference = Reference(evidence, drawn.log_likelihoods(), drawn.candidates, EQTLS, PRIORS)
    expected = reference.probabilities()
    np.testing.assert_allclose(found.p_causal, expected.sum(axis=1), rtol=1e-6)
    np.testing.assert_allclose(found.p_expression[:MEASURED], expected[:MEASURED, 0], rtol=1e-6)
    assert found.p_expression[MEASURED:] == 0


@pytest.mark.parametrize("term", ["size bias", "rising prior of reliability"])
def test_the_equations_need_the_terms_that_no_one_study_shows(term):
    with REMOVALS[term](), pytest.raises(AssertionError, match="Not equal to tolerance"):
        test_probabilities_equal_the_plain_equations(0, False)


@pytest.mark.parametrize("seed", range(4))
def test_the_other_targets_count_as_the_plain_equations_say(seed):
    drawn = draw(seed)
    random = np.random.default_rng(seed)
    held = random.uniform(0.8, 1, 5)
    among_candidates = held * random.uniform(0.7, 1, 5)
    shares = random.dirichlet(np.full(2 * GENES, 0.5), 5) * among_candidates[:, np.newaxis]
    crowd = Crowd(
        shares.reshape(5, 2, GENES), held, random.uniform(1, 9, 5), random.uniform(0.2, 0.9, 5)
    )
    alone = drawn.judged(p_fwer=0)
    routes = np.array([alone.p_expression, alone.p_causal - alone.p_expression])
    expected = with_other_targets(routes, crowd, PRIORS)
    found = drawn.judged(p_fwer=0, crowd=crowd)
    np.testing.assert_allclose(found.p_causal, expected.sum(axis=0))
    np.testing.assert_allclose(found.p_expression[:MEASURED], expected[0, :MEASURED])


def test_the_evidence_is_that_of_least_squares():
    evidence = evidence_of(drawn := draw(0, elsewhere=10))
    for v, variant in enumerate(evidence.acting):
        x, rows = drawn.variants[variant, 0], np.vstack([drawn.trait, drawn.genes[:MEASURED]])
        slopes, intercepts = np.polyfit(x, rows.T, 1)
        left = rows - np.outer(slopes, x) - intercepts[:, np.newaxis]
        effects = slopes * x.std() / left.std(axis=1) * np.sign(slopes[0])
        np.testing.assert_allclose([evidence.b[v], *evidence.a[:, v]], effects)
        np.testing.assert_allclose(evidence.z[:, v], np.arctanh(np.corrcoef(left)[0, 1:]))
        fit = 149 * np.log(drawn.trait.std() / left[0].std())
        assert drawn.log_likelihoods()[variant] == pytest.approx(fit)


@pytest.mark.parametrize(("leading", "tolerance"), [(149, 1e-7), (23, 0.03)])
def test_the_background_is_that_of_residuals_that_are_written_out(leading, tolerance):
    drawn = awkward(0, False)
    locus = drawn.expression()
    (reading,) = locus.readings
    samples = reading.with_both
    rows = samples.reference.rows
    held = samples.reference.leading[-2:]  # as if of another locus
    variants = unit_rows(samples.variants - samples.variants @ held.T @ held)
    trait, genes = (
        unit_rows(some - some @ held.T @ held) for some in (samples.trait, samples.genes)
    )
    reference = samples.reference.of(rows, samples.reference.leading[:leading])._replace(held=held)
    samples = samples._replace(variants=variants, trait=trait, genes=genes, reference=reference)
    reading = reading._replace(with_trait=samples, with_genes=samples, with_both=samples)
    (measured,) = expression.measure([locus._replace(readings=[reading])], Runtime(1).job())
    (evidence,) = measured.readings

    best = variants[locus.log_likelihoods.argmax()]
    fixed = np.vstack([held, best])
    left = rows[MEASURED:] - rows[MEASURED:] @ fixed.T @ fixed
    effects = rows[MEASURED:] @ best[0] / np.linalg.norm(left, axis=1) * np.sign(trait @ best[0])
    np.testing.assert_allclose(evidence.background.a, effects)
    components = components_above_noise(unit_rows(left), 149, 6)
    loadings = components @ unit_rows(trait - trait @ fixed.T @ fixed)[0]
    assert len(loadings) >= 2
    np.testing.assert_allclose(np.abs(evidence.trait_loadings), np.abs(loadings), atol=tolerance)


def test_a_block_of_loci_gets_what_each_gets_alone_on_any_threads():
    loci = [awkward(seed, seed % 2).expression() for seed in range(6)]
    together = expression.expression_evidence(loci, Runtime(2).job())
    for locus, found in zip(loci, together, strict=True):
        (alone,) = expression.expression_evidence([locus], Runtime(1).job())
        np.testing.assert_array_equal(found.log_factors, alone.log_factors)


def test_one_wrong_call_does_not_rule_out_the_variant_of_a_very_strong_locus():
    drawn = draw(0)
    drawn.trait += 5 * (x := drawn.variants[:, 0])[4]
    x[5], x[4, 0] = x[4].copy(), -x[4, 0]
    fits = drawn.log_likelihoods()
    assert fits.argmax() == 5 and fits[4] > fits[5] - np.log(1000)


def test_a_confounding_component_is_taken_out_of_z():
    drawn, hidden = draw(1, samples=2000), np.random.default_rng(0).normal(size=2000)
    before = evidence_of(drawn).z
    drawn.trait, drawn.genes = drawn.trait + hidden, drawn.genes + hidden
    np.testing.assert_allclose(evidence_of(drawn).z, before, atol=0.1)


def test_probabilities_are_calibrated_on_the_models_own_draws():
    rows = []
    for drawn in map(draw, range(400)):
        found, is_it = drawn.judged(), np.arange(GENES) == drawn.gene
        # Every draw has an annotated gene, so the weight of the others is left out.
        stated = np.r_[found.p_causal, found.p_expression] / found.p_causal.sum()
        true = np.r_[is_it, is_it & drawn.through_expression & (drawn.gene < MEASURED)]
        rows.append(
            pd.DataFrame({"stated": stated, "true": true, "listed": found.shortlisted[is_it][0]})
        )
    rows = pd.concat(rows)
    bins = rows.groupby(np.digitize(rows["stated"], [0.05, 0.2, 0.5, 0.8])).mean()
    assert len(bins) == 5 and (bins["stated"] - bins["true"]).abs().max() < 0.08
    assert rows["listed"].mean() >= 0.9


@pytest.mark.parametrize("seed", range(5))
def test_twin_genes_share_their_probability(seed):
    drawn = next(own for n in range(99) if (own := draw([seed, n])).gene == 1)
    drawn.genes[2] = drawn.genes[1]
    drawn.candidates.log_places[:, 2] = drawn.candidates.log_places[:, 1]
    found = drawn.judged()
    assert found.p_causal[1] == pytest.approx(found.p_causal[2]) and found.p_causal[1] < 0.5
    assert found.shortlisted[1] == found.shortlisted[2]


@pytest.mark.parametrize("seed", range(3))
def test_signs_and_the_order_of_genes_and_samples_change_nothing(seed):
    drawn, random = awkward(seed, False), np.random.default_rng(seed)
    expected = drawn.judged().p_causal
    samples, order = random.permutation(150), random.permutation(GENES)
    drawn.genes = (drawn.genes * random.choice([-1, 1], (len(drawn.genes), 1)))[:, samples]
    drawn.variants, drawn.trait = drawn.variants[..., samples], -drawn.trait[samples]
    drawn.candidates = replace(
        drawn.candidates,
        feature_genes=np.argsort(order)[drawn.candidates.feature_genes],
        log_places=drawn.candidates.log_places[:, order],
        weights=drawn.candidates.weights[order],
    )
    np.testing.assert_allclose(drawn.judged().p_causal, expected[order], rtol=1e-6)


def sharing(seed, variant, unseen=0.0, a=2.0):
    """Gene 2 and the trait share a variant, of which the dosages lack a part."""
    drawn, random = draw(seed, samples=600), np.random.default_rng([seed, 2])
    hidden, noise = random.normal(size=(2, 600))
    x = drawn.variants[variant, 0] + np.sqrt(unseen / (1 - unseen)) * hidden
    drawn.genes = random.normal(size=drawn.genes.shape)
    drawn.genes[2], drawn.trait = drawn.genes[2] + a * x, 0.8 * x + noise
    return drawn


@pytest.mark.parametrize("variant", range(12))
def test_sharing_a_variant_alone_makes_no_mediator_wherever_it_lies(variant):
    drawn = sharing(variant, variant, a=4)
    assert 0.02 < drawn.judged().p_expression[2] < CALL


def test_unseen_genotypes_make_no_mediator_once_their_share_is_known():
    drawn = sharing(0, 5, unseen=0.4, a=1.2)
    known, unknown = drawn.judged(unseen=0.4), drawn.judged(unseen=0)
    assert known.p_expression[2] < CALL < unknown.p_expression[2]


def test_no_gene_is_likely_unless_the_locus_is():
    drawn = draw(0)
    drawn.trait = np.random.default_rng(0).normal(size=150)
    named, tested = drawn.judged(p_fwer=np.nan), drawn.judged(p_fwer=0.01)
    assert named.p_causal.sum() < 0.5 and tested.p_causal.sum() > 0.8
