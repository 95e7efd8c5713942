"""The ways in which a measured gene's expression can arise at a locus, one function each.

Each gives a likelihood for every gene and acting variant, as (candidates, acting), up to a factor
for each gene. docs/model.md has the equations, in these symbols.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.mediation.evidence import Evidence
from causeqtl.mediation.mixtures import Mixture, fisher, normal
from causeqtl.mediation.priors import Priors

_STEP = 0.05  # of the grids on which effects are counted and integrated
_POINTS_PER_ERROR = 10  # of a grid of densities; interpolation is then right to about 0.1%
_SIZES = np.arange(_STEP / 2, 15, _STEP)[:, np.newaxis]


@dataclass(frozen=True)
class Explanations:
    """These explanations weigh the evidence of one locus."""

    evidence: Evidence
    regulatory: Floats  # (candidates, variants): π, the probability that a gene's eQTL is there
    sharing: Floats  # (candidates, acting): s, that over the number of genes that hold the variant
    eqtls: Mixture  # ω, the study's own distribution of local effects
    priors: Priors

    def no_eqtl(self, spread: float = 0) -> Floats:
        """The gene has no eQTL here. It behaves like a gene elsewhere, which may be a target.

        Here and below, `spread` is the variance of any correlation that it has as a cause.
        """
        absent = 1 - self.regulatory.sum(axis=1, keepdims=True) * (1 - self.eqtls.weights[0])
        alone = Mixture(np.ones(1), np.zeros(1))
        return np.asarray(absent * self._at_variant * self._c(alone, spread) * self._f(spread))

    def linked_eqtl(self, spread: float = 0) -> Floats:
        """The gene has an eQTL at a variant of its own, and may be a target as well."""
        e, local = self.evidence, self.eqtls.without_zero()
        anywhere = self.regulatory * self._fits * local.density(e.sizes, 1 / e.samples, e.rank)
        as_target = self._c(local, spread) / (local.density(e.a, 1 / e.samples) + 1e-300)
        return np.asarray(anywhere.sum(axis=1, keepdims=True) * as_target * self._f(spread))

    def bystander(self, spread: float = 0) -> Floats:
        """The acting variant is the gene's eQTL too, but the gene passes nothing on."""
        q, linked = self.priors.coregulated, self._f((2 * self.priors.loose_correlation) ** 2)
        shares = self.priors.bystanders * self.sharing * self._at_variant * self._h.sum(axis=0)
        return np.asarray(
            shares * (self._f(spread) if spread else (1 - q) * self._g[0] + q * linked)
        )

    def mediator(self) -> Floats:
        """The acting variant changes the gene's expression, and that changes the trait."""
        loose = self._f(self.priors.loose_correlation**2)
        densities = np.array([(self._g[0] + loose) / 2, *self._g[1:] * self._e])
        return np.asarray(self._at_variant * (self._h * densities * self._d).sum(axis=0))

    def changed_product(self, innocent: Floats) -> Floats:
        """The variant changes the gene's protein or RNA, so its expression is as if `innocent`.

        Half of such genes correlate with the trait all the same.
        """
        spread = self.priors.loose_correlation**2
        loose = self.no_eqtl(spread) + self.linked_eqtl(spread) + self.bystander(spread)
        return np.asarray((innocent + loose * self._d[0]) / 2)

    @cached_property
    def _fits(self) -> Floats:
        fits = self.evidence.gene_fits
        return np.asarray(np.exp(fits - fits.max(axis=1, keepdims=True)))

    @cached_property
    def _at_variant(self) -> Floats:
        """Gives B: the gene's fit at the acting variant, with the trait's pattern of founders."""
        e = self.evidence
        ratio = e.a / np.maximum(e.b, 1e-6)
        of_trait = (
            ratio**2 * e.samples - 2 * ratio * np.tanh(e.z) * e.shared_samples
        ) / e.trait_samples
        variance = np.maximum(1 + of_trait, 1e-6) / e.samples
        pattern = normal(e.across, variance, e.rank - 1) if e.rank > 1 else 1
        return np.asarray(self._fits[:, e.acting] * pattern)

    def _f(self, spread: float) -> Floats:
        return self.evidence.background.density(self.evidence.z, spread)

    def _c(self, local: Mixture, spread: float) -> Floats:
        """Gives c: the density of a, if it is that of a like gene elsewhere plus a `local` one."""
        (cells, frequencies), noise = self._like_genes, 0.5 / self.evidence.samples
        # The genes elsewhere have noise of their own, so only half of it is added. The density is
        # worked out on a grid that is fine beside that noise, and interpolated in logarithms.
        parts = int(np.ceil(_STEP * _POINTS_PER_ERROR / np.sqrt(noise)))
        below, rest = np.divmod(self.evidence.a * (parts / _STEP), 1)
        points = np.union1d(below, below + 1)
        gaps = np.abs(points - parts * cells[:, np.newaxis]).astype(np.intp)
        kernel = local.density(np.arange(gaps.max() + 1) * (_STEP / parts), noise)[gaps]
        table, places = frequencies[spread] @ kernel + 1e-300, points.searchsorted(below)
        low, high = (np.take_along_axis(table, places + end, axis=1) for end in (0, 1))
        return np.asarray(low * np.exp(rest * (np.log(high) - np.log(low))))

    @cached_property
    def _like_genes(self) -> tuple[Floats, dict[float, Floats]]:
        """Gives effects in steps, and how often each is that of a gene elsewhere with a like z.

        The frequencies are (candidates, effects), for each spread. Each gene counts with both
        signs, and one imaginary gene has no effect.
        """
        e, others, frequencies = self.evidence, self.evidence.background, {}
        rounded = np.rint(others.a / _STEP)
        sizes = np.union1d(np.abs(rounded), [0])
        steps, levels = np.r_[-sizes[:0:-1], sizes], np.r_[others.levels, 0]
        cells = np.r_[others.cells, len(levels) - 1], steps.searchsorted(np.r_[rounded, 0])
        shape, z = (len(levels), len(steps)), fisher(e.with_trait)[:, np.newaxis]
        counts = np.bincount(np.ravel_multi_index(cells, shape), np.r_[np.ones(len(rounded)), 0.5])
        counts = np.pad(counts, (0, shape[0] * shape[1] - len(counts))).reshape(shape)
        own = np.flatnonzero(np.isin(e.rows, others.rows))  # no gene is its own peer
        level, step = (part[others.rows.searchsorted(e.rows[own])] for part in cells)
        for spread in (0, self.priors.loose_correlation**2):
            sums = np.zeros((len(z), len(steps)))
            for sign in (1, -1):
                # Student's t on five degrees of freedom, so that even the most extreme z has peers.
                base = 1 + (z - sign * levels) ** 2 / (2 / max(e.shared_samples, 1) + 3 * spread)
                weights = 1 / (base * base * base)
                part = weights @ counts
                part[own, step] = np.maximum(part[own, step] - weights[own, level], 0)
                sums += part[:, ::sign]
            frequencies[spread] = sums / sums.sum(axis=1, keepdims=True)
        return steps, frequencies

    @cached_property
    def _kappas(self) -> Floats:
        return self.priors.kappas.reshape(-1, 1, 1)

    @cached_property
    def _h(self) -> Floats:
        """Gives h: a mediator's joint density of κ and a, given b, as (κ, candidates, acting)."""
        e, k, found = self.evidence, self._kappas, self.eqtls.size_biased()

        def unscaled(a: Floats, ceilings: Floats) -> Floats:
            # The more of a gene its eQTL explains, the likelier that the rest is only noise.
            off = self.priors.switched_off * (a * a / (1 + a * a)) ** 2
            kappas = np.concatenate([off[np.newaxis], k[1:] / k.sum() * (1 - off)])
            # One gene seldom explains most of the trait's residual, and cannot explain more.
            share = np.maximum(k, k[1] / 2) * ceilings * e.b**2 / np.maximum(a * a, 1e-12)
            left = np.maximum(1 - share, 0)
            possible = np.maximum(left * left, self.priors.too_steep)
            return np.asarray(found.density(a, 1 / e.samples) * kappas * possible)

        levels, own = np.unique(e.ceilings.ravel(), return_inverse=True)
        totals = np.array([unscaled(_SIZES, level).sum(axis=(0, 1)) for level in levels])
        return np.asarray(unscaled(e.a, e.ceilings) / (2 * _STEP * totals[own]))

    @cached_property
    def _g(self) -> Floats:
        """Gives g: the density of z for each κ, if gene and trait share the variant.

        Its part that the dosages do not show links the two just as mediation would.
        """
        e, untyped = self.evidence, self.priors.untyped
        a, b = e.a / e.own_gene, np.maximum(e.b / e.own_trait, 1e-6)
        a = np.where(np.abs(a) < 1e-6, 1e-6, a)
        weights = untyped * e.tagging + (1 - untyped) * (np.arange(len(e.tagging)) == 0)
        kappas = self._kappas * e.ceilings
        widths = np.diff(kappas, axis=0, prepend=0)
        total = np.full((len(self._kappas), *a.shape), 1e-300)
        for number in np.flatnonzero(weights):
            hidden = a * a * e.unseen[number] / np.maximum(1 - e.unseen[number], 1e-6)
            fits = (hidden < 1) | (number == 0)  # it cannot be more than the gene's whole residual
            hidden = np.minimum(hidden, 1)
            expected = np.clip((hidden + kappas * (1 - hidden)) * b / a, -0.95, 0.95)
            spread = expected**2 * (1 / (a**2 * e.samples) + 1 / (b**2 * e.trait_samples))
            # Each κ stands for a range, whose ends z can tell apart at a strong locus.
            spread += (widths * np.minimum(np.abs(b / a), 1) / (1 - expected**2)) ** 2 / 12
            total += (
                weights[number] * fits * e.background.density(e.z - np.arctanh(expected), spread)
            )
        return np.asarray(total / weights.sum())

    @cached_property
    def _e(self) -> Floats:
        """Gives e: the support of the components, along which the trait must follow a mediator too.

        They are measured without error, so the slope is b/a, or half of it for half of the effect.
        """
        e, psi, sd = self.evidence, self.priors.confounding, self.priors.loose_correlation
        trait, genes = e.loadings[0], e.loadings[1:, np.newaxis]
        confounding = Mixture(np.array([1 - psi, psi]), np.array([0, sd]))

        def by_confounding(x: Floats) -> Floats:
            return np.asarray(confounding.density(x, 1 / max(e.shared_samples, 1)).prod(axis=-1))

        followed = (e.ceilings * e.b / np.where(np.abs(e.a) < 1e-6, 1e-6, e.a))[
            ..., np.newaxis
        ] * genes
        support = (by_confounding(trait - followed) + by_confounding(trait - followed / 2)) / 2
        support /= by_confounding(trait)
        # So often, an innocent gene's module would move the trait in the same way.
        m = trait @ trait
        return np.asarray(support / (1 - m + m * support))

    @cached_property
    def _d(self) -> Floats:
        """Gives d, as (κ, candidates, 1): the discount of a gene that only follows the leader.

        The leader is the local candidate nearest to the trait. If another gene is the cause, it
        must also account for the leader's correlation.
        """
        e, f = self.evidence, self.evidence.background.density
        own, mutual = np.clip([e.with_trait, e.with_leader], -0.999, 0.999)
        leader, apart = own[e.with_leader.argmax()], 1 - mutual**2
        predicted = mutual * own / np.maximum(self._kappas[1:, 0], mutual**2)
        if_cause = f(fisher(own)) * f(fisher((leader - predicted) / np.sqrt(apart * (1 - own**2))))
        if_follower = f(fisher(leader)) * f(
            fisher((own - mutual * leader) / np.sqrt(apart * (1 - leader**2)))
        )
        d = np.where(mutual < 0.999, np.minimum(if_cause / (if_follower + 1e-300), 1), 1)
        return np.vstack([np.average(d, 0, self.priors.kappas[1:]), d])[..., np.newaxis]
