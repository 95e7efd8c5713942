"""The genes at a locus compete to explain it, with each other and with "none of them".

Every explanation of a gene is a prior on three things: the variant that carries its eQTL, that
eQTL's effect, and the correlation that remains between gene and trait. A mediator leaves the
correlation that the ratio of the two effects predicts.
"""

import math
from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.mediation.background import (
    SLOPES,
    Background,
    fisher,
    normal,
    own_share,
)
from causeqtl.stats.design import unit_rows

CALL = 0.8  # a gene is called the mediator above this probability
EXPLANATIONS = ("mediator", "bystander", "linked eQTL", "no eQTL", "responds to the trait")
# Effects are in residual standard deviations per standard deviation of genotype. They are
# drawn from normals this wide.
EFFECT_SCALES = np.array([0.15, 0.3, 0.6, 1.2, 2.4])
# The r² of the best typed variant with the real one.
TAGGING, TAGGING_PRIOR = np.array([1, 0.9, 0.7]), np.array([0.6, 0.25, 0.15])
# The share of the locus's effect that the gene carries.
SHARES, SHARE_PRIOR = np.array([1, 0.7, 0.4]), np.array([0.6, 0.25, 0.15])
# The share of the variance of the gene's own part that is not measurement error.
RELIABILITIES = np.array([1, 0.8, 0.6, 0.4, 0.2])
RELIABILITY_PRIOR = RELIABILITIES / RELIABILITIES.sum()
# The probabilities that a gene which is no mediator moves with the trait as one would: along the
# components alone, as when its module is a confounder; and in its own part too.
IN_CONFOUNDING_MODULE, MIMICS_A_CAUSE = 0.05, 0.01
# Those probabilities for a gene without an eQTL of its own; the second, at most.
DISTANT_IN_MODULE, DISTANT_MIMICS = 0.25, 0.06
CHANCE_SLOPE = 0.4
SAME_PATTERN = 1 / 128  # the probability that two variants split eight founders alike
TRAIT_VARIANTS, GENE_VARIANTS = 100, 40  # the likeliest are summed over
LARGEST_RATIO, RATIOS_TRIED = 2.5, 17
_FISHER_GRID = np.linspace(-3, 3, 241)


@dataclass(frozen=True)
class LocusData:
    """These are the variants, trait and genes at one locus: adjusted, and of unit length."""

    variants: Floats  # (variants, rank, samples); each variant's columns are orthonormal
    linked: Mask  # the variants that can be the trait's
    trait: Floats
    genes: Floats  # (genes, samples), all of the study's
    degrees_of_freedom: int


@dataclass(frozen=True)
class Candidates:
    """The candidates are the genes that may mediate a locus."""

    rows: Indices  # among the genes
    variant_priors: Floats  # (candidates, variants): where its eQTL would lie
    placed: Mask  # the others may be anywhere in the genome
    present: Floats  # the share of samples in which each was measured
    genome_share: float  # of the loci in `LocusData`


@dataclass(frozen=True)
class Judgement:
    """A judgement holds the posterior probabilities at one locus."""

    explanations: Floats  # (candidates, EXPLANATIONS)
    p_none: float
    shared_variants: Indices  # for each candidate, the variant that best fits it and the trait


def judge(data: LocusData, candidates: Candidates) -> Judgement:
    """Gives each candidate the probability of each explanation. At most one of them mediates."""
    count, placed = len(candidates.rows), candidates.placed
    if count == 0:
        return Judgement(np.empty((0, len(EXPLANATIONS))), 1.0, np.empty(0, np.intp))
    trait = _TraitFit.of(data, candidates.rows)
    fitted = [
        _GenePair(data, trait, row, prior, present).evidence()
        for row, prior, present in zip(
            candidates.rows, candidates.variant_priors, candidates.present, strict=True
        )
    ]
    logs, shared = (np.array(part) for part in zip(*fitted, strict=True))
    likelihoods = np.exp(logs - logs[:, 1:].max(axis=1, keepdims=True).clip(logs[:, :1] - 600))

    # Beforehand the locus is as likely as not to have a mediator, and to have one bystander.
    genes = len(data.genes)
    prior = np.where(placed, 1 / max(placed.sum(), 1), 1 / genes)
    linked = np.where(placed, 0.5, 0.5 * candidates.genome_share)
    weights = np.c_[prior, prior, linked, (1 - linked) / 2, (1 - linked) / 2]
    for _ in range(20):  # where other genes share the variant, so may this one
        others = (likelihoods * weights)[:, 1:]
        sharing = others[:, 0] / others.sum(axis=1)
        peers = np.where(placed, sharing[placed].sum(), sharing[~placed].sum()) - sharing
        weights[:, 1] = prior * (1 + peers)
    joint = likelihoods * weights
    others = joint[:, 1:].sum(axis=1)
    odds, none = joint[:, 0] / others, 1 + math.exp(min(-trait.evidence, 600))
    mediates = odds / (none + odds.sum())
    rest = joint[:, 1:] * ((1 - mediates) / others)[:, np.newaxis]
    return Judgement(np.c_[mediates, rest], float(none / (none + odds.sum())), shared)


def _fit(squared_correlation: Floats, degrees_of_freedom: float) -> Floats:
    return np.asarray(
        -degrees_of_freedom / 2 * np.log1p(-np.minimum(squared_correlation, 1 - 1e-9))
    )


def _total(logs: Floats) -> float:
    highest = logs.max()
    return float(highest + np.log(np.exp(logs - highest).sum()))


def _effects(correlations: Floats) -> Floats:
    left = np.maximum(1 - (correlations**2).sum(axis=1, keepdims=True), 1e-9)
    return np.asarray(correlations / np.sqrt(left))


def _effect_evidence(squared: Floats, degrees_of_freedom: float, width: int) -> Floats:
    """Gives the log Bayes factor of each effect, from the share of variance that it explains."""
    size = squared / np.maximum(1 - squared, 1e-9)
    variances = 1 / degrees_of_freedom + EFFECT_SCALES**2 / width
    logs = -size[:, np.newaxis] / (2 * variances) - width / 2 * np.log(
        degrees_of_freedom * variances
    )
    # A far stronger effect than the widest scale expects is not thereby impossible.
    return np.asarray(_fit(squared, degrees_of_freedom) + np.log(np.exp(logs).mean(axis=1) + 1e-6))


@dataclass(frozen=True)
class _TraitFit:
    variants: Indices  # where the trait's variant may be, the likeliest first
    correlations: Floats  # with each one's columns
    fitted: Floats  # the trait as each one predicts it
    fits: Floats
    evidence: float  # the log Bayes factor that there is a QTL at all
    residual: Floats  # given the likeliest
    background: Background

    @classmethod
    def of(cls, data: LocusData, candidates: Indices) -> "_TraitFit":
        correlations = data.variants @ data.trait
        squared = (correlations**2).sum(axis=1)
        fits = _fit(squared, data.degrees_of_freedom)
        likely = np.argsort(np.where(data.linked, -fits.round(9), np.inf), kind="stable")
        likely = likely[: min(TRAIT_VARIANTS, data.linked.sum())]
        likely = likely[fits[likely] > fits[likely[0]] - 9]
        fitted = np.einsum("vc,vcn->vn", correlations[likely], data.variants[likely])
        lead, residual = data.variants[likely[0]], unit_rows(data.trait - fitted[0])
        is_candidate = np.isin(np.arange(len(data.genes)), candidates)
        background = Background.fit(
            lead, data.genes, is_candidate, data.trait, data.degrees_of_freedom - len(lead)
        )
        evidence = _total(
            _effect_evidence(squared[data.linked], data.degrees_of_freedom, len(lead))
        ) - math.log(len(fits))
        return cls(
            likely, correlations[likely], fitted, fits[likely], evidence, residual, background
        )


class _GenePair:
    """A pair weighs the explanations of one gene, together with the trait."""

    def __init__(
        self, data: LocusData, trait: _TraitFit, row: int, variant_prior: Floats, present: float
    ) -> None:
        self._data, self._trait, self._gene = data, trait, data.genes[row]
        self._variant_prior, self._present = variant_prior, present
        lead, background = data.variants[trait.variants[0]], trait.background
        self._residual = unit_rows(self._gene - lead @ self._gene @ lead)
        loadings = background.loadings[row]
        self._inherited = background.inherited[row]
        self._along_components = loadings @ background.of_trait
        self._own_gene = own_share(loadings)
        self._own_trait = own_share(background.of_trait)
        self._slope_support = background.slope_support(loadings)

    def _own_correlation(self, residual_correlation: Floats) -> Floats:
        """Gives the correlation of the two residuals beyond the components, as Fisher's z."""
        return fisher(
            (residual_correlation - self._along_components) / (self._own_gene * self._own_trait)
        )

    def _by_chance(self) -> Floats:
        """Gives the density of the own correlation for each way it can arise, as (3, grid).

        Those are: plainly; from a confounding module; and as if the gene were a cause.
        """
        background = self._trait.background
        slopes = normal(SLOPES, CHANCE_SLOPE**2) * (SLOPES[1] - SLOPES[0]) * self._slope_support
        expected = fisher(SLOPES * self._own_gene / self._own_trait)
        mimicking = normal(_FISHER_GRID[:, np.newaxis] - expected, background.noise) @ slopes
        plain = background.own_density(_FISHER_GRID)
        return np.array([plain, plain * slopes.sum(), mimicking])

    def evidence(self) -> tuple[Floats, int]:
        """Gives the log likelihood of each of EXPLANATIONS, and the variant that best fits both."""
        data, trait, gene = self._data, self._trait, self._gene
        (count, width, _), ways = data.variants.shape, self._by_chance()
        in_module = np.clip(trait.background.tracking, IN_CONFOUNDING_MODULE, 0.5)
        chance = np.array([1 - in_module - MIMICS_A_CAUSE, in_module, MIMICS_A_CAUSE]) @ ways

        correlations = data.variants @ gene
        squared = (correlations**2).sum(axis=1)
        # Filled-in values lie on the gene's best variant, and must not count as evidence for it.
        informative = data.degrees_of_freedom * self._present**2
        eqtl = _effect_evidence(squared, informative, width) + np.log(self._variant_prior)
        own_variants = np.union1d(trait.variants, np.argsort(-eqtl)[:GENE_VARIANTS])
        fitted = np.einsum("vc,vcn->vn", correlations[own_variants], data.variants[own_variants])
        # By the trait's variant and the gene's.
        shared = unit_rows(data.trait - trait.fitted) @ unit_rows(gene - fitted).T
        own, fits = self._own_correlation(shared), _fit(shared**2, data.degrees_of_freedom)
        pairs = trait.fits[:, np.newaxis] + eqtl[own_variants] + fits

        same = np.arange(len(trait.variants)), np.searchsorted(own_variants, trait.variants)
        a, b = _effects(correlations[trait.variants]), _effects(trait.correlations)
        # A variant that only tags the real one leaves part of both effects in the residuals.
        untyped = np.outer((1 - TAGGING) / TAGGING, (a * b).sum(axis=1))
        untyped /= self._own_gene * self._own_trait
        unexplained = TAGGING_PRIOR @ np.interp(own[same] - fisher(untyped), _FISHER_GRID, chance)
        pattern, apart = self._same_pattern(a, b), np.log(np.interp(own, _FISHER_GRID, chance))
        apart[same] = np.log(unexplained) + np.logaddexp(
            math.log1p(-SAME_PATTERN), math.log(SAME_PATTERN) + pattern
        )

        distant = _total(trait.fits) + _fit(squared[trait.variants[0]], informative) + fits[same][0]
        distant += self._if_distant(own[same][0], ways, in_module) + width / 2 * math.log(
            2 * math.pi / data.degrees_of_freedom
        )
        anywhere = -math.log(count)
        logs = [
            _total(
                pairs[same] + pattern + np.log(self._mediated(a, b, own[same], untyped) + 1e-300)
            ),
            _total(pairs[same] + pattern + np.log(unexplained)),
            _total(pairs + apart) + _total(eqtl) - _total(eqtl[own_variants]) + anywhere,
            *(distant + self._inherited + anywhere),
        ]
        best = (trait.fits + _fit(squared[trait.variants], informative)).round(9).argmax()
        return np.array(logs), int(trait.variants[best])

    def _if_distant(self, own: float, ways: Floats, in_module: float) -> float:
        """Gives the log density of the own correlation, if the gene has no eQTL of its own here."""
        # There cannot be more mimics than there are genes that follow the trait so closely.
        closely = 0.9 * abs(float(self._residual @ self._trait.residual))
        room = self._trait.background.share_above(closely) / math.erfc(
            closely / CHANCE_SLOPE / 2**0.5
        )
        weights = np.array([1, max(in_module, DISTANT_IN_MODULE), min(DISTANT_MIMICS, room)])
        return math.log(np.interp(own, _FISHER_GRID, weights @ ways))

    def _ratio(self, a: Floats, b: Floats) -> tuple[Floats, Floats]:
        """Gives the ratio of the trait's effect b to the gene's a, and the variance of its misfit.

        The effects are (variants, rank).
        """
        ratio = (a * b).sum(axis=1) / np.maximum((a * a).sum(axis=1), 1e-12)
        return ratio, self._misfit_variance(ratio)

    def _misfit_variance(self, ratio: Floats) -> Floats:
        shared = self._residual @ self._trait.residual
        return np.asarray(
            np.maximum(1 + ratio**2 - 2 * ratio * shared, 1e-6) / self._data.degrees_of_freedom
        )

    def _same_pattern(self, a: Floats, b: Floats) -> Floats | float:
        """Gives the log Bayes factor that the trait's founder effects follow the gene's."""
        if (width := a.shape[1]) == 1:
            return 0.0
        ratio, variance = self._ratio(a, b)
        across = ((b - ratio[:, np.newaxis] * a) ** 2).sum(axis=1)
        directions = width / 2 * math.log(math.pi) - math.lgamma(width / 2)
        directions += (width - 1) / 2 * np.log((b * b).sum(axis=1) / (2 * math.pi * variance))
        return np.asarray(directions - across / (2 * variance))

    def _mediated(self, a: Floats, b: Floats, own: Floats, untyped: Floats) -> Floats:
        """Gives each variant's density of the residuals' correlation, if the gene mediates."""
        ratio, variance = self._ratio(a, b)
        size = np.maximum((a * a).sum(axis=1), 1e-12)
        reach = 4 * np.sqrt(variance / size)
        low, high = (
            np.clip(ratio + side * reach, -LARGEST_RATIO, LARGEST_RATIO) for side in (-1, 1)
        )
        ratios = np.linspace(low, high, RATIOS_TRIED)
        # As in Fieller's interval, the error of b less a multiple of a depends on that multiple.
        weights = normal(ratios - ratio, self._misfit_variance(ratios) / size) * (
            ratios[1] - ratios[0]
        )
        # By share, reliability, ratio and variant.
        slopes = SHARES.reshape(-1, 1, 1, 1) * ratios
        reliable = RELIABILITIES.reshape(-1, 1, 1)
        expected = slopes * reliable * self._own_gene / self._own_trait
        own_part = sum(
            chance * self._trait.background.own_density(own - fisher(expected + leftover))
            for chance, leftover in zip(TAGGING_PRIOR, untyped, strict=True)
        )
        # A mediator seldom explains most of the trait's residual variance.
        explained = slopes**2 * (1 - (1 - reliable) * self._own_gene**2)
        plausible = 2 * np.maximum(1 - explained, 0)
        along = np.interp(slopes, SLOPES, self._slope_support, 0, 0)
        terms = own_part * plausible * along * weights
        mediated = np.einsum("s,r,srtv->v", SHARE_PRIOR, RELIABILITY_PRIOR, terms)
        return np.asarray(mediated)
