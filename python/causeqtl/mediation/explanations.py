"""The ways in which a measured gene's expression can arise at a locus, one function each.

Each gives a likelihood for every gene and acting variant, as (candidates, acting), up to a factor
for each gene. docs/model.md has the equations, in these symbols.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from causeqtl.base.arrays import Floats, Indices, distinct
from causeqtl.mediation.evidence import Evidence
from causeqtl.mediation.mixtures import Mixture, fisher, normal
from causeqtl.mediation.priors import Priors

_STEP = 0.05  # of the grids on which effects are counted and integrated
_POINTS_PER_ERROR = 10  # of a grid of densities; interpolation is then right to about 0.1%
_SIZES = np.arange(_STEP / 2, 15, _STEP)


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
        return np.asarray(absent * self._at_variant * self._c[spread][0] * self._f(spread))

    def linked_eqtl(self, spread: float = 0) -> Floats:
        """The gene has an eQTL at a variant of its own, and may be a target as well."""
        return np.asarray(self._own_eqtl * self._c[spread][1] * self._f(spread))

    def bystander(self, spread: float = 0) -> Floats:
        """The acting variant is the gene's eQTL too, but the gene passes nothing on."""
        q, linked = self.priors.coregulated, self._f((2 * self.priors.loose_correlation) ** 2)
        density = self._f(spread) if spread else (1 - q) * self._g[0] + q * linked
        shares = self.priors.bystanders * self.sharing * self._at_variant * self._h.sum(axis=0)
        return np.asarray(shares * density)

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

    @cached_property
    def _own_eqtl(self) -> Floats:
        """Gives the likelihood of an eQTL at any variant, over the density of a local effect a."""
        e, local = self.evidence, self.eqtls.without_zero()
        anywhere = self.regulatory * self._fits * local.density(e.sizes, 1 / e.samples, e.rank)
        return np.asarray(
            anywhere.sum(axis=1, keepdims=True) / (local.density(e.a, 1 / e.samples) + 1e-300)
        )

    @cached_property
    def _f(self) -> Callable[[float], Floats]:
        """Gives f(z) as a function of the further variance."""
        return cache(partial(self.evidence.background.density, self.evidence.z))

    @cached_property
    def _c(self) -> dict[float, Floats]:
        """Gives for each spread c and c₊: the density of a, if it is that of a like gene elsewhere.

        For c₊ a local effect is added. Each is (candidates, acting).
        """
        (cells, frequencies), noise = self._like_genes, 0.5 / self.evidence.samples
        # The genes elsewhere have noise of their own, so only half of it is added. The density is
        # worked out on a grid that is fine beside that noise, and interpolated in logarithms.
        parts = int(np.ceil(_STEP * _POINTS_PER_ERROR / np.sqrt(noise)))
        scaled = self.evidence.a * (parts / _STEP)
        below = np.floor(scaled).astype(np.intp)
        points, places = distinct(np.array([below, below + 1]))
        gaps = np.abs(points - parts * cells[:, np.newaxis])
        sizes = np.arange(gaps.max() + 1) * (_STEP / parts)
        kernels = np.array([normal(sizes, noise), self.eqtls.without_zero().density(sizes, noise)])
        kernels = kernels.take(gaps, axis=1)
        places += len(points) * np.arange(len(below))[:, np.newaxis]

        def interpolated(own: Floats) -> Floats:
            ends = np.log((own @ kernels).reshape(2, -1).take(places, axis=1) + 1e-300)
            return np.asarray(np.exp(ends[:, 0] + (scaled - below) * (ends[:, 1] - ends[:, 0])))

        return {spread: interpolated(own) for spread, own in frequencies.items()}

    @cached_property
    def _like_genes(self) -> tuple[Indices, dict[float, Floats]]:
        """Gives effects in steps, and how often each is that of a gene elsewhere with a like z.

        The frequencies are (candidates, effects), for each spread. Each gene counts with both
        signs, and one imaginary gene has no effect.
        """
        e, others, frequencies = self.evidence, self.evidence.background, {}
        rounded = np.append(np.rint(others.a / _STEP), 0).astype(np.intp)
        steps, (columns, _) = distinct(np.array([rounded, -rounded]))
        levels = np.append(others.levels, 0)
        rows, shape = np.append(others.cells, len(levels) - 1), (len(levels), len(steps))
        counts = np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]) * 1.0
        counts = counts.reshape(shape)
        counts[-1] /= 2
        peers = others.rows.searchsorted(e.rows)
        own = np.flatnonzero(np.append(others.rows, -1)[peers] == e.rows)
        level, step = rows[peers[own]], columns[peers[own]]
        gaps = (
            fisher(e.with_trait)[:, np.newaxis] - np.array([levels, -levels])[:, np.newaxis]
        ) ** 2
        for spread in (0, self.priors.loose_correlation**2):
            # Student's t on five degrees of freedom, so that even the most extreme z has peers.
            base = 1 + gaps / (2 / max(e.shared_samples, 1) + 3 * spread)
            weights = 1 / (base * base * base)
            signed = weights @ counts
            # No gene is its own peer.
            signed[:, own, step] = np.maximum(signed[:, own, step] - weights[:, own, level], 0)
            sums = signed[0] + signed[1, :, ::-1]
            frequencies[spread] = sums / sums.sum(axis=1, keepdims=True)
        return steps, frequencies

    @cached_property
    def _kappas(self) -> Floats:
        return self.priors.kappas.reshape(-1, 1, 1)

    @cached_property
    def _h(self) -> Floats:
        """Gives h: a mediator's joint density of κ and a, given b, as (κ, candidates, acting)."""
        e, k, least = self.evidence, self._kappas, self.priors.too_steep
        found = self.eqtls.size_biased()

        def joint(a: Floats) -> Floats:
            # The more of a gene its eQTL explains, the likelier that the rest is only noise.
            off = self.priors.switched_off * (a * a / (1 + a * a)) ** 2
            kappas = np.concatenate([off[np.newaxis], k[1:] / k.sum() * (1 - off)])
            return np.asarray(found.density(a, 1 / e.samples) * kappas)

        # One gene seldom explains most of the trait's residual, and cannot explain more.
        ceilings, own = np.unique(e.ceilings.ravel(), return_inverse=True)
        limits = np.maximum(k, k[1] / 2) * ceilings[:, np.newaxis] * e.b**2
        left = np.maximum(1 - limits[:, own] / np.maximum(e.a * e.a, 1e-12), 0)
        # Its total over a is a quadratic in the limit, from the size at which `least` is exceeded.
        moments = joint(_SIZES[np.newaxis]) / _SIZES ** np.array([[0], [2], [4]])
        tails = np.concatenate(
            [moments[..., ::-1].cumsum(axis=2)[..., ::-1], 0 * moments[..., :1]], 2
        )
        firsts = (_SIZES**2).searchsorted(limits / (1 - np.sqrt(least)))
        ones, second, fourth = (
            tails[np.arange(len(k)).reshape(k.shape), m, firsts] for m in range(3)
        )
        totals = least * (tails[:, :1, :1] - ones) + ones - 2 * limits * second + limits**2 * fourth
        return np.asarray(
            joint(e.a) * np.maximum(left * left, least) / (2 * _STEP * totals.sum(axis=0)[own])
        )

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
        trait, genes = np.split(e.loadings.T[..., np.newaxis], [1], axis=1)
        confounding = Mixture(np.array([1 - psi, psi]), np.array([0, sd]))

        def by_confounding(x: Floats) -> Floats:
            return np.asarray(confounding.density(x, 1 / max(e.shared_samples, 1)).prod(axis=0))

        slopes = e.ceilings * e.b / np.where(np.abs(e.a) < 1e-6, 1e-6, e.a)
        followed = genes * slopes
        support = (by_confounding(trait - followed) + by_confounding(trait - followed / 2)) / 2
        support /= by_confounding(trait)
        # So often, an innocent gene's module would move the trait in the same way.
        m = (trait * trait).sum()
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
