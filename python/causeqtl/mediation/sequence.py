"""The term of sequence: a gene's product goes by the listed variants that change its protein."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.mediation.logarithms import log_mixed, log_of, log_sum
from causeqtl.mediation.priors import PRIORS


@dataclass(frozen=True)
class ProteinChanges:
    """A protein change is what one listed variant does to one candidate."""

    genes: Indices  # among the candidates
    severities: Floats  # 1, or more if it breaks the protein
    # (changes, 2): the locus's variants to each side of it, which are the same if it was typed.
    flanks: Indices
    # (changes, 2): how much of its likelihood each flank gives. With founders, times r/F.
    shares: Floats
    plausibilities: Floats  # of the candidates

    @cached_property
    def weights(self) -> Floats:
        """Gives each change's prior, such that the average candidate's add up to 1 at most."""
        total = float(self.severities @ self.plausibilities[self.genes])
        usual = total / max(float(self.plausibilities.sum()), 1)
        return np.asarray(self.severities / max(usual, PRIORS.fewest_changes))

    def log_product_places(self, log_by_position: Floats) -> Floats:
        """Mixes the changes into log π′, which is (candidates, variants)."""
        places = np.zeros_like(log_by_position)
        cells = (self.genes[:, np.newaxis], self.flanks)
        np.add.at(places, cells, self.weights[:, np.newaxis] * self.shares)
        return log_mixed(log_of(places), log_by_position, PRIORS.listed)

    def shares_of_product(self, log_product_places: Floats, log_likelihoods: Floats) -> Floats:
        """Gives each change's probability, if its gene acts through its product."""
        log_fits = log_sum(log_of(self.shares) + log_likelihoods[self.flanks], axis=1)
        log_of_genes = log_sum(log_product_places + log_likelihoods, axis=1)
        log_priors = np.log(PRIORS.listed * self.weights)
        return np.asarray(np.exp(log_priors + log_fits - log_of_genes[self.genes]))


def local_supports(supports: Floats, firsts: Indices, ends: Indices) -> Floats:
    """Gives F for genes that have these ranges of the listed variants in and around them.

    Neighbouring variants split the founders alike. So whichever variant of a gene acts, listed or
    not, it is the likelier to fit if those that are listed there do.
    """
    totals = np.r_[0, supports.cumsum()]
    # One more variant, which fits as an unknown one does, steadies the mean of a few.
    means = (np.maximum(totals[ends] - totals[firsts], 0) + 1) / (ends - firsts + 1)
    return np.asarray(PRIORS.listed * means + 1 - PRIORS.listed)


def log_split_supports(
    of_splits: Floats, of_founders: Floats, frequencies: Floats, samples: int, rank: int
) -> Floats:
    """Gives log r: how much better each split of the founders fits than an unknown variant would.

    `of_splits` is (places, splits) and `of_founders` is (places,): the shares of the trait that
    they explain. An unknown variant splits the founders as the listed ones do, by these
    `frequencies`, or else gives each an effect of its own.
    """
    strongest = of_founders.max()
    chi_square = max(samples * strongest / max(1 - strongest, 1e-4), rank)
    log_splits = _log_factors(of_splits, samples, 1, chi_square)
    log_any_split = log_sum(log_splits + np.log(frequencies), axis=1)
    log_free = _log_factors(of_founders, samples, rank, chi_square)
    log_unknown = log_mixed(log_free, log_any_split, PRIORS.several_alleles)
    return np.asarray(log_splits - log_unknown[:, np.newaxis])


def _log_factors(explained: Floats, samples: int, rank: int, chi_square: float) -> Floats:
    """Gives Zellner's log Bayes factor, with a prior that expects this χ² of all columns."""
    g = chi_square / rank
    return np.asarray(-rank / 2 * np.log1p(g) - samples / 2 * np.log1p(-explained * g / (1 + g)))
