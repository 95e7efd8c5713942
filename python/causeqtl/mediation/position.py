"""The term of position: a gene weighs by the trait's likelihood where its variants would lie."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Floats, Indices
from causeqtl.mediation.logarithms import log_sum
from causeqtl.mediation.priors import core_priors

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


def log_places(distances: Floats, scales: Scales) -> Floats:
    """Says where the variants of each route lie, from the distances of (genes, variants).

    The result is (routes, genes, variants). Each row's probabilities add up to 1, and a variant
    whose distance is NaN has none.
    """
    places = _core.log_places(distances, scales.near, scales.far, core_priors())
    return places.reshape(2, *distances.shape)


def by_position(candidates: Candidates, log_likelihoods: Floats) -> Position:
    """Weighs each candidate and route by how well its variants would fit the trait."""
    return Position(*_core.by_position(candidates, log_likelihoods, core_priors()))
