"""The evidence of expression at a GWAS's loci, where no sample has both it and the trait.

A locus is of one of three kinds: it has a mediator; or the variant of an eQTL acts directly; or its
variants are no eQTL. How common each kind is, is learnt from all loci.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.mediation.coincidence import Coincidence
from causeqtl.mediation.expression import ExpressionEvidence
from causeqtl.mediation.logarithms import log_of, log_sum, log_sums_by_group, probability_of
from causeqtl.mediation.position import Candidates, Position
from causeqtl.mediation.priors import FAINTEST_EQTL, SUMMARY

# The kinds as they are numbered. There is a kind of mediator for each spread between tissues.
MEDIATED = slice(None, -2)
DIRECT = -2
NO_EQTL = -1


class LocusPriors(NamedTuple):
    """These priors of a locus can be learnt from the other loci."""

    kinds: Floats  # the share of each kind
    layers: Floats  # the weight of each layer's features, against a gene's other features

    @classmethod
    def at_first(cls, layer_count: int) -> "LocusPriors":
        """Gives them before anything is learnt. A measured trait has too few loci for that."""
        return cls(kind_shares(np.array(SUMMARY.kinds)), np.ones(layer_count))


@dataclass(frozen=True)
class Coincidences:
    """The coincidences at a locus lack only the priors that all loci teach."""

    candidates: Candidates
    features: list[Coincidence]
    layers: Indices  # of each feature

    @cached_property
    def _log_by_feature(self) -> Floats:
        """Gives each feature's Bayes factor for all kinds but the last, times its prior.

        The result is (kinds, features), and lacks the user's weights.
        """
        log_factors = [[*feature.log_mediates, feature.log_direct] for feature in self.features]
        log_able = np.array([feature.log_able for feature in self.features])
        most_able = np.zeros(len(self.candidates))
        np.maximum.at(most_able, self.candidates.feature_genes, np.exp(log_able))
        able_genes = max(float(most_able @ self.candidates.weights), 1)
        log_priors = log_able - np.log(able_genes)
        # An eQTL that the data hardly show would be put at the locus by its gene's position alone.
        is_faint = np.array([feature.lod < FAINTEST_EQTL for feature in self.features], bool)
        log_priors[is_faint] = -np.inf
        return np.asarray(np.reshape(log_factors, (-1, len(SUMMARY.kinds) - 1)).T + log_priors)

    @cached_property
    def _log_feature_weights(self) -> Floats:
        """Divides the user's weight for each gene among its features."""
        genes = self.candidates.feature_genes
        return log_of(self.candidates.weights[genes] / self.candidates.feature_counts[genes])

    @cached_property
    def log_likelihoods(self) -> Floats:
        """Gives (kinds, features) over the last kind's, were each its gene's only feature."""
        gene_weights = self.candidates.weights[self.candidates.feature_genes]
        return self._log_by_feature + log_of(gene_weights)

    def _log_emphases(self, layer_weights: Floats) -> Floats:
        """Gives each feature's weight, over the mean of its gene's features."""
        genes = self.candidates.feature_genes
        weights = layer_weights[self.layers]
        means = np.bincount(genes, weights)[genes] / self.candidates.feature_counts[genes]
        return np.asarray(np.log(weights / means))

    def evidence(self, position: Position, priors: LocusPriors) -> ExpressionEvidence:
        """Gives each feature's Bayes factors, under these priors."""
        genes = self.candidates.feature_genes
        kinds = priors.kinds
        log_joint = self._log_by_feature + np.log(kinds[:NO_EQTL, np.newaxis])
        log_joint += self._log_emphases(priors.layers)
        log_mediated = log_sum(log_joint[:-1], axis=0)
        log_direct = log_sums_by_group(
            log_joint[-1] + self._log_feature_weights, genes, len(self.candidates)
        )

        # The other two kinds go to the genes by position. But a gene whose own eQTL acts directly
        # is innocent, so that case goes only to the others.
        shares = np.exp(position.log_genes - position.log_total)
        log_to_others = log_direct - np.log1p(-shares)
        log_no_eqtl = np.log(kinds[NO_EQTL])
        is_other = genes[:, np.newaxis] != np.arange(len(self.candidates))
        from_others = log_sum(np.where(is_other, log_to_others, -np.inf), axis=1)
        log_by_position = np.logaddexp(log_no_eqtl, from_others)
        log_if_unmeasured = np.logaddexp(log_no_eqtl, log_sum(log_to_others))

        # The factors multiply each route's weight by position. A mediator's coincidence has allowed
        # for that already. The other route also takes the regulatory variants of other tissues.
        log_fits = position.log_fits[:, genes]
        log_weights = [log_mediated + position.log_total, log_by_position + log_sum(log_fits, 0)]
        log_factors = np.array(log_weights) - log_fits

        has_eqtl = np.array([feature.has_eqtl for feature in self.features])
        acts_directly = probability_of(log_direct[genes] - log_no_eqtl)
        nothing = np.zeros(len(genes))
        return ExpressionEvidence(
            log_factors=log_factors - log_if_unmeasured,
            innocence=np.c_[1 - has_eqtl, has_eqtl * (1 - acts_directly), has_eqtl * acts_directly],
            variants=np.array([feature.variant for feature in self.features], np.intp),
            signals=np.array([feature.signals for feature in self.features], np.intp),
            z_scores=nothing,
            slopes=nothing,
            shared_samples=nothing,
        )


def kind_shares(counts: Floats) -> Floats:
    """Turns the number of loci of each kind into their shares."""
    limited = counts.copy()
    # These data cannot show that a shared variant acts through the gene, however many loci.
    limited[DIRECT] = max(counts[DIRECT], counts[MEDIATED].sum() / SUMMARY.one_variant_odds)
    return np.asarray(limited / limited.sum())
