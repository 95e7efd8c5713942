"""Where a locus's acting variant lies: the interval that holds it, and its credible set."""

from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.genome import Genome

CREDIBLE = 0.95
DOUBLING_LOD = 20.0


class Location(NamedTuple):
    credible: Indices  # the fewest markers that hold CREDIBLE, the likeliest first
    probabilities: Floats  # that each of those is the acting variant, or the marker nearest to it
    span: tuple[float, float]  # NaN if the lead has no position


def locate(genome: Genome, lead: int, loci: Indices, lods: Floats) -> Location:
    """Locates the acting variant from the `lods` at the `loci` that are linked to a lead."""
    markers, nearest = np.unique(genome.markers_at(genome.rows[loci]), return_inverse=True)
    odds = np.bincount(nearest, 10 ** (lods - lods.max())).astype(float)
    members = _likeliest(odds, odds)
    span = _interval(genome, lead, loci, lods, markers[members])
    return Location(markers[members], odds[members] / odds.sum(), span)


def _likeliest(heights: Floats, masses: Floats) -> Indices:
    """Lists the highest places, and their equals, until they hold CREDIBLE of the masses."""
    order = np.argsort(-heights, kind="stable")
    lowest = heights[order[np.searchsorted(np.cumsum(masses[order]), CREDIBLE * masses.sum())]]
    return np.asarray(order[heights[order] >= lowest * (1 - 1e-6)])


def _interval(
    genome: Genome, lead: int, loci: Indices, lods: Floats, credible: Indices
) -> tuple[float, float]:
    """Spans the likeliest places out to their neighbours, since the variant may lie between."""
    where = genome.map
    if np.isnan(where.positions[lead]):
        return np.nan, np.nan
    places = np.unique(where.positions[where.beside(lead)])
    places = places[~np.isnan(places)]
    # Each place stands for the stretch that is nearest to it, and has the best LOD of its loci.
    lengths = np.diff(np.r_[places[0], (places[1:] + places[:-1]) / 2, places[-1]]) + 1e-12
    heights, placed = np.zeros(len(places)), ~np.isnan(where.positions[loci])
    drops = (lods[placed].max() - lods[placed]) / (1 + lods.max() / DOUBLING_LOD)
    np.maximum.at(heights, places.searchsorted(where.positions[loci[placed]]), 10**-drops)
    inside = _likeliest(heights, heights * lengths)
    ends = places[[max(inside.min() - 1, 0), min(inside.max() + 1, len(places) - 1)]]
    held = np.r_[ends, where.positions[np.r_[credible, lead]]]
    return np.nanmin(held), np.nanmax(held)
