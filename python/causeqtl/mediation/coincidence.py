"""Whether a gene's eQTLs fall on the trait's signals, and move the trait in one ratio.

This evidence needs no sample that has both the trait and the expression. docs/model.md has the
equations.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask, lowest
from causeqtl.mediation.logarithms import log_of, log_probability_of, log_sum
from causeqtl.mediation.priors import SUMMARY
from causeqtl.mediation.signals import Associations, Linkage, Signal
from causeqtl.stats.scan import PER_LOD

MOST_EQTLS = 3  # of a gene
MOST_SIGNALS = 6  # of the trait in one region
VARIANTS_SUMMED = 25  # the likeliest for an eQTL, and as many for it and a signal together
NEGLIGIBLE = -12  # the log Bayes factor of sharing a variant, below which it is taken as none
# The grid over a mediator's whole effect on the trait, in SDs of the prior.
_EFFECT_GRID = np.geomspace(1 / 6, 6, 45)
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


def published_eqtls(
    linkage: Linkage, z: Floats, log_places: Floats, samples: float, mismatch: float
) -> list[Signal]:
    """Gives the eQTLs of a gene from its z-scores in so many other samples than the linkage's."""
    associations = Associations(
        linkage,
        z,
        log_priors=np.log(SUMMARY.further_signal) + log_places - log_sum(log_places),
        # A z-score is about √n r, so a large one shows that there were more samples.
        sd=max(np.sqrt(samples), np.abs(z).max()) * SUMMARY.eqtl_sd,
        mismatch=mismatch,
        blur=SUMMARY.blur,
    )
    return _eqtls(associations) if linkage.is_known else [associations.beyond([])]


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
        return cls(signals, further, np.array(focal, np.intp), trait.sd)

    def among(self, variants: Indices) -> "TraitSignals":
        """Keeps the variants at which a gene was tested too."""
        signals = [signal.among(variants) for signal in self.signals]
        return TraitSignals(signals, self.further.among(variants), self.focal, self.sd)

    @property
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
    def of(cls, eqtls: list[Signal], trait: TraitSignals) -> "Coincidence":
        log_exist = log_probability_of(np.array([eqtl.log_odds for eqtl in eqtls]))
        log_strengths = log_exist + np.log([eqtl.strength for eqtl in eqtls])
        log_total_strength = log_sum(log_strengths)

        log_same = _log_same_variant(eqtls, trait)
        log_direct = _log_direct(log_same, log_exist, trait.focal)
        log_direct += (log_strengths - log_total_strength)[:, np.newaxis]
        best_eqtl, best_focal = np.unravel_index(log_direct.argmax(), log_direct.shape)
        best_signal = trait.signals[trait.focal[best_focal]]
        variant = (eqtls[best_eqtl].log_places + best_signal.log_factors).round(9).argmax()

        if log_direct.max() > NEGLIGIBLE:
            joint_size = np.exp((log_total_strength - log_exist[0]) / 2)
            log_mediates, signals = _log_mediates(eqtls, trait, log_same > NEGLIGIBLE, joint_size)
        else:
            log_mediates = np.full(len(SUMMARY.tissues), -np.inf)
            signals = 0
        log_strong = log_probability_of(log_total_strength - np.log(SUMMARY.weak_eqtl))
        return cls(
            log_mediates=log_mediates,
            log_direct=float(log_sum(log_direct)),
            log_able=float(log_exist[0] + log_strong),
            has_eqtl=eqtls[0].exists,
            signals=signals,
            variant=int(variant),
            lod=float(eqtls[best_eqtl].squares[variant] / PER_LOD),
        )

    @property
    def log_ratio_support(self) -> float:
        """Gives the log Bayes factor of one ratio for all eQTLs, against their acting directly.

        It fades to 0 where no eQTL falls on the locus at all.
        """
        log_mediates = log_sum(self.log_mediates) - np.log(len(self.log_mediates))
        log_direct = np.logaddexp(self.log_direct, NEGLIGIBLE)
        return float(np.logaddexp(log_mediates, NEGLIGIBLE) - log_direct)


def _log_same_variant(eqtls: list[Signal], trait: TraitSignals) -> Floats:
    """Gives the log Bayes factors that (eQTLs, signals) have one variant, against any two."""
    log_overlaps = [
        [log_sum(eqtl.log_places + signal.log_factors) for signal in trait.signals]
        for eqtl in eqtls
    ]
    return np.asarray(np.log(SUMMARY.further_signal) + np.array(log_overlaps) - trait.log_anywhere)


def _log_direct(log_same: Floats, log_exist: Floats, focal: Indices) -> Floats:
    """Gives the log Bayes factors that an eQTL acts directly as a focal signal, for each pair.

    Each further eQTL may then do so too as another signal, in a ratio of its own.
    """
    log_prior_again = log_of(SUMMARY.shared_again / SUMMARY.further_signal)
    log_again = log_same + (log_prior_again + log_exist)[:, np.newaxis]
    log_factors = log_same[:, focal]
    for eqtl, column in np.ndindex(log_factors.shape):
        of_others = np.delete(np.delete(log_again, eqtl, axis=0), focal[column], axis=1)
        log_factors[eqtl, column] += np.logaddexp.reduce(of_others, axis=1, initial=0).sum()
    return log_factors


def _log_mediates(
    eqtls: list[Signal], trait: TraitSignals, may_share: Mask, joint_size: float
) -> tuple[Floats, int]:
    """Sums over the ways in which the eQTLs can fall on signals, or on none, all in one ratio.

    It also counts the signals that the likeliest way explains.
    """
    effects = np.r_[_EFFECT_GRID, -_EFFECT_GRID]
    ratios = effects * trait.sd / joint_size
    log_weights = np.log(np.abs(effects)) - effects**2 / 2  # a normal prior, on a geometric grid
    log_weights -= log_sum(log_weights)

    choices = []
    for eqtl, possible in zip(eqtls, may_share, strict=True):
        log_odds = eqtl.log_odds if len(eqtls) > 1 else np.inf  # a mediator has at least one
        choices.append(_places_to_fall(eqtl, log_odds, trait, possible, ratios))

    log_factors = []
    signal_counts = []
    for way in product(*choices):
        taken = [signal for signal in way if signal != _NO_SIGNAL]
        if len(set(taken)) < len(taken) or not np.isin(taken, trait.focal).any():
            continue
        by_ratio = sum(choice[signal] for choice, signal in zip(choices, way, strict=True))
        log_factors.append(log_sum(by_ratio + log_weights, axis=1))
        signal_counts.append(len(taken))
    likeliest = int(np.max(log_factors, axis=1).argmax())
    log_total = np.log(SUMMARY.further_signal) + log_sum(np.array(log_factors), axis=0)
    return log_total, signal_counts[likeliest]


def _places_to_fall(
    eqtl: Signal, log_odds: float, trait: TraitSignals, possible: Mask, ratios: Floats
) -> dict[int, Floats]:
    """Gives the log Bayes factors of an eQTL on each signal, and on none, by (tissues, ratios)."""
    log_present = log_probability_of(log_odds)
    choices = {}
    for number in np.flatnonzero(possible).tolist():
        on_signal = _in_ratio(eqtl, trait.signals[number], ratios) - trait.log_anywhere[number]
        choices[number] = log_present + on_signal
    on_what_is_left = log_present + _in_ratio(eqtl, trait.further, ratios)
    choices[_NO_SIGNAL] = np.logaddexp(on_what_is_left, log_probability_of(-log_odds))
    return choices


def _in_ratio(eqtl: Signal, signal: Signal, ratios: Floats) -> Floats:
    """Gives the log Bayes factors that a signal is this eQTL's doing, as (tissues, ratios)."""
    best_for_both = lowest(-(eqtl.log_places + signal.log_factors).round(9), VARIANTS_SUMMED)
    best_for_eqtl = lowest(-eqtl.log_places.round(9), VARIANTS_SUMMED)
    variants = np.union1d(best_for_both, best_for_eqtl)
    log_places = eqtl.log_places[variants]
    if signal.log_odds < 0:
        # Most variants then fit alike, so the eQTL's likeliest stand for those that are left out.
        stands_in = np.isin(variants, best_for_eqtl)
        log_rest = np.log1p(-np.exp(log_places[~stands_in]).sum())
        log_places[stands_in] += log_rest - log_sum(log_places[stands_in])

    shrinkage = eqtl.shrinkage[variants]
    gene_effects = shrinkage * eqtl.effects[variants]
    between_tissues = np.multiply.outer(SUMMARY.tissues, gene_effects) ** 2
    gene_variances = shrinkage * eqtl.variances[variants] + between_tissues

    noise = signal.variances[variants]
    variances = noise + ratios[:, np.newaxis] ** 2 * gene_variances[:, np.newaxis]
    misses = signal.effects[variants] - ratios[:, np.newaxis] * gene_effects
    deviances = np.log(noise / variances) + signal.squares[variants] - misses**2 / variances
    return log_sum(log_places + deviances / 2, axis=2)
