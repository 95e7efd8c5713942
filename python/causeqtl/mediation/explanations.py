"""The ways in which a measured gene's expression can arise at a locus, one method each.

Each gives a log likelihood for every gene and acting variant, as (candidates, acting), up to a
constant for each gene. docs/model.md has the equations, in these symbols.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.mediation.background import EffectGrid, Peers
from causeqtl.mediation.evidence import Evidence
from causeqtl.mediation.logarithms import log_mixed, log_of, log_sum
from causeqtl.mediation.mixtures import Mixture, log_normal
from causeqtl.mediation.priors import PRIORS
from causeqtl.mediation.slope import log_component_support, log_slope_densities
from causeqtl.mediation.strength import log_strength_densities


@dataclass(frozen=True)
class Explanations:
    """The explanations of one reading's features at one locus."""

    evidence: Evidence
    log_regulatory: Floats  # (candidates, variants): π, the probability that an eQTL is there
    log_sharing: Floats  # (candidates, acting): s, that over the number of genes that could act
    eqtls: Mixture  # ω, the study's distribution of local effects

    def innocent(self) -> Floats:
        """Gives the ways in which a gene that is not the cause can arise, along a first axis.

        It has no eQTL, or one at another variant, or it is a bystander.
        """
        no_eqtl, linked_eqtl = self._without_the_variant(spread=0) + self._log_f(spread=0)
        return np.array([no_eqtl, linked_eqtl, self._bystander + self._log_g[0]])

    def mediator(self) -> Floats:
        """The acting variant changes the gene's expression, and that changes the trait."""
        if_switched_off = log_mixed(self._log_g[0], self._log_f_loose, 0.5)
        with_a_slope = self._log_g[1:] + log_component_support(self.evidence)
        by_kappa = np.array([if_switched_off, *with_a_slope])
        return np.asarray(self._at_variant + log_sum(self._log_h + by_kappa, axis=0))

    def changed_product(self, log_innocent: Floats) -> Floats:
        """The variant changes the gene's protein or RNA, so its expression is as if innocent.

        Half of such genes correlate with the trait all the same.
        """
        no_eqtl, linked_eqtl = self._without_the_variant(spread=PRIORS.loose_correlation**2)
        any_eqtl = log_sum(np.array([no_eqtl, linked_eqtl, self._bystander]), axis=0)
        return log_mixed(log_innocent, any_eqtl + self._log_f_loose, 0.5)

    def _without_the_variant(self, spread: float) -> Floats:
        """Gives the likelihoods of the effect if the gene has no eQTL here, and a linked one.

        Either way it may be a target of the locus, as its peers are. `spread` is the variance of
        any correlation with the trait that it has as a cause.
        """
        # Two z's differ by twice the noise, and Student's kernel has three times a normal's scale.
        peer_variance = 2 / max(self.evidence.shared_samples, 1) + 3 * spread
        log_c, log_c_plus = self._effect_grid.log_densities(self._peers.frequencies(peer_variance))
        return np.array([self._no_eqtl + log_c, self._linked_eqtl + log_c_plus])

    @cached_property
    def _no_eqtl(self) -> Floats:
        """Gives B, times the probability that the gene has no eQTL among these variants."""
        among_variants = np.exp(self.log_regulatory).sum(axis=1, keepdims=True)
        has_eqtl = among_variants * (1 - self.eqtls.weights[0])
        return np.asarray(np.log1p(-has_eqtl) + self._at_variant)

    @cached_property
    def _linked_eqtl(self) -> Floats:
        """Gives the likelihood of an eQTL at any variant, over the density of a local effect a."""
        evidence = self.evidence
        local = self.eqtls.without_zero()
        noise = 1 / evidence.gene_samples
        log_sizes = np.log(local.density(evidence.sizes, noise, evidence.rank))
        anywhere = log_sum(self.log_regulatory + evidence.gene_fits + log_sizes, axis=1)
        return np.asarray(anywhere[:, np.newaxis] - np.log(local.density(evidence.a, noise)))

    @cached_property
    def _bystander(self) -> Floats:
        """Gives the likelihood of the effect if the acting variant is the gene's eQTL too."""
        log_prior = log_of(PRIORS.bystanders) + self.log_sharing
        return np.asarray(log_prior + self._at_variant + log_sum(self._log_h, axis=0))

    @cached_property
    def _at_variant(self) -> Floats:
        """Gives B: the gene's fit at the acting variant, with the trait's pattern of founders."""
        evidence = self.evidence
        fits = evidence.gene_fits[:, evidence.acting]
        if evidence.rank == 1:
            return fits
        # The trait's pattern is an estimate too, whose error is correlated with the gene's.
        ratio = evidence.a / np.maximum(evidence.b, 1e-6)
        of_pattern = ratio**2 * evidence.gene_samples
        in_common = 2 * ratio * np.tanh(evidence.z) * evidence.shared_samples
        inflation = np.maximum(1 + (of_pattern - in_common) / evidence.trait_samples, 1e-6)
        variance = inflation / evidence.gene_samples
        return np.asarray(fits + log_normal(evidence.across, variance, evidence.rank - 1))

    def _log_f(self, spread: float) -> Floats:
        return np.log(self.evidence.background.density(self.evidence.z, spread))

    @cached_property
    def _log_f_loose(self) -> Floats:
        return self._log_f(spread=PRIORS.loose_correlation**2)

    @cached_property
    def _log_g(self) -> Floats:
        return log_slope_densities(self.evidence)

    @cached_property
    def _log_h(self) -> Floats:
        return log_strength_densities(self.evidence, self.eqtls)

    @cached_property
    def _peers(self) -> Peers:
        return Peers(self.evidence.background, self.evidence.rows, self.evidence.best_z)

    @cached_property
    def _effect_grid(self) -> EffectGrid:
        # The peers' effects have noise of their own, so only half of a candidate's is added.
        noise = 0.5 / self.evidence.gene_samples
        return EffectGrid(self.evidence.a, self._peers.steps, noise, self.eqtls.without_zero())
