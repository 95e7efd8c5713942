"""Whether a gene's eQTLs fall on the trait's signals, and move the trait in one ratio.

This evidence needs no sample that has both the trait and the expression. docs/model.md has the
equations.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations, product

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask, lowest
from causeqtl.mediation.logarithms import log_of, log_probability_of, log_sum, probability_of
from causeqtl.mediation.priors import FAINTEST_EQTL, SUMMARY
from causeqtl.mediation.signals import Associations, Linkage, Signal
from causeqtl.stats.scan import PER_LOD

MOST_EQTLS = 3  # of a gene
MOST_SIGNALS = 6  # of the trait in one region
VARIANTS_SUMMED = 25  # the likeliest for an eQTL, and as many for it and a signal together
NEGLIGIBLE = -12  # the log Bayes factor of sharing a variant, below which it is taken as none
# The grid over a mediator's whole effect on the trait, in SDs of the prior.
_EFFECT_GRID = np.geomspace(1 / 6, 6, 45)
# A normal prior on that geometric grid, for its positive effects and then its negative ones.
_LOG_EFFECT_WEIGHTS = np.tile(np.log(_EFFECT_GRID) - _EFFECT_GRID**2 / 2, 2)
_LOG_EFFECT_WEIGHTS -= log_sum(_LOG_EFFECT_WEIGHTS)
_NO_SIGNAL = -1


def trait_associations(linkage: Linkage, z: Floats, mismatch: float | None) -> Associations:
    """Gives the z-scores of a trait, whose signals may lie at any variant."""
    log_priors = np.full(len(z), np.log(SUMMARY.further_signal / len(z)))
    sd = max(SUMMARY.trait_sd, np.abs(z).max() / 1.5)
    return Associations(linkage, z, log_priors, sd, mismatch, SUMMARY.blur)


def eqtls_of(linkage: Linkage, gene: Floats, log_places: Floats) -> list[Signal]:
    """Gives the eQTLs of a gene of unit length, and last a further one that may not exist."""
    root = np.sqrt(linkage.samples)
    associations = Associations(
        linkage,
        z=root * linkage.variants @ gene,
        log_priors=np.log(SUMMARY.further_signal) + log_places,
        sd=root * SUMMARY.eqtl_sd,
    )
    return _eqtls(associations)


def published_coincidences(
    linkage: Linkage,
    z: Floats,
    log_places: Floats,
    samples: float,
    mismatch: float,
    trait: "TraitSignals",
) -> "list[Coincidence]":
    """Compares features by their z-scores, from so many other samples than the linkage's.

    Those and the `log_places` of their eQTLs are (features, variants).
    """
    log_totals = log_sum(log_places, axis=1)[:, np.newaxis]
    together = Associations(
        linkage,
        z,
        log_priors=log_places + (np.log(SUMMARY.further_signal) - log_totals),
        # A z-score is about √n r, so a large one shows that there were more samples.
        sd=SUMMARY.eqtl_sd * np.maximum(np.sqrt(samples), np.abs(z).max(axis=1, keepdims=True)),
        mismatch=mismatch,
        blur=SUMMARY.blur,
    )
    if not linkage.is_known:
        return Coincidence.of_each([together.beyond([])], trait, FAINTEST_EQTL)
    compared = []
    for of_one, log_priors, sd in zip(z, together.log_priors, np.ravel(together.sd), strict=True):
        eqtls = _eqtls(replace(together, z=of_one, log_priors=log_priors, sd=sd))
        compared.append(Coincidence.of(eqtls, trait, FAINTEST_EQTL))
    return compared


def _eqtls(associations: Associations) -> list[Signal]:
    *found, further = associations.signals(associations.leads(MOST_EQTLS))
    return [*(eqtl for eqtl in found if eqtl.log_odds > 0), further]


@dataclass(frozen=True)
class TraitSignals:
    """A trait has these signals in a region, of which some make up the locus."""

    signals: list[Signal]
    further: Signal  # what they leave
    focal: Indices  # those of the locus
    sd: float  # of their prior

    @classmethod
    def of(cls, trait: Associations, leads: list[int], focal: Sequence[int]) -> "TraitSignals":
        *signals, further = trait.signals(leads)
        return cls(signals, further, np.array(focal, np.intp), float(trait.sd))

    def among(self, variants: Indices) -> "TraitSignals":
        """Keeps the variants at which a gene was tested too."""
        signals = [signal.among(variants) for signal in self.signals]
        return TraitSignals(signals, self.further.among(variants), self.focal, self.sd)

    @cached_property
    def log_anywhere(self) -> Floats:
        """Gives the likelihood of each signal if it is no eQTL's doing: it may or may not exist."""
        return np.logaddexp(0, [signal.log_odds for signal in self.signals])

    @property
    def log_places(self) -> Floats:
        """Says where the locus's acting variant lies. Each signal counts by its strength."""
        focal = [self.signals[number] for number in self.focal]
        strengths = np.array([signal.strength for signal in focal])
        log_shares = np.log(strengths / strengths.sum())[:, np.newaxis]
        return log_sum(log_shares + np.array([signal.log_places for signal in focal]), axis=0)


@dataclass(frozen=True)
class Coincidence:
    """A coincidence is how one feature's eQTLs fit the trait, against their having no relation."""

    log_mediates: Floats  # the Bayes factor that it mediates, for each spread between tissues
    log_direct: float  # that one of its eQTLs acts on the trait directly
    log_able: float  # the probability that it has an eQTL strong enough to make a locus
    has_eqtl: float  # the probability that it has any
    signals: int  # how many of the trait's its eQTLs most likely fall on
    variant: int  # the likeliest for an eQTL and a signal of the locus together
    lod: float  # of that eQTL at that variant

    @classmethod
    def of(cls, eqtls: list[Signal], trait: TraitSignals, least_lod: float = 0) -> "Coincidence":
        """Compares one feature's eQTLs with the trait. Below `least_lod`, they cannot mediate."""
        (coincidence,) = cls.of_each([eqtl.take(np.newaxis) for eqtl in eqtls], trait, least_lod)
        return coincidence

    @classmethod
    def of_each(
        cls, eqtls: list[Signal], trait: TraitSignals, least_lod: float
    ) -> "list[Coincidence]":
        """Compares several features that have as many eQTLs, each as (features, variants)."""
        log_exist = log_probability_of(np.array([eqtl.log_odds for eqtl in eqtls]))
        log_strengths = log_exist + np.log([eqtl.strength for eqtl in eqtls])
        log_total_strengths = np.logaddexp.reduce(log_strengths)

        log_same = _log_same_variant(eqtls, trait)
        log_direct = _log_direct(log_same, log_exist, trait.focal)
        log_direct += (log_strengths - log_total_strengths)[:, np.newaxis]
        variants, lods = _likeliest_variants(eqtls, trait, log_direct)

        log_mediates = np.full((len(lods), len(SUMMARY.tissues)), -np.inf)
        signals = np.zeros(len(lods), int)
        able = np.flatnonzero((log_direct.max(axis=(0, 1)) > NEGLIGIBLE) & (lods >= least_lod))
        if len(able):
            log_mediates[able], signals[able] = _log_mediates(
                [eqtl.take(able) for eqtl in eqtls],
                trait,
                may_share=log_same[..., able] > NEGLIGIBLE,
                joint_sizes=np.exp((log_total_strengths - log_exist[0])[able] / 2),
            )
        log_strong = log_probability_of(log_total_strengths - np.log(SUMMARY.weak_eqtl))
        by_feature = zip(
            log_mediates,
            np.logaddexp.reduce(log_direct, axis=(0, 1)).tolist(),
            (log_exist[0] + log_strong).tolist(),
            probability_of(eqtls[0].log_odds).tolist(),
            signals.tolist(),
            variants.tolist(),
            lods.tolist(),
            strict=True,
        )
        return [cls(*values) for values in by_feature]

    @property
    def log_ratio_support(self) -> float:
        """Gives the log Bayes factor of one ratio for all eQTLs, against their acting directly.

        It fades to 0 where no eQTL falls on the locus at all.
        """
        log_mediates = log_sum(self.log_mediates) - np.log(len(self.log_mediates))
        log_direct = np.logaddexp(self.log_direct, NEGLIGIBLE)
        return float(np.logaddexp(log_mediates, NEGLIGIBLE) - log_direct)


def _log_same_variant(eqtls: list[Signal], trait: TraitSignals) -> Floats:
    """Gives the log Bayes factors of one variant against any two, as (eQTLs, signals, features)."""
    log_overlaps = [
        [log_sum(eqtl.log_places + signal.log_factors, axis=1) for signal in trait.signals]
        for eqtl in eqtls
    ]
    log_priors = np.log(SUMMARY.further_signal) - trait.log_anywhere
    return np.asarray(np.array(log_overlaps) + log_priors[:, np.newaxis])


def _log_direct(log_same: Floats, log_exist: Floats, focal: Indices) -> Floats:
    """Gives the log Bayes factors that an eQTL acts directly as a focal signal, for each pair.

    Each further eQTL may then do so too as another signal, in a ratio of its own.
    """
    log_factors = log_same[:, focal]
    eqtl_count, signal_count, _ = log_same.shape
    log_prior_again = log_of(SUMMARY.shared_again / SUMMARY.further_signal)
    for eqtl, further_eqtl in permutations(range(eqtl_count), 2):
        log_again = log_same[further_eqtl] + log_prior_again + log_exist[further_eqtl]
        for column, signal in enumerate(focal):
            as_others = log_again[np.arange(signal_count) != signal]
            log_factors[eqtl, column] += np.logaddexp.reduce(as_others, initial=0)
    return log_factors


def _likeliest_variants(
    eqtls: list[Signal], trait: TraitSignals, log_direct: Floats
) -> tuple[Indices, Floats]:
    """Gives the variant that each feature most likely shares, and the LOD of that eQTL there."""
    features = np.arange(log_direct.shape[2])
    best_pairs = log_direct.reshape(-1, len(features)).argmax(axis=0)
    best_eqtls, best_focals = np.divmod(best_pairs, len(trait.focal))
    log_places = np.array([eqtl.log_places for eqtl in eqtls])[best_eqtls, features]
    log_factors = np.array([trait.signals[number].log_factors for number in trait.focal])
    variants = (log_places + log_factors[best_focals]).round(9).argmax(axis=1)
    squares = np.array([eqtl.squares[features, variants] for eqtl in eqtls])
    return variants, squares[best_eqtls, features] / PER_LOD


def _log_mediates(
    eqtls: list[Signal], trait: TraitSignals, may_share: Mask, joint_sizes: Floats
) -> tuple[Floats, Indices]:
    """Sums over the ways in which the eQTLs can fall on signals, or on none, all in one ratio.

    The result is (features, tissues). It also counts the signals that the likeliest way explains.
    """
    ratios = np.multiply.outer(trait.sd / joint_sizes, _EFFECT_GRID)
    choices = [
        _places_to_fall(eqtl, len(eqtls) == 1, trait, possible, ratios)
        for eqtl, possible in zip(eqtls, may_share, strict=True)
    ]
    focal = set(trait.focal.tolist())
    log_factors = []
    signal_counts = []
    for way in product(*choices):
        taken = [signal for signal in way if signal != _NO_SIGNAL]
        if len(set(taken)) < len(taken) or focal.isdisjoint(taken):
            continue
        by_ratio = sum(choice[signal] for choice, signal in zip(choices, way, strict=True))
        log_factors.append(log_sum(by_ratio + _LOG_EFFECT_WEIGHTS, axis=2))
        signal_counts.append(len(taken))
    likeliest = np.max(log_factors, axis=2).argmax(axis=0)
    log_totals = np.log(SUMMARY.further_signal) + np.logaddexp.reduce(log_factors)
    return log_totals, np.array(signal_counts)[likeliest]


def _places_to_fall(
    eqtl: Signal, is_only: bool, trait: TraitSignals, possible: Mask, ratios: Floats
) -> dict[int, Floats]:
    """Gives an eQTL's log Bayes factors on each signal and on none, as `_in_ratio` does.

    It is `possible` on some of (signals, features). A mediator's only eQTL surely exists, and falls
    on the locus.
    """
    log_odds = eqtl.log_odds[:, np.newaxis, np.newaxis]
    log_present = 0 if is_only else log_probability_of(log_odds)
    choices = {}
    for number in np.flatnonzero(possible.any(axis=1)).tolist():
        log_prior = np.where(possible[number], -trait.log_anywhere[number], -np.inf)
        on_signal = _in_ratio(eqtl, trait.signals[number], ratios)
        choices[number] = log_present + log_prior[:, np.newaxis, np.newaxis] + on_signal
    if not is_only:
        on_what_is_left = log_present + _in_ratio(eqtl, trait.further, ratios)
        choices[_NO_SIGNAL] = np.logaddexp(on_what_is_left, log_probability_of(-log_odds))
    return choices


def _variants_summed(log_places: Floats, signal: Signal) -> tuple[Indices, Floats]:
    """Lists the variants that matter for one eQTL and a signal, with their log probabilities."""
    best_for_both = lowest(-(log_places + signal.log_factors).round(9), VARIANTS_SUMMED)
    best_for_eqtl = lowest(-log_places.round(9), VARIANTS_SUMMED)
    only_for_both = np.array(sorted({*best_for_both.tolist()} - {*best_for_eqtl.tolist()}), int)
    of_eqtl = log_places[best_for_eqtl]
    of_others = log_places[only_for_both]
    if signal.log_odds < 0:
        # Most variants then fit alike, so the eQTL's likeliest stand for those that are left out.
        of_eqtl += np.log1p(-np.exp(of_others).sum()) - log_sum(of_eqtl)
    return np.concatenate([best_for_eqtl, only_for_both]), np.concatenate([of_eqtl, of_others])


def _in_ratio(eqtl: Signal, signal: Signal, ratios: Floats) -> Floats:
    """Gives the log Bayes factors that a signal is this eQTL's doing.

    The `ratios` are (features, sizes). The result is (features, tissues, ratios of either sign).
    """
    log_factors = []
    for feature, sizes in enumerate(ratios[:, :, np.newaxis]):
        variants, log_places = _variants_summed(eqtl.log_places[feature], signal)
        shrinkage = eqtl.shrinkage[feature, variants]
        gene_effects = shrinkage * eqtl.effects[feature, variants]
        between_tissues = np.multiply.outer(SUMMARY.tissues, gene_effects) ** 2
        gene_variances = shrinkage * eqtl.variances[feature, variants] + between_tissues

        noise = signal.variances[variants]
        variances = noise + sizes**2 * gene_variances[:, np.newaxis]
        log_peaks = log_places + (signal.squares[variants] + np.log(noise / variances)) / 2
        predicted = sizes * gene_effects
        misses = signal.effects[variants] - np.array([predicted, -predicted])[:, np.newaxis]
        of_positive, of_negative = log_sum(log_peaks - misses**2 / (2 * variances), axis=3)
        log_factors.append(np.hstack([of_positive, of_negative]))
    return np.array(log_factors)
