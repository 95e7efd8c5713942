"""How a trait correlates with genes that do not mediate: this study's own confounding.

A gene's residual has a part along the transcriptome's leading components, and a part of its own.
A hidden cause links the trait to a few components. A mediator links it to all of the gene alike.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causeqtl.base.arrays import Floats, Mask
from causeqtl.stats.components import components_above_noise

MOST_COMPONENTS = 10
GENES_PER_COMPONENT = 20
MOST_SHARED = 0.5  # a component that holds more of the trait's variance is its echo, not its cause

# Correlations of the trait with genes' own parts are a mixture of normals of these SDs.
OWN_SCALES = np.array([0, 0.05, 0.1, 0.2, 0.4, 0.8])
PRIOR_GENES = 6
# And with components, one of these mixtures: for few confounders, for some, and for many.
COMPONENT_SCALES = np.array([0, 0.07, 0.15, 0.3, 0.6])
COMPONENT_WEIGHTS = np.array(
    [[0.85, 0.05, 0.03, 0.04, 0.03], [0.4, 0.3, 0.15, 0.1, 0.05], [0.1, 0.2, 0.3, 0.3, 0.1]]
)
TRACKING = 0.5  # on Fisher's scale
DISTANT_SCALES = np.array([0, 0.05, 0.1, 0.2])  # of a locus's effects on distant genes
SLOPES = np.linspace(-2, 2, 161)
_GRID = np.linspace(0, 6, 6001)


def normal(x: Floats, variance: Floats | float) -> Floats:
    return np.asarray(np.exp(-0.5 * x * x / variance) / np.sqrt(2 * np.pi * variance))


def fisher(correlation: Floats) -> Floats:
    return np.arctanh(np.clip(correlation, -0.995, 0.995))


@dataclass(frozen=True)
class Background:
    """A background describes the residuals of the trait and of all genes, given the locus."""

    of_trait: Floats  # its correlation with each component
    loadings: Floats  # (genes, components): the genes' correlations with them
    noise: float  # the variance of a correlation, on Fisher's scale
    own_densities: Floats  # on _GRID
    with_trait: Floats  # the size of the genes' correlations with it
    # The log density of a gene's locus effect if that comes from the components; or the trait too.
    inherited: Floats

    @classmethod
    def fit(
        cls, lead: Floats, genes: Floats, candidates: Mask, trait: Floats, degrees_of_freedom: int
    ) -> "Background":
        """Fits unit (genes, samples) and a unit trait, given the lead's (rank, samples) basis."""
        (effects, genes), (trait_effect, trait) = _given(lead, genes), _given(lead, trait)
        most = min(MOST_COMPONENTS, int((~candidates).sum()) // GENES_PER_COMPONENT)
        components = components_above_noise(genes[~candidates], degrees_of_freedom, most)
        components = components[(components @ trait) ** 2 < MOST_SHARED]
        loadings, of_trait, whole = genes @ components.T, components @ trait, genes @ trait
        noise = 1 / max(degrees_of_freedom - 3 - len(components), 2)
        own_genes, own_trait = own_share(loadings), own_share(of_trait)
        own = np.clip((whole - loadings @ of_trait) / (own_genes * own_trait), -0.995, 0.995)
        weights = _mixture(normal(fisher(own)[:, np.newaxis], noise + OWN_SCALES**2))
        densities = normal(_GRID[:, np.newaxis], noise + OWN_SCALES**2) @ weights + 1e-300

        on_components = np.linalg.lstsq(loadings[~candidates], effects[~candidates], rcond=None)[0]
        direct, on_trait = (
            effects - loadings @ on_components,
            trait_effect - of_trait @ on_components,
        )
        response = np.outer(own * own_genes / own_trait, on_trait)
        inherited = np.c_[
            _inherited(direct, own_genes**2, noise),
            _inherited(
                direct - response, own_genes**2 * (1 - own**2), noise * (1 + on_trait @ on_trait)
            ),
        ]
        return cls(of_trait, loadings, noise, densities, np.abs(whole), inherited)

    def share_above(self, correlation: float) -> float:
        """Gives the share of genes whose correlation with the trait is at least this large."""
        return float((self.with_trait >= correlation).mean())

    @cached_property
    def tracking(self) -> float:
        """Gives the share of genes that follow the trait closely, and beyond chance."""
        return self.share_above(np.tanh(max(TRACKING, 4 * self.noise**0.5)))

    def own_density(self, departure: Floats) -> Floats:
        """Gives the density of a gene's own correlation, this far from what is expected."""
        return np.asarray(
            self.own_densities.take(
                (np.abs(departure) / _GRID[1] + 0.5).astype(np.intp), mode="clip"
            )
        )

    def slope_support(self, loadings: Floats) -> Floats:
        """Gives for each of SLOPES the Bayes factor that the trait follows these loadings by it."""
        left = self.of_trait - SLOPES[:, np.newaxis] * loadings
        densities = normal(left[..., np.newaxis], self.noise + COMPONENT_SCALES**2)
        support = (densities @ COMPONENT_WEIGHTS.T).prod(axis=1).sum(axis=1)
        return np.asarray(support / support[len(SLOPES) // 2])


def own_share(loadings: Floats) -> Floats:
    """Gives the standard deviation of the part that loadings (..., components) leave."""
    return np.asarray(np.sqrt(np.maximum(1 - (loadings**2).sum(axis=-1), 1e-4)))


def _given(lead: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Gives the locus's effects on (rows, samples) in residual SDs, and their unit residuals."""
    correlations = rows @ lead.T
    left = np.sqrt(np.maximum(1 - (correlations**2).sum(axis=-1, keepdims=True), 1e-9))
    residuals = -correlations @ lead
    residuals += rows
    residuals /= left
    return correlations / left, residuals


def _mixture(likelihoods: Floats) -> Floats:
    """Fits the weights of a mixture by EM, from likelihoods (genes, mixture components)."""
    likelihoods, (count, kinds) = likelihoods + 1e-300, likelihoods.shape
    weights = np.full(kinds, 1 / kinds)
    for _ in range(60):
        counts = weights * (likelihoods.T @ (1 / (likelihoods @ weights)))
        weights = (counts + PRIOR_GENES / kinds) / (count + PRIOR_GENES)
    return weights


def _inherited(departures: Floats, unexplained: Floats, noise: Floats | float) -> Floats:
    """Gives the log densities of (genes, rank) effects, widened as distant effects require."""
    variances = np.outer(unexplained, noise + DISTANT_SCALES**2 / departures.shape[1])
    densities = normal(departures[..., np.newaxis], variances[:, np.newaxis]).prod(axis=1)
    return np.asarray(np.log(densities @ _mixture(densities) + 1e-300))
