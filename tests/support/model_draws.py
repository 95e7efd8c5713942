"""Loci that are drawn from the model of docs/model.md itself, in the form that it takes them."""

from dataclasses import dataclass

import numpy as np

from causeqtl import _core
from causeqtl.execution.runtime import Runtime
from causeqtl.mediation.crowd import Crowd, beside_a_trait
from causeqtl.mediation.expression import ExpressionAtLocus, expression_evidence
from causeqtl.mediation.likelihoods import locus_probability, variant_log_likelihoods
from causeqtl.mediation.mixtures import EFFECT_SDS, Mixture
from causeqtl.mediation.model import causes_alone, judge
from causeqtl.mediation.position import Candidates, Scales, by_position, log_places
from causeqtl.mediation.priors import PRIORS
from causeqtl.mediation.readings import Reading, Reference, Samples
from causeqtl.stats.design import unit_rows
from support.breeding import gametes

EQTLS = Mixture(np.array([0.5, 0.15, 0.15, 0.1, 0.06, 0.03, 0.01]), EFFECT_SDS)
VARIANTS, GENES, MEASURED, B = 12, 6, 5, 0.5
SIZES = np.arange(0.025, 15, 0.05)
NO_CROWD = Crowd(np.empty((0, 2, GENES)), np.empty(0), np.empty(0), np.empty(0))


@dataclass
class Draw:
    variants: np.ndarray  # (variants, columns, samples)
    trait: np.ndarray
    genes: np.ndarray  # the candidates come first
    candidates: Candidates
    gene: int
    through_expression: bool

    def samples(self):
        def centred(rows):
            return rows - rows.mean(axis=-1, keepdims=True)

        bases = np.linalg.qr(centred(self.variants).swapaxes(1, 2))[0].swapaxes(1, 2)
        trait = unit_rows(centred(self.trait[np.newaxis]))
        genes = np.ascontiguousarray(unit_rows(centred(self.genes)))
        # With all directions among the leading ones, the components are exact.
        leading = np.linalg.eigh(genes @ genes.T)[1].T[::-1][: len(self.trait) - 1] @ genes
        reference = Reference.of(genes, np.ascontiguousarray(np.linalg.qr(leading.T)[0].T))
        return Samples(bases, trait, genes[:MEASURED], genes[:0], reference, len(self.trait) - 1)

    def expression(self, unseen=0.0):
        samples = self.samples()
        reading = Reading(
            with_trait=samples,
            with_genes=samples,
            with_both=samples,
            features=np.arange(MEASURED),
            rows=np.arange(MEASURED),
            ceilings=np.ones(MEASURED),
            lead=0,
            unseen=np.full(len(self.variants), unseen),
            reference_rows=np.arange(len(self.genes)),
            elsewhere=np.arange(len(self.genes)) >= MEASURED,
            eqtls=EQTLS,
        )
        return ExpressionAtLocus([reading], self.candidates, self.log_likelihoods())

    def explained(self):
        centred = self.variants - self.variants.mean(axis=-1, keepdims=True)
        bases = np.linalg.qr(centred.swapaxes(1, 2))[0].swapaxes(1, 2)
        return ((bases @ unit_rows(self.trait - self.trait.mean())) ** 2).sum(axis=1)

    def log_likelihoods(self):
        return variant_log_likelihoods(self.explained(), len(self.trait) - 1)

    def judged(self, unseen=0.0, p_fwer=1, crowd=NO_CROWD):
        fits = self.log_likelihoods()
        (expression,) = expression_evidence([self.expression(unseen)], Runtime(1).job())
        p_locus = locus_probability(
            self.explained(), VARIANTS, len(self.trait) - 1, self.variants.shape[1], p_fwer
        )
        position = by_position(self.candidates, fits)
        alone = causes_alone(self.candidates, position, expression)
        causes = beside_a_trait(alone, crowd).causes
        return judge(self.candidates, position, expression, causes, p_locus)


def mediators_effect(random):
    """Draws κ and a from h."""
    kappas, off = (
        PRIORS.kappas[:, np.newaxis],
        PRIORS.switched_off * (SIZES**2 / (1 + SIZES**2)) ** 2,
    )
    priors = np.where(kappas > 0, kappas / kappas.sum() * (1 - off), off)
    left = np.maximum(1 - np.maximum(kappas, kappas[1] / 2) * B**2 / SIZES**2, 0)
    h = _core.mixture_density(EQTLS.size_biased, SIZES, 1e-4) * priors * left**2
    kappa, size = divmod(random.choice(h.size, p=h.ravel() / h.sum()), len(SIZES))
    return PRIORS.kappas[kappa], SIZES[size] * random.choice([-1, 1])


def draw(seed, samples=150, elsewhere=60):
    random = np.random.default_rng(seed)
    x = 2 * gametes(random, samples, 1, VARIANTS, 3).T - 1
    starts = np.linspace(1, VARIANTS - 2, GENES)
    places = np.exp(log_places(np.abs(starts[:, np.newaxis] - np.arange(VARIANTS)), Scales(1, 4)))
    gene, through_expression = random.integers(GENES), random.random() < PRIORS.through_expression
    acting = random.choice(VARIANTS, p=places[int(not through_expression), gene])
    noise, genes = random.normal(size=samples), random.normal(size=(MEASURED + elsewhere, samples))
    for j in range(MEASURED):
        sharing = PRIORS.bystanders * places[0, j, acting] / places[1, :, acting].sum()
        loose = np.tanh(random.normal(0, PRIORS.loose_correlation)) * random.integers(2)
        (kappa, a), at, rho = mediators_effect(random), acting, loose * (j == gene)
        if j == gene and through_expression:
            rho = kappa * B / a if kappa else rho
        elif random.random() > sharing / (1 + sharing):
            a = random.normal(0, random.choice(EFFECT_SDS, p=EQTLS.weights))
            at = random.choice(VARIANTS, p=places[0, j])
        genes[j] = a * x[at] + rho * noise + np.sqrt(1 - rho**2) * genes[j]
    candidates = Candidates(
        np.arange(MEASURED), np.log(places), np.ones(GENES), np.ones(GENES), 0.0
    )
    trait = B * x[acting] + noise
    return Draw(x[:, np.newaxis], trait, genes, candidates, gene, through_expression)
