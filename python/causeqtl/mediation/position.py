"""The term of position: a gene weighs by the trait's likelihood where its variants would lie."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.mediation.logarithms import log_mixed, log_of, log_sum
from causeqtl.mediation.priors import PRIORS

# The two routes by which a variant can act through a gene, as they are numbered in arrays.
EXPRESSION = 0
PRODUCT = 1


class Scales(NamedTuple):
    """A gene's near and far regulatory variants are e times rarer at each such distance from it."""

    near: float
    far: float


@dataclass(frozen=True)
class Candidates:
    """The candidates are the genes that may be behind a locus, measured or not."""

    feature_genes: Indices  # for each measured feature, such as a probe or a protein, its candidate
    log_places: Floats  # (routes, candidates, variants): log π and log π′
    weights: Floats  # their plausibilities, times any weights of the user's
    plausibilities: Floats  # by their biotypes, and by how the founders split around them
    unlisted: float  # the weight of the further genes that are taken to lie among these variants

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def feature_counts(self) -> Indices:
        return np.bincount(self.feature_genes, minlength=len(self))

    @cached_property
    def places(self) -> Floats:
        """Gives π and π′ as plain numbers, for sums over genes in which the smallest are lost."""
        return np.exp(self.log_places)

    @property
    def unlisted_per_variant(self) -> float:
        """Gives A: the prior that a variant acts through a gene which is no candidate."""
        return float((PRIORS.unannotated + self.unlisted) / self.log_places.shape[2])

    @cached_property
    def acting_prior(self) -> Floats:
        """Gives the prior weight of each variant as the acting one, through any gene."""
        by_gene = np.tensordot(route_priors(), self.places, 1)
        return np.asarray(self.weights @ by_gene + self.unlisted_per_variant)


@dataclass(frozen=True)
class Position:
    """The weights that position alone gives, in logarithms."""

    log_fits: Floats  # (routes, candidates), without the genes' weights
    log_routes: Floats  # the same with them: log W and log W′
    log_unlisted: float  # log R, for the genes that are no candidates

    @cached_property
    def log_genes(self) -> Floats:
        return np.asarray(np.logaddexp(self.log_routes[EXPRESSION], self.log_routes[PRODUCT]))

    @property
    def log_total(self) -> float:
        return float(np.logaddexp(log_sum(self.log_genes), self.log_unlisted))


def route_priors() -> Floats:
    return np.array([PRIORS.through_expression, 1 - PRIORS.through_expression])


def log_places(distances: Floats, scales: Scales) -> Floats:
    """Says where the variants of each route lie, from the distances of (genes, variants).

    The result is (routes, genes, variants). Each row's probabilities add up to 1.
    """
    near = _log_falling(distances / scales.near)
    regulatory = log_mixed(_log_falling(distances / scales.far), near, PRIORS.far)
    inside = _log_falling(distances * PRIORS.steepness_within / scales.near)
    return np.array([regulatory, log_mixed(inside, regulatory, PRIORS.within)])


def _log_falling(distances: Floats) -> Floats:
    return np.asarray(-distances - log_sum(-distances, axis=1)[:, np.newaxis])


def by_position(candidates: Candidates, log_likelihoods: Floats) -> Position:
    """Weighs each candidate and route by how well its variants would fit the trait."""
    log_fits = log_sum(candidates.log_places + log_likelihoods, axis=2)
    log_fits += np.log(route_priors())[:, np.newaxis]
    log_routes = log_fits + log_of(candidates.weights)

    # Of the genes that the annotation lacks, some lie anywhere, and some as well as those it has.
    log_unlisted = np.log(candidates.unlisted_per_variant) + log_sum(log_likelihoods)
    if candidates.weights.any():
        log_genes = log_sum(log_routes, axis=0)
        log_typical = log_sum(2 * log_genes) - log_sum(log_genes)
        log_unlisted = np.logaddexp(log_unlisted, np.log(PRIORS.unannotated) + log_typical)
    return Position(log_fits, log_routes, float(log_unlisted))
