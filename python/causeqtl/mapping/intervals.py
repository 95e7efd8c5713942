"""Where a locus's acting variant lies: the interval that holds it, and its credible set."""

from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.genome import Genome
from causeqtl.data.genome_map import SAME_LOCUS
from causeqtl.stats.uncertainty import wrong_call_cost

CREDIBLE = 0.95
# Among people LD is patchy: an untyped variant's best proxy need not be its neighbour. Where more
# than this share of the markers around a peak are unlinked to it, the interval spans all that have
# half its LOD, and further markers within LD's reach. Their number gave 95% coverage in Geuvadis.
MOST_UNLINKED, PATCHY_FLANK = 0.1, 10
LD_REACH: dict[str | None, float] = {"bp": 1e5, "cM": 0.1}
FEWEST_GAPS = 4  # between markers; if a sparse map shows an untyped variant, LD reaches that far


class Location(NamedTuple):
    credible: Indices  # the fewest markers that hold CREDIBLE, the likeliest first
    probabilities: Floats  # that each of those is the acting variant, or the marker nearest to it
    span: tuple[float, float]  # NaN if the lead has no position


def locate(genome: Genome, lead: int, loci: Indices, lods: Floats) -> Location:
    """Locates the acting variant from the `lods` at the `loci` that are linked to a lead."""
    markers, nearest = np.unique(genome.markers_at(genome.rows[loci]), return_inverse=True)
    odds = np.bincount(nearest, 10 ** (lods - lods.max())).astype(float)
    members = _likeliest(odds, odds)
    positions, span = genome.map.positions, (np.nan, np.nan)
    if not np.isnan(positions[lead]):
        placed = ~np.isnan(positions[loci])
        ends = _interval(genome, lead, loci[placed], lods[placed])
        held = np.r_[ends, positions[markers[members]], positions[lead]]
        span = np.nanmin(held), np.nanmax(held)
    return Location(markers[members], odds[members] / odds.sum(), span)


def _likeliest(heights: Floats, masses: Floats) -> Indices:
    """Lists the highest places, and their equals, until they hold CREDIBLE of the masses."""
    order = np.argsort(-heights, kind="stable")
    lowest = heights[order[np.searchsorted(np.cumsum(masses[order]), CREDIBLE * masses.sum())]]
    return np.asarray(order[heights[order] >= lowest * (1 - 1e-6)])


def _interval(genome: Genome, lead: int, loci: Indices, lods: Floats) -> Floats:
    """Gives the ends of the stretch that holds the acting variant, from loci with a position."""
    where, places = genome.map, _places(genome, lead)
    best = np.full(len(places), -np.inf)  # each place's LOD, if it is linked to the lead
    np.maximum.at(best, places.searchsorted(where.positions[loci]), lods)
    # A place stands for the stretch that is nearest to it.
    lengths = np.diff(np.r_[places[0], (places[1:] + places[:-1]) / 2, places[-1]]) + 1e-12
    heights = 10 ** (
        (best - best.max()) / (1 + wrong_call_cost(best.max(), len(genome.cohort.rows)))
    )
    ends = _flanks(places, _likeliest(heights, heights * lengths), 1)
    if genome.imputed or genome.coding.by_founder:
        return ends

    proxies = np.flatnonzero(best >= SAME_LOCUS * best.max())
    reach = max(LD_REACH.get(where.unit, np.inf), FEWEST_GAPS * np.median(np.diff(places)))
    limits = _flanks(places, proxies, 0) + np.array([-reach, reach])
    wide = _flanks(places, proxies, PATCHY_FLANK).clip(*limits)
    unlinked = np.isinf(best[(places >= wide[0]) & (places <= wide[1])])
    if unlinked.mean() <= MOST_UNLINKED and len(unlinked) > 1:
        return ends
    return np.array([min(ends[0], wide[0]), max(ends[1], wide[1])])


def _places(genome: Genome, lead: int) -> Floats:
    """Lists the positions on the lead's chromosome, and its ends, one usual gap beyond those."""
    loci = genome.map.beside(lead)
    loci = loci[~np.isnan(genome.map.positions[loci])]
    places = np.unique(genome.map.positions[loci])
    gap = np.ptp(places) / max(
        len(np.unique(genome.map.positions[loci[~genome.between[loci]]])) - 1, 1
    )
    return np.unique(np.r_[max(places[0] - gap, min(places[0], 0)), places, places[-1] + gap])


def _flanks(places: Floats, inside: Indices, count: int) -> Floats:
    """Gives the places that lie so many beyond the first and the last of those `inside`."""
    return places.take([inside.min() - count, inside.max() + count], mode="clip")
