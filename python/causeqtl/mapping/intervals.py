"""Where a locus's acting variant lies: the interval that holds it, and its credible set."""

from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.genome import Genome
from causeqtl.data.genome_map import SAME_LOCUS
from causeqtl.stats.uncertainty import wrong_call_cost

# The posterior probability that a credible set, or an interval, holds.
CREDIBLE = 0.95
# Among people LD is patchy: an untyped variant's best proxy need not be its neighbour. LD counts as
# patchy where more than this share of the markers around a peak are unlinked to it.
MOST_UNLINKED = 0.1
# Where it is patchy, the interval spans all markers that have half the peak's LOD, and up to so
# many more on each side, within LD's reach. This number gave 95% coverage in Geuvadis.
PATCHY_FLANK = 10
# How far LD reaches, by the map's unit.
LD_REACH: dict[str | None, float] = {"bp": 1e5, "cM": 0.1}
# If a sparse map shows an untyped variant, LD reaches at least over so many gaps between markers.
FEWEST_GAPS = 4


class Location(NamedTuple):
    credible: Indices  # the fewest markers that hold CREDIBLE, the likeliest first
    probabilities: Floats  # that each of those is the acting variant, or the marker nearest to it
    span: tuple[float, float]  # NaN if the lead has no position


def locate(genome: Genome, lead: int, loci: Indices, lods: Floats) -> Location:
    """Locates the acting variant from the `lods` at the `loci` that are linked to a lead."""
    # A locus between markers gives its likelihood to the nearest marker.
    markers, marker_of_locus = np.unique(genome.markers_at(genome.rows[loci]), return_inverse=True)
    likelihoods = np.bincount(marker_of_locus, 10 ** (lods - lods.max())).astype(float)
    members = _likeliest(likelihoods, likelihoods)
    credible = markers[members]
    probabilities = likelihoods[members] / likelihoods.sum()

    positions = genome.map.positions
    if np.isnan(positions[lead]):
        return Location(credible, probabilities, (np.nan, np.nan))
    is_placed = ~np.isnan(positions[loci])
    ends = _interval(genome, lead, loci[is_placed], lods[is_placed])
    covered = np.r_[ends, positions[credible], positions[lead]]
    return Location(credible, probabilities, (np.nanmin(covered), np.nanmax(covered)))


def _likeliest(densities: Floats, masses: Floats) -> Indices:
    """Lists places by falling density, until they hold CREDIBLE of the mass.

    Places that tie with the last one are listed too.
    """
    order = np.argsort(-densities, kind="stable")
    last = order[np.searchsorted(np.cumsum(masses[order]), CREDIBLE * masses.sum())]
    return np.asarray(order[densities[order] >= densities[last] * (1 - 1e-6)])


def _interval(genome: Genome, lead: int, loci: Indices, lods: Floats) -> Floats:
    """Gives the ends of the stretch that holds the acting variant, from loci with a position."""
    places = _places(genome, lead)
    place_lods = np.full(len(places), -np.inf)  # stays -inf where nothing is linked to the lead
    np.maximum.at(place_lods, places.searchsorted(genome.map.positions[loci]), lods)
    # Without genotypes the LODs are a GWAS's, of so many people that one call costs least.
    ends = _posterior_interval(places, place_lods, len(genome.cohort.rows) or np.inf)
    if genome.imputed or genome.coding.by_founder:
        return ends

    wide_ends = _proxy_interval(places, place_lods, genome.map.unit)
    is_inside = (places >= wide_ends[0]) & (places <= wide_ends[1])
    is_unlinked = np.isinf(place_lods[is_inside])
    if is_unlinked.mean() <= MOST_UNLINKED and len(is_unlinked) > 1:
        return ends
    return np.array([min(ends[0], wide_ends[0]), max(ends[1], wide_ends[1])])


def _posterior_interval(places: Floats, lods: Floats, samples: float) -> Floats:
    """Gives the ends of the highest posterior density, widened by one place on each side."""
    # A place stands for the stretch that is nearest to it. A lone place needs some length too.
    midpoints = (places[1:] + places[:-1]) / 2
    lengths = np.diff(np.r_[places[0], midpoints, places[-1]]) + 1e-12
    # The curve is flattened, because one wrong call can cost the true place part of its LOD.
    flattening = 1 + wrong_call_cost(lods.max(), samples)
    densities = 10 ** ((lods - lods.max()) / flattening)
    return _flanks(places, _likeliest(densities, densities * lengths), 1)


def _proxy_interval(places: Floats, lods: Floats, unit: str | None) -> Floats:
    """Gives the ends of the interval for patchy LD: the peak's proxies, and their flanks."""
    proxies = np.flatnonzero(lods >= SAME_LOCUS * lods.max())
    usual_gap = np.median(np.diff(places)) if len(places) > 1 else 0
    reach = max(LD_REACH.get(unit, np.inf), FEWEST_GAPS * usual_gap)
    first_proxy, last_proxy = _flanks(places, proxies, 0)
    ends = _flanks(places, proxies, PATCHY_FLANK)
    return np.asarray(ends.clip(first_proxy - reach, last_proxy + reach))


def _places(genome: Genome, lead: int) -> Floats:
    """Lists the distinct positions on the lead's chromosome, with the chromosome's two ends.

    The ends are unknown, so each is put one mean gap between markers beyond the outermost locus.
    """
    positions = genome.map.positions
    on_chromosome = genome.map.beside(lead)
    placed_loci = on_chromosome[~np.isnan(positions[on_chromosome])]
    markers = placed_loci[~genome.between[placed_loci]]
    places = np.unique(positions[placed_loci])
    gap_count = max(len(np.unique(positions[markers])) - 1, 1)
    mean_gap = np.ptp(places) / gap_count
    # A chromosome starts no lower than zero, unless its own positions are negative.
    start = max(places[0] - mean_gap, min(places[0], 0))
    return np.unique(np.r_[start, places, places[-1] + mean_gap])


def _flanks(places: Floats, inside: Indices, count: int) -> Floats:
    """Gives the places that lie so many beyond the first and the last of those `inside`."""
    return places.take([inside.min() - count, inside.max() + count], mode="clip")
