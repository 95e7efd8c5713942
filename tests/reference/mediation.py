"""The equations of docs/model.md as plain loops, from the evidence at a locus to probabilities."""

from math import atanh, exp, pi, sqrt, tanh

import numpy as np

STEP = 0.05


def normal(x, variance, dimensions=1):
    return exp(-x * x / (2 * variance)) / (2 * pi * variance) ** (dimensions / 2)


def mixed(x, weights, sds, noise, dimensions=1):
    parts = zip(weights, sds, strict=True)
    return sum(w * normal(x, sd**2 / dimensions + noise, dimensions) for w, sd in parts)


def fisher(r):
    return atanh(min(max(r, -0.995), 0.995))


class Reference:
    """`j` numbers the measured candidates, and `v` the acting variants."""

    def __init__(self, evidence, candidates, eqtls, priors):
        self.ev, self.candidates, self.omega, self.p = evidence, candidates, eqtls, priors
        self.measured = list(candidates.owners)
        self.n_trait, self.n_both = evidence.trait_samples, evidence.shared_samples
        self.n, self.variants = evidence.samples, len(evidence.trait_fits)
        steps = priors.reliability_steps
        self.kappas = [step / steps for step in range(steps + 1)]
        sizes = [(i + 0.5) * STEP for i in range(300)]
        self.totals = {
            (b, r): 2 * STEP * sum(self.u(k, a, b, r) for k in self.kappas for a in sizes)
            for b in evidence.b
            for r in set(evidence.ceilings[:, 0])
        }

    def f(self, z, spread=0):
        background = self.ev.background
        mixture = background.correlations
        return mixed(z, mixture.weights, mixture.sds, background.noise + spread)

    def c(self, j, v, weights, sds, spread):
        background, total, weight = self.ev.background, 0, 0
        peers = [(0, 0)]
        for row, a, z in zip(background.rows, background.a, background.z, strict=True):
            peers += [(a, z), (-a, -z)] if row != self.ev.rows[j] else []
        for a, z in peers:
            like = (
                1 + (fisher(self.ev.with_trait[j]) - z) ** 2 / (2 / self.n_both + 3 * spread)
            ) ** -3
            left = self.ev.a[j, v] - round(a / STEP) * STEP
            total, weight = total + like * mixed(left, weights, sds, 0.5 / self.n), weight + like
        return total / weight

    def fit(self, j, variant):
        return exp(self.ev.gene_fits[j, variant] - max(self.ev.gene_fits[j]))

    def at_variant(self, j, v):
        ev, ratio = self.ev, self.ev.a[j, v] / self.ev.b[v]
        variance = 1 / self.n + ratio**2 / self.n_trait
        variance -= 2 * ratio * tanh(ev.z[j, v]) * self.n_both / (self.n * self.n_trait)
        pattern = normal(ev.across[j, v], variance, ev.rank - 1) if ev.rank > 1 else 1
        return self.fit(j, ev.acting[v]) * pattern

    def u(self, kappa, a, b, ceiling):
        sizes = self.omega.weights * self.omega.sds
        off = self.p.switched_off * (a * a / (1 + a * a)) ** 2
        prior = (1 - off) * kappa / sum(self.kappas) if kappa else off
        left = max(1 - max(kappa, self.kappas[1] / 2) * ceiling * b * b / (a * a), 0)
        density = mixed(a, sizes / sum(sizes), self.omega.sds, 1 / self.n)
        return density * prior * max(left**2, self.p.too_steep)

    def h(self, j, v, kappa):
        given = self.ev.b[v], self.ev.ceilings[j, 0]
        return self.u(kappa, self.ev.a[j, v], *given) / self.totals[given]

    def g(self, j, v, kappa):
        ev, ceiling, total, weight = self.ev, self.ev.ceilings[j, 0], 0, 0
        a, b = ev.a[j, v] / ev.own_gene[j, v], ev.b[v] / ev.own_trait[v]
        for number, often in enumerate(ev.tagging):
            prior = self.p.untyped * often + (1 - self.p.untyped) * (number == 0)
            tau, weight = ev.unseen[number, v], weight + prior
            hidden = a * a * tau / (1 - tau)
            if hidden < 1 or number == 0:
                hidden = min(hidden, 1)
                rho = min(max((hidden + kappa * ceiling * (1 - hidden)) * b / a, -0.95), 0.95)
                width = self.kappas[1] * ceiling * min(abs(b / a), 1) / (1 - rho**2) * (kappa > 0)
                spread = rho**2 * (1 / a**2 / self.n + 1 / b**2 / self.n_trait) + width**2 / 12
                total += prior * self.f(ev.z[j, v] - atanh(rho), spread)
        return total / weight

    def e(self, j, v):
        def confounded(slope):
            psi, sds, product = self.p.confounding, (0, self.p.loose_correlation), 1
            for y, x in zip(self.ev.loadings[0], self.ev.loadings[1 + j], strict=True):
                product *= mixed(y - slope * x, (1 - psi, psi), sds, 1 / self.n_both)
            return product

        slope, m = self.ev.b[v] / self.ev.a[j, v], sum(self.ev.loadings[0] ** 2)
        slope *= self.ev.ceilings[j, 0]
        support = (confounded(slope) + confounded(slope / 2)) / (2 * confounded(0))
        return support / (1 - m + m * support)

    def d(self, j, kappa):
        if kappa == 0:
            return sum(k * self.d(j, k) for k in self.kappas[1:]) / sum(self.kappas)
        own, mutual, f = self.ev.with_trait[j], self.ev.with_leader[j], self.f
        if mutual >= 0.999:
            return 1
        leader, apart = self.ev.with_trait[np.argmax(self.ev.with_leader)], 1 - mutual**2
        beyond = (leader - mutual * own / max(kappa, mutual**2)) / sqrt(apart * (1 - own**2))
        given_leader = (own - mutual * leader) / sqrt(apart * (1 - leader**2))
        cause = f(fisher(own)) * f(fisher(beyond))
        return min(cause / (f(fisher(leader)) * f(fisher(given_leader))), 1)

    def innocent(self, j, v, spread=0):
        ev, p, places = self.ev, self.p, self.candidates.places
        own, z, variant = places[0, self.measured[j]], ev.z[j, v], ev.acting[v]
        some = self.omega.weights[1:], self.omega.sds[1:]
        none = (1 - sum(own) * sum(some[0])) * self.at_variant(j, v)
        none *= self.c(j, v, [1], [0], spread)
        linked = sum(
            own[w] * self.fit(j, w) * mixed(ev.sizes[j, w], *some, 1 / self.n, ev.rank)
            for w in range(self.variants)
        )
        linked *= self.c(j, v, *some, spread) / mixed(ev.a[j, v], *some, 1 / self.n)
        holders = sum(places[1, :, variant]) + self.anywhere() / (1 - p.through_expression)
        share = min(
            p.bystanders * own[variant] / holders, own[variant] / sum(places[0, :, variant])
        )
        coregulated = p.coregulated * self.f(z, 4 * p.loose_correlation**2)
        density = (
            self.f(z, spread) if spread else (1 - p.coregulated) * self.g(j, v, 0) + coregulated
        )
        bystander = share * self.at_variant(j, v) * sum(self.h(j, v, k) for k in self.kappas)
        return (none + linked) * self.f(z, spread) + bystander * density

    def mediator(self, j, v):
        loose = self.f(self.ev.z[j, v], self.p.loose_correlation**2)
        total = self.h(j, v, 0) * (self.g(j, v, 0) + loose) / 2 * self.d(j, 0)
        for kappa in self.kappas[1:]:
            total += self.h(j, v, kappa) * self.g(j, v, kappa) * self.e(j, v) * self.d(j, kappa)
        return self.at_variant(j, v) * total

    def changed_product(self, j, v):
        loose = self.innocent(j, v, self.p.loose_correlation**2)
        return (self.innocent(j, v) + self.d(j, 0) * loose) / 2

    def anywhere(self):
        unlisted = (1 - self.p.through_expression) * self.candidates.unlisted
        return (self.p.unannotated + unlisted) / self.variants

    def probabilities(self):
        """Gives (candidates, routes), at a locus that is certainly real."""
        ev, places, given = self.ev, self.candidates.places, self.candidates.weights
        trait = [exp(fit - max(ev.trait_fits)) for fit in ev.trait_fits]
        routes, genes = (self.p.through_expression, 1 - self.p.through_expression), len(given)
        weights, where = np.zeros((genes, 2)), [self.anywhere() * own for own in trait]
        for i in range(genes):
            for route in (0, 1):
                for variant in range(self.variants):
                    weight = routes[route] * given[i] * places[route, i, variant] * trait[variant]
                    weights[i, route] += weight
                    where[variant] += weight
        placed = weights.sum(axis=1)
        rest = self.anywhere() * sum(trait) + self.p.unannotated * sum(placed**2) / sum(placed)

        def mean(explanation, j, weight):
            terms = [weight[w] * explanation(j, v) for v, w in enumerate(ev.acting)]
            return sum(terms) / sum(weight[w] for w in ev.acting)

        for j, i in enumerate(self.measured):
            innocent = mean(self.innocent, j, where)
            for route, explanation in enumerate((self.mediator, self.changed_product)):
                weights[i, route] *= mean(explanation, j, places[route, i] * trait) / innocent
        return weights / (weights.sum() + rest)
