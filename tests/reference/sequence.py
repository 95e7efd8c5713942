"""The equations of sequence in docs/model.md, as plain loops."""

import numpy as np


def product(changes, by_position, likelihoods, priors):
    """Gives π′ of (genes, variants), and each change's share of its gene's product."""
    numbers = range(len(changes.genes))
    total = sum(changes.severities[u] * changes.plausibilities[changes.genes[u]] for u in numbers)
    usual = max(total / max(sum(changes.plausibilities), 1), priors.fewest_changes)
    places = (1 - priors.listed) * by_position
    fits = np.zeros(len(numbers))
    for u in numbers:
        for variant, share in zip(changes.flanks[u], changes.shares[u], strict=True):
            weight = priors.listed * changes.severities[u] / usual * share
            places[changes.genes[u], variant] += weight
            fits[u] += weight * likelihoods[variant]
    return places, [fits[u] / (places[changes.genes[u]] @ likelihoods) for u in numbers]


def split_supports(of_splits, of_founders, frequencies, samples, rank, priors):
    chi_square = samples * max(of_founders) / (1 - max(of_founders))

    def factor(explained, columns):
        g = chi_square / columns
        return (1 + g) ** (-columns / 2) * (1 - explained * g / (1 + g)) ** (-samples / 2)

    supports = []
    for of_place, free in zip(of_splits, of_founders, strict=True):
        factors = np.array([factor(explained, 1) for explained in of_place])
        unknown = priors.several_alleles * factor(free, rank)
        unknown += (1 - priors.several_alleles) * factors @ frequencies
        supports.append(factors / unknown)
    return supports
