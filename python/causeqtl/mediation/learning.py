"""What all loci of a GWAS teach: how common each kind of locus is, and which layers matter."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.mediation.kinds import NO_EQTL, Coincidences, LocusPriors, kind_shares
from causeqtl.mediation.priors import SUMMARY

_EM_ROUNDS = 200
# Each layer starts as if it had explained so many loci, and as many were expected of it. That is
# Laplace's rule.
_LAYER_WORTH = 1


class _Credit(NamedTuple):
    """The loci are shared out so, among their kinds and among their features."""

    kinds: Floats  # how many loci each has
    explained: Floats  # by feature: the share of its locus that it explains
    expected: Floats  # by feature: its share of what its gene explains, for each unit of weight


class _Features(NamedTuple):
    """The features of all loci, one after the other. Each locus's likelihoods have one scale."""

    likelihoods: Floats  # (all kinds but the last, features), were each its gene's only feature
    without_eqtl: Floats  # by locus: the likelihood of the last kind
    loci: Indices
    genes: Indices  # numbered through all loci
    layers: Indices

    @classmethod
    def of(cls, loci: Sequence[Coincidences]) -> "_Features":
        likelihoods = []
        without_eqtl = []
        genes = []
        first_gene = 0
        for locus in loci:
            highest = locus.log_likelihoods.max(initial=0)
            likelihoods.append(np.exp(locus.log_likelihoods - highest))
            without_eqtl.append(np.exp(-highest))
            genes.append(first_gene + locus.candidates.feature_genes)
            first_gene += len(locus.candidates)
        return cls(
            likelihoods=np.hstack(likelihoods),
            without_eqtl=np.array(without_eqtl),
            loci=np.repeat(np.arange(len(loci)), [len(locus.features) for locus in loci]),
            genes=np.concatenate(genes),
            layers=np.concatenate([locus.layers for locus in loci]),
        )

    def credit(self, priors: LocusPriors, probabilities: Floats) -> _Credit:
        """Takes the E step. Each locus counts by its probability."""
        weights = priors.layers[self.layers]
        weights_of_gene = np.bincount(self.genes, weights)[self.genes]
        joint = self.likelihoods * priors.kinds[:NO_EQTL, np.newaxis] * (weights / weights_of_gene)
        without_eqtl = self.without_eqtl * priors.kinds[NO_EQTL]
        totals = without_eqtl + np.bincount(self.loci, joint.sum(axis=0), len(probabilities))
        scales = probabilities / totals
        joint *= scales[self.loci]
        explained = joint.sum(axis=0)
        return _Credit(
            kinds=np.append(joint.sum(axis=1), without_eqtl @ scales),
            explained=explained,
            expected=np.bincount(self.genes, explained)[self.genes] / weights_of_gene,
        )


def learnt_priors(
    loci: Sequence[Coincidences], probabilities: Sequence[float], layer_count: int
) -> tuple[Floats, list[LocusPriors]]:
    """Learns by EM the shares of the kinds of locus, and gives them with each locus's priors.

    A gene's features compete as in Luce's model of choice, whose weights take Hunter's (2004) step.
    A locus gets the weights that the other loci teach, so that its own evidence counts once.
    """
    priors = LocusPriors.at_first(layer_count)
    if not loci:
        return priors.kinds, []
    features = _Features.of(loci)
    starting_counts = SUMMARY.worth * np.array(SUMMARY.kinds)
    for _ in range(_EM_ROUNDS):
        credit = features.credit(priors, np.array(probabilities))
        explained = _LAYER_WORTH + np.bincount(features.layers, credit.explained, layer_count)
        expected = _LAYER_WORTH + np.bincount(features.layers, credit.expected, layer_count)
        priors = LocusPriors(kind_shares(credit.kinds + starting_counts), explained / expected)

    own_explained = np.zeros((len(loci), layer_count))
    own_expected = np.zeros((len(loci), layer_count))
    np.add.at(own_explained, (features.loci, features.layers), credit.explained)
    np.add.at(own_expected, (features.loci, features.layers), credit.expected)
    weights_by_locus = (explained - own_explained) / (expected - own_expected)
    return priors.kinds, [LocusPriors(priors.kinds, weights) for weights in weights_by_locus]
