"""What the genes elsewhere show at a locus: hidden causes, and how an innocent gene behaves."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask, distinct
from causeqtl.mediation.likelihoods import LARGEST_EFFECT
from causeqtl.mediation.mixtures import CORRELATION_SDS, Mixture, fisher, log_normal
from causeqtl.stats.components import GENES_PER_FACTOR
from causeqtl.stats.residuals import Residuals

MOST_COMPONENTS = 10  # twenty did no better on planted loci
STEPS_PER_ERROR = 10  # the z of the genes elsewhere is rounded to this part of its standard error
UNKNOWN = 1e6  # the variance of a z that no sample shows
PEER_STEP = 0.05  # their effects are rounded to this, in residual SDs per SD of genotype
_POINTS_PER_ERROR = 10  # of a grid of densities; interpolation is then right to about 0.1%


class GenesElsewhere(NamedTuple):
    """The genes elsewhere are seen on one set of samples, with the best variant held fixed."""

    among: Mask  # which of the reference features they are
    effects: Floats  # (genes, rank) of that variant, in SDs of their residuals
    residuals: Residuals  # of all reference features
    components: Floats  # (components, samples)

    @classmethod
    def of(
        cls, reference: Residuals, among: Mask, variant: Floats, degrees_of_freedom: int
    ) -> "GenesElsewhere":
        residuals = reference.beyond(variant)
        effects = residuals.slopes(len(variant))[among]
        most = min(MOST_COMPONENTS, len(effects) // GENES_PER_FACTOR)
        components = residuals.components(among, degrees_of_freedom, most)
        return cls(among, effects, residuals, components)


def confounding_shares(trait_loadings: Floats, degrees_of_freedom: int) -> Floats:
    """Gives the share of each component to remove, from its correlation with the trait.

    One that the trait follows only by chance is no confounder (James and Stein's shrinkage).
    """
    chi_squares = degrees_of_freedom * trait_loadings**2
    return np.asarray(1 - 1 / np.maximum(chi_squares, 1))


def direct_correlations(elsewhere: GenesElsewhere, trait: Floats, removed: Floats) -> Floats:
    """Gives the z of the genes elsewhere with a unit residual, less shares of the components."""
    correlations = elsewhere.residuals.correlations(np.vstack([trait, elsewhere.components]))
    with_trait = correlations[elsewhere.among, 0]
    gene_loadings = correlations[elsewhere.among, 1:]
    trait_loadings = elsewhere.components @ trait
    covariances = with_trait - gene_loadings @ (removed * trait_loadings)
    variances = (1 - gene_loadings**2 @ removed) * (1 - trait_loadings**2 @ removed)
    return fisher(covariances / np.sqrt(np.maximum(variances, 1e-24)))


@dataclass(frozen=True)
class Background:
    """The background is the a and the z of the genes elsewhere."""

    rows: Indices  # which features of the layer they are
    a: Floats
    levels: Floats  # the values of z that occur, once it is rounded
    cells: Indices  # each gene's, among those
    correlations: Mixture  # the distribution of z, but for its noise
    noise: float  # the variance of that noise

    @classmethod
    def of(cls, rows: Indices, a: Floats, z: Floats, noise: float) -> "Background":
        step = np.sqrt(noise) / STEPS_PER_ERROR
        steps, cells = distinct(np.rint(z / step).astype(np.intp))
        levels = step * steps
        likelihoods = np.exp(log_normal(levels[:, np.newaxis], noise + CORRELATION_SDS**2))
        mixture = Mixture.fitted(likelihoods, CORRELATION_SDS, np.bincount(cells).astype(float))
        return cls(rows, a.clip(-LARGEST_EFFECT, LARGEST_EFFECT), levels, cells, mixture, noise)

    @property
    def z(self) -> Floats:
        return self.levels[self.cells]

    def density(self, z: Floats, spread: Floats | float = 0) -> Floats:
        """Gives f, the density of an innocent gene's z, with a further variance if one is given."""
        return self.correlations.density(z, self.noise + spread)


class Peers:
    """A candidate's peers are the genes elsewhere whose z is like its own.

    Their effects say how large an effect it could have without being the cause: as a target of the
    locus, or by responding to the trait. Each counts with both signs, and one imaginary peer has
    no effect and no correlation.
    """

    def __init__(self, background: Background, rows: Indices, z: Floats) -> None:
        """Counts the genes elsewhere by z and by effect, for candidates in these `rows`."""
        rounded = np.append(np.rint(background.a / PEER_STEP), 0).astype(np.intp)
        self.steps, (columns, _) = distinct(np.array([rounded, -rounded]))
        levels = np.append(background.levels, 0)
        cells = np.append(background.cells, len(levels) - 1)
        shape = (len(levels), len(self.steps))
        counts = np.bincount(cells * shape[1] + columns, minlength=shape[0] * shape[1])
        self._counts = counts.reshape(shape).astype(float)
        self._counts[-1] /= 2  # the imaginary peer's two signs are one
        self._squared_gaps = (z[:, np.newaxis] - np.array([levels, -levels])[:, np.newaxis]) ** 2

        # A candidate without a position is among the genes elsewhere, but is not its own peer.
        places = background.rows.searchsorted(rows)
        self._selves = np.flatnonzero(np.append(background.rows, -1)[places] == rows)
        self._self_cells = cells[places[self._selves]]
        self._self_columns = columns[places[self._selves]]

    def frequencies(self, variance: float) -> Floats:
        """Gives the shares of (candidates, steps), if a peer's z may differ by this variance."""
        # Student's t on five degrees of freedom, so that even the most extreme z has peers.
        base = 1 + self._squared_gaps / variance
        weights = 1 / (base * base * base)
        by_sign = weights @ self._counts
        self_weights = weights[:, self._selves, self._self_cells]
        cells = (slice(None), self._selves, self._self_columns)
        by_sign[cells] = np.maximum(by_sign[cells] - self_weights, 0)
        totals = by_sign[0] + by_sign[1, :, ::-1]
        return np.asarray(totals / totals.sum(axis=1, keepdims=True))


class EffectGrid:
    """A grid of effects, on which the densities of the candidates' effects are worked out.

    It is fine beside the noise of an effect, so its densities can be interpolated in logarithms.
    """

    def __init__(self, effects: Floats, steps: Indices, noise: float, local: Mixture) -> None:
        """Lays it around (candidates, variants) effects, for peers whose effects are in `steps`."""
        points_per_step = int(np.ceil(PEER_STEP * _POINTS_PER_ERROR / np.sqrt(noise)))
        spacing = PEER_STEP / points_per_step
        below = np.floor(effects / spacing).astype(np.intp)
        self._fractions = effects / spacing - below
        points, self._ends = distinct(np.array([below, below + 1]))
        self._ends += len(points) * np.arange(len(effects))[:, np.newaxis]

        gaps = np.abs(points - points_per_step * steps[:, np.newaxis])
        distances = spacing * np.arange(gaps.max() + 1)
        kernels = np.array([np.exp(log_normal(distances, noise)), local.density(distances, noise)])
        self._kernels = kernels.take(gaps, axis=1)

    def log_densities(self, frequencies: Floats) -> Floats:
        """Gives log c and log c₊: the density of a peer's effect, and of that plus a local one."""
        at_points = (frequencies @ self._kernels).reshape(2, -1)
        below, above = at_points.take(self._ends, axis=1).swapaxes(0, 1)
        # Far from every peer's effect c is 0, and there the other explanations decide.
        is_positive = (below > 0) & (above > 0)
        log_below = np.log(np.where(is_positive, below, 1))
        log_above = np.log(np.where(is_positive, above, 1))
        return np.where(is_positive, log_below + self._fractions * (log_above - log_below), -np.inf)
