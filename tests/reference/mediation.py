"""The equations of docs/model.md as plain loops, from the evidence at a locus to probabilities."""

from math import atanh, exp, pi, tanh

import numpy as np

STEP = 0.05


def normal(x, variance, dimensions=1):
    return exp(-x * x / (2 * variance)) / (2 * pi * variance) ** (dimensions / 2)


def mixed(x, weights, sds, noise, dimensions=1):
    parts = zip(weights, sds, strict=True)
    return sum(w * normal(x, sd**2 / dimensions + noise, dimensions) for w, sd in parts)


class Reference:
    """`j` numbers the measured candidates, and `v` the acting variants."""

    def __init__(self, evidence, log_likelihoods, candidates, eqtls, priors):
        self.ev = evidence
        self.trait = np.exp(log_likelihoods - log_likelihoods.max())
        self.candidates = candidates
        self.places = np.exp(candidates.log_places)
        self.omega = eqtls
        self.p = priors
        self.measured = list(candidates.feature_genes)
        self.n = evidence.gene_samples
        self.n_trait = evidence.trait_samples
        self.n_both = evidence.shared_samples
        self.variants = len(log_likelihoods)
        steps = priors.reliability_steps
        self.kappas = [step / steps for step in range(steps + 1)]
        sizes = [(i + 0.5) * STEP for i in range(300)]
        self.totals = {
            (b, ceiling): 2
            * STEP
            * sum(self.unscaled_h(k, a, b, ceiling) for k in self.kappas for a in sizes)
            for b in evidence.b
            for ceiling in set(evidence.ceilings)
        }

    def f(self, z, spread=0):
        background = self.ev.background
        mixture = background.correlations
        return mixed(z, mixture.weights, mixture.sds, background.noise + spread)

    def c(self, j, v, weights, sds, spread):
        background = self.ev.background
        peers = [(0, 0)]
        levels = background.levels
        for row, a, cell in zip(background.rows, background.a, background.cells, strict=True):
            if row != self.ev.rows[j]:
                z = levels[cell]
                peers += [(a, z), (-a, -z)]
        total = weight = 0
        for a, z in peers:
            likeness = (1 + (self.ev.best_z[j] - z) ** 2 / (2 / self.n_both + 3 * spread)) ** -3
            left = self.ev.a[j, v] - round(a / STEP) * STEP
            total += likeness * mixed(left, weights, sds, 0.5 / self.n)
            weight += likeness
        return total / weight

    def fit(self, j, variant):
        return exp(self.ev.gene_fits[j, variant] - max(self.ev.gene_fits[j]))

    def at_variant(self, j, v):
        ev = self.ev
        ratio = ev.a[j, v] / ev.b[v]
        variance = 1 / self.n + ratio**2 / self.n_trait
        variance -= 2 * ratio * tanh(ev.z[j, v]) * self.n_both / (self.n * self.n_trait)
        pattern = normal(ev.across[j, v], variance, ev.rank - 1) if ev.rank > 1 else 1
        return self.fit(j, ev.acting[v]) * pattern

    def unscaled_h(self, kappa, a, b, ceiling):
        sizes = self.omega.weights * self.omega.sds
        off = self.p.switched_off * (a * a / (1 + a * a)) ** 2
        prior = (1 - off) * kappa / sum(self.kappas) if kappa else off
        left = max(1 - max(kappa, self.kappas[1] / 2) * ceiling * b * b / (a * a), 0)
        return mixed(a, sizes / sum(sizes), self.omega.sds, 1 / self.n) * prior * left**2

    def h(self, j, v, kappa):
        b = self.ev.b[v]
        ceiling = self.ev.ceilings[j]
        return self.unscaled_h(kappa, self.ev.a[j, v], b, ceiling) / self.totals[b, ceiling]

    def g(self, j, v, kappa):
        ev = self.ev
        a = ev.a[j, v] / ev.direct_gene[j, v]
        b = ev.b[v] / ev.direct_trait[v]
        t = min(a * a * ev.unseen[v] / (1 - ev.unseen[v]), 1)
        rho = min(max((t + kappa * ev.ceilings[j] * (1 - t)) * b / a, -0.95), 0.95)
        spread = rho**2 * (1 / a**2 / self.n + 1 / b**2 / self.n_trait)
        return self.f(ev.z[j, v] - atanh(rho), spread)

    def e(self, j, v):
        def confounded(slope):
            weights = 1 - self.p.confounding, self.p.confounding
            sds = 0, self.p.loose_correlation
            product = 1
            for y, x in zip(self.ev.trait_loadings, self.ev.gene_loadings[j], strict=True):
                product *= mixed(y - slope * x, weights, sds, 1 / self.n_both)
            return product

        slope = self.ev.ceilings[j] * self.ev.b[v] / self.ev.a[j, v]
        m = sum(y**2 for y in self.ev.trait_loadings)
        support = (confounded(slope) + confounded(slope / 2)) / (2 * confounded(0))
        return support / (1 - m + m * support)

    def innocent(self, j, v, spread=0):
        ev = self.ev
        regulatory = self.places[0, self.measured[j]]
        local = self.omega.weights[1:], self.omega.sds[1:]
        no_eqtl = (1 - sum(regulatory) * sum(local[0])) * self.at_variant(j, v)
        no_eqtl *= self.c(j, v, [1], [0], spread)
        linked = sum(
            regulatory[w] * self.fit(j, w) * mixed(ev.sizes[j, w], *local, 1 / self.n, ev.rank)
            for w in range(self.variants)
        )
        linked *= self.c(j, v, *local, spread) / mixed(ev.a[j, v], *local, 1 / self.n)

        variant = ev.acting[v]
        holders = sum(self.candidates.plausibilities * self.places[1, :, variant])
        holders += self.anywhere() / (1 - self.p.through_expression)
        bystander = self.p.bystanders * regulatory[variant] / holders * self.at_variant(j, v)
        bystander *= sum(self.h(j, v, kappa) for kappa in self.kappas)
        f = self.f(ev.z[j, v], spread)
        return (no_eqtl + linked) * f + bystander * (f if spread else self.g(j, v, 0))

    def mediator(self, j, v):
        loose = self.f(self.ev.z[j, v], self.p.loose_correlation**2)
        total = self.h(j, v, 0) * (self.g(j, v, 0) + loose) / 2
        for kappa in self.kappas[1:]:
            total += self.h(j, v, kappa) * self.g(j, v, kappa) * self.e(j, v)
        return self.at_variant(j, v) * total

    def changed_product(self, j, v):
        return (self.innocent(j, v) + self.innocent(j, v, self.p.loose_correlation**2)) / 2

    def anywhere(self):
        return (self.p.unannotated + self.candidates.unlisted) / self.variants

    def probabilities(self):
        """Gives (candidates, routes), at a locus that is certainly real."""
        routes = self.p.through_expression, 1 - self.p.through_expression
        weights = np.zeros((len(self.candidates), 2))
        by_any_gene = self.anywhere() * self.trait
        for i, given in enumerate(self.candidates.weights):
            for route in (0, 1):
                for variant in range(self.variants):
                    weight = routes[route] * given * self.places[route, i, variant]
                    weights[i, route] += weight * self.trait[variant]
                    by_any_gene[variant] += weight * self.trait[variant]
        placed = weights.sum(axis=1)
        rest = self.anywhere() * sum(self.trait) + self.p.unannotated * sum(placed**2) / sum(placed)

        def mean(explanation, j, weight):
            terms = [weight[w] * explanation(j, v) for v, w in enumerate(self.ev.acting)]
            return sum(terms) / sum(weight[w] for w in self.ev.acting)

        for j, i in enumerate(self.measured):
            innocent = mean(self.innocent, j, by_any_gene)
            for route, explanation in enumerate((self.mediator, self.changed_product)):
                by_this_gene = self.places[route, i] * self.trait
                weights[i, route] *= mean(explanation, j, by_this_gene) / innocent
        return weights / (weights.sum() + rest)


def with_other_targets(alone, crowd, priors):
    """Takes (routes, candidates) probabilities, and gives them with the crowd's evidence."""
    genes = range(alone.shape[1])
    of_trait = alone.sum(axis=0)
    total = 1
    mean = alone.copy()
    for target, held, count, beyond in zip(*crowd, strict=True):
        of_target = target.sum(axis=0)
        overlap = sum((of_trait[g] / of_trait.sum() * of_target[g] / held) ** 0.5 for g in genes)
        independence = min(beyond / priors.independent_share, 1) ** priors.independence_power
        weight = count * overlap**2 * independence
        mean += weight * target
        total += weight
    mean /= total

    of_genes = mean.sum(axis=0)
    sharpened = of_genes**priors.crowd_worth
    sharpened *= of_genes.sum() / sharpened.sum()
    return (alone + (total - 1) * mean * sharpened / of_genes) / total


def trust(layer, candidates):
    """Gives q, from the likelihoods of (genes, EFFECT_SDS) along the genome and at the locus."""

    def factor(gene):
        return gene[1:].mean() / gene[0]

    shares = [0.5**power for power in range(1, 9)]
    terms = [s * np.prod([1 - s + s * factor(gene) for gene in layer]) for s in shares]
    of_candidates = np.mean([factor(gene) for gene in candidates])
    return min(sum(terms) / sum(shares) * max(of_candidates, 1), 1)
