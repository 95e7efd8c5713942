"""Which gene is behind a locus, if no sample has both the trait and the expression.

There is then no slope within genotypes. What is left is whether a gene's eQTLs fall on the trait's
signals, and whether several of them move it in one ratio. docs/model.md has the equations.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from causeqtl.base.arrays import Floats, Indices, lowest
from causeqtl.mediation.model import Candidates, Judgement, by_position
from causeqtl.mediation.priors import PRIORS, SUMMARY
from causeqtl.mediation.signals import Associations, Linkage, Signal, log_sum

MOST_EQTLS, MOST_SIGNALS = 3, 6  # of a gene, and of the trait in one region
VARIANTS_SUMMED = 25  # the likeliest for an eQTL, and as many for it and a signal together
NEGLIGIBLE = -12  # the log Bayes factor of sharing a variant, below which it is taken as none
_SIZES = np.geomspace(1 / 6, 6, 45)  # of a mediator's whole effect on the trait, in prior SDs
_ROUNDS = 200


def trait_associations(linkage: Linkage, z: Floats, mismatch: float | None) -> Associations:
    """Gives the z-scores of a trait, whose signals may lie at any variant."""
    priors = np.full(len(z), np.log(SUMMARY.further_signal / len(z)))
    sd = max(SUMMARY.trait_sd, np.abs(z).max() / 1.5)
    return Associations(linkage, z, priors, np.array([sd]), mismatch, SUMMARY.blur)


def eqtls(linkage: Linkage, gene: Floats, places: Floats) -> list[Signal]:
    """Gives a unit gene's eQTLs, which lie as `places` says; and last one that may not exist."""
    root, priors = np.sqrt(linkage.samples), np.log(SUMMARY.further_signal * places + 1e-300)
    own = Associations(
        linkage, root * linkage.variants @ gene, priors, root * np.array(SUMMARY.eqtl_sds)
    )
    *found, further = own.signals(own.leads(MOST_EQTLS))
    return [*(signal for signal in found if signal.log_odds > 0), further]


@dataclass(frozen=True)
class TraitSignals:
    """These are a trait's signals in a region, of which some make up the locus."""

    signals: list[Signal]
    further: Signal  # what they leave
    focal: Indices  # those of the locus
    sd: float  # of their prior

    @classmethod
    def of(cls, trait: Associations, leads: list[int], focal: Sequence[int]) -> "TraitSignals":
        *signals, further = trait.signals(leads)
        return cls(signals, further, np.array(focal, np.intp), float(trait.sds[0]))

    @property
    def log_anywhere(self) -> Floats:
        """Gives the likelihood of each signal if it is no eQTL's doing: it may or may not exist."""
        return np.logaddexp(0, [own.log_odds for own in self.signals])

    @property
    def places(self) -> Floats:
        """Says where the locus's acting variant lies. Each signal counts by its strength."""
        own = [self.signals[number] for number in self.focal]
        return np.asarray(
            np.average(np.exp([s.log_places for s in own]), 0, [s.strength for s in own])
        )


@dataclass(frozen=True)
class Coincidence:
    """This is how one feature's eQTLs fit the trait, by Bayes factors against no relation."""

    log_mediates: Floats  # for each of the spreads between tissues
    log_shares: float  # that one of its eQTLs acts on the trait directly
    is_able: float  # the probability that it has an eQTL strong enough to make a locus
    has_eqtl: float
    signals: int  # of the trait, that its eQTLs most likely fall on
    variant: int

    @classmethod
    def of(cls, own: list[Signal], trait: TraitSignals) -> "Coincidence":
        strengths = np.array([eqtl.exists * eqtl.strength for eqtl in own]) + 1e-300
        exists, total = own[0].exists, strengths.sum()
        same = np.array(
            [[log_sum(e.log_places + s.log_factors) for s in trait.signals] for e in own]
        )
        same += np.log(SUMMARY.further_signal) - trait.log_anywhere
        shares = same[:, trait.focal] + np.log(strengths / total)[:, np.newaxis]
        # Further eQTLs may act directly too, each in a ratio of its own.
        more = same + np.log(
            [[SUMMARY.shared_again * e.exists / SUMMARY.further_signal + 1e-300] for e in own]
        )
        for (eqtl, signal), _ in np.ndenumerate(shares):
            others = np.delete(np.delete(more, eqtl, 0), trait.focal[signal], 1)
            shares[eqtl, signal] += np.logaddexp.reduce(others, 1, initial=0).sum()
        eqtl, signal = np.unravel_index(shares.argmax(), shares.shape)
        variant = (
            (own[eqtl].log_places + trait.signals[trait.focal[signal]].log_factors)
            .round(9)
            .argmax()
        )
        mediates, signals = np.full(len(SUMMARY.tissues), -np.inf), 0
        if shares.max() > NEGLIGIBLE:
            mediates, signals = _mediates(
                own, trait, same > NEGLIGIBLE, np.sqrt(total / max(exists, 1e-300))
            )
        able = exists * total / (total + SUMMARY.weak_eqtl)
        return cls(mediates, float(log_sum(shares)), able, exists, signals, int(variant))


def _mediates(
    own: list[Signal], trait: TraitSignals, may_share: np.ndarray, size: float
) -> tuple[Floats, int]:
    """Sums over the ways in which eQTLs of this joint `size` can fall on signals, or on none."""
    sizes = np.r_[_SIZES, -_SIZES]
    ratios, weights = sizes * trait.sd / size, np.log(np.abs(sizes)) - sizes**2 / 2
    choices = []
    for eqtl, possible in zip(own, may_share, strict=True):
        odds = eqtl.log_odds if len(own) > 1 else np.inf  # a mediator has at least one
        present, absent = -np.logaddexp(0, -odds), -np.logaddexp(0, odds)
        on = {
            number: present
            + _in_ratio(eqtl, trait.signals[number], ratios)
            - trait.log_anywhere[number]
            for number in np.flatnonzero(possible).tolist()
        }
        choices.append(
            on | {-1: np.logaddexp(present + _in_ratio(eqtl, trait.further, ratios), absent)}
        )
    fits, counts = [], []
    for way in product(*choices):
        taken = [number for number in way if number >= 0]
        if len(set(taken)) == len(taken) and np.isin(taken, trait.focal).any():
            terms = (choice[number] for choice, number in zip(choices, way, strict=True))
            fits.append(log_sum(sum(terms, weights - log_sum(weights)), 1))
            counts.append(len(taken))
    best = int(np.max(fits, axis=1).argmax())
    return np.log(SUMMARY.further_signal) + log_sum(np.array(fits), 0), counts[best]


def _in_ratio(eqtl: Signal, signal: Signal, ratios: Floats) -> Floats:
    """Gives the log Bayes factors that a signal is this eQTL's doing, as (tissues, ratios)."""
    both = eqtl.log_places + signal.log_factors
    best, usual = (lowest(-own.round(9), VARIANTS_SUMMED) for own in (both, eqtl.log_places))
    places = eqtl.log_places[some := np.union1d(best, usual)]
    if signal.log_odds < 0:  # most variants then fit alike, and the eQTL's own stand for the rest
        own = np.isin(some, usual)
        places[own] += np.log1p(-np.exp(places[~own]).sum()) - log_sum(places[own])
    b, noise, shrinkage = signal.effects[some], signal.variances[some], eqtl.shrinkage[some]
    a, ratios = shrinkage * eqtl.effects[some], ratios[:, np.newaxis]
    of_eqtl = shrinkage * eqtl.variances[some] + np.multiply.outer(SUMMARY.tissues, a) ** 2
    variances = noise + ratios**2 * of_eqtl[:, np.newaxis]
    fits = np.log(noise / variances) + signal.squares[some] - (b - ratios * a) ** 2 / variances
    return log_sum(places + fits / 2, 2)


@dataclass(frozen=True)
class Weighed:
    """A weighed locus lacks only the prior of each kind of locus, which many loci teach.

    The kinds are: a mediator, for each spread between tissues; an eQTL's variant that acts
    directly; and variants that are no eQTL.
    """

    candidates: Candidates
    features: list[Coincidence]
    trait: TraitSignals
    p_locus: float

    @cached_property
    def _by_feature(self) -> Floats:
        """Gives each feature's Bayes factors for all but the last kind, as (kinds, features)."""
        owners, weights = self.candidates.owners, self.candidates.weights
        logs = [[*own.log_mediates, own.log_shares] for own in self.features]
        able, best = np.array([own.is_able for own in self.features]), np.zeros(len(weights))
        np.maximum.at(best, owners, able)
        # A second feature is a second chance to measure the right thing, so it costs nothing.
        priors = able * weights[owners] / np.maximum(np.bincount(owners)[owners] / 2, 1)
        factors = np.exp(np.reshape(logs, (-1, len(SUMMARY.tissues) + 1)).T.clip(max=600))
        return np.asarray(factors * priors / max(best @ weights, 1))

    @property
    def likelihoods(self) -> Floats:
        """Gives the likelihood of each kind of locus, up to a factor."""
        return np.append(self._by_feature.sum(axis=1), 1)

    def judgement(self, kinds: Floats) -> Judgement:
        owners, genes = self.candidates.owners, len(self.candidates.weights)
        joint = self._by_feature * kinds[:-1, np.newaxis] / (kinds @ self.likelihoods)
        by_feature = joint[:-1].sum(axis=0)
        mediates, direct = (np.bincount(owners, own, genes) for own in (by_feature, joint[-1]))
        sharing = np.bincount(owners, joint.sum(axis=0), genes)
        neither = kinds[-1] / (kinds @ self.likelihoods)
        highest = np.zeros(genes)
        np.maximum.at(highest, owners, by_feature)

        # Else position decides. A gene whose variant acts directly is by definition innocent.
        (regulatory, coding), rest = by_position(self.candidates, self.trait.places, PRIORS)
        measured = np.bincount(owners, minlength=genes) > 0
        weights = coding + regulatory * np.where(measured, SUMMARY.other_tissue, 1)
        total = weights.sum() + rest
        lent = direct / np.maximum(total - weights, 1e-300)
        p_causal = mediates + weights * (neither / total + np.maximum(lent.sum() - lent, 0))

        p_shared = sharing / np.maximum(sharing + neither, 1e-300)
        has_eqtl = np.array([own.has_eqtl for own in self.features])
        innocence = np.c_[
            1 - has_eqtl, has_eqtl * (1 - p_shared[owners]), has_eqtl * p_shared[owners]
        ]
        signals = np.zeros(genes, np.intp)
        np.maximum.at(signals, owners, [own.signals for own in self.features])
        return Judgement(
            self.p_locus * p_causal,
            self.p_locus * mediates.astype(float),
            self.p_locus * mediates[owners] * by_feature / np.maximum(highest[owners], 1e-300),
            (by_feature + 1e-300) / np.bincount(owners, by_feature + 1e-300)[owners],
            innocence,
            np.array([own.variant for own in self.features], np.intp),
            np.zeros(len(owners)),
            np.where(measured, self.p_locus * p_shared, np.nan),
            signals * (p_shared > 0.5),
        )


def learnt_kinds(loci: Sequence[Weighed]) -> Floats:
    """Learns by EM how common each kind of locus is. The prior counts as some loci."""
    kinds = start = np.array(SUMMARY.kinds)
    likelihoods = np.reshape([own.likelihoods for own in loci], (-1, len(start)))
    weights = np.array([own.p_locus for own in loci])
    for _ in range(_ROUNDS):
        kinds = kinds * (likelihoods.T @ (weights / (likelihoods @ kinds))) + SUMMARY.worth * start
        # These data cannot show that a shared variant acts through the gene, however many loci.
        kinds[-2] = max(kinds[-2], kinds[:-2].sum() / SUMMARY.one_variant_odds)
        kinds /= kinds.sum()
    return kinds
