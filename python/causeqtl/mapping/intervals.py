"""Where a locus's acting variant lies: the interval that holds it, and its credible set."""

from typing import NamedTuple

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.genome import Genome
from causeqtl.data.genome_map import SAME_LOCUS
from causeqtl.stats.uncertainty import wrong_call_cost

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
    # The fewest markers that hold the variant with probability 0.95, the likeliest first.
    credible: Indices
    probabilities: Floats  # that each of those is the acting variant, or the marker nearest to it
    span: tuple[float, float]  # NaN if the lead has no position


def locate(genome: Genome, lead: int, loci: Indices, lods: Floats) -> Location:
    """Locates the acting variant from the `lods` at the `loci` that are linked to a lead."""
    # A locus between markers gives its likelihood to the nearest marker.
    credible, probabilities = _core.credible_set(genome.markers_at(genome.rows[loci]), lods)

    positions = genome.map.positions
    if np.isnan(positions[lead]):
        return Location(credible, probabilities, (np.nan, np.nan))
    is_placed = ~np.isnan(positions[loci])
    ends = _interval(genome, lead, loci[is_placed], lods[is_placed])
    covered = np.concatenate([[*ends, positions[lead]], positions[credible]])
    return Location(credible, probabilities, (np.fmin.reduce(covered), np.fmax.reduce(covered)))


def _interval(genome: Genome, lead: int, loci: Indices, lods: Floats) -> tuple[float, float]:
    """Gives the ends of the stretch that holds the acting variant, from loci with a position."""
    places = genome.places_around(lead)
    place_lods = np.full(len(places), -np.inf)  # stays -inf where nothing is linked to the lead
    np.maximum.at(place_lods, places.searchsorted(genome.map.positions[loci]), lods)
    # The curve is flattened, because one wrong call can cost the true place part of its LOD.
    # Without genotypes the LODs are a GWAS's, of so many people that one call costs least.
    flattening = 1 + float(wrong_call_cost(lods.max(), len(genome.cohort.rows) or np.inf))
    start, end = _core.posterior_interval(places, place_lods, flattening)
    if genome.imputed or genome.coding.by_founder:
        return start, end

    wide_start, wide_end = _proxy_interval(places, place_lods, genome.map.unit)
    is_unlinked = np.isinf(place_lods[(places >= wide_start) & (places <= wide_end)])
    if is_unlinked.mean() <= MOST_UNLINKED and len(is_unlinked) > 1:
        return start, end
    return min(start, wide_start), max(end, wide_end)


def _proxy_interval(places: Floats, lods: Floats, unit: str | None) -> Floats:
    """Gives the ends of the interval for patchy LD: the peak's proxies, and their flanks."""
    proxies = np.flatnonzero(lods >= SAME_LOCUS * lods.max())
    usual_gap = np.median(np.diff(places)) if len(places) > 1 else 0
    reach = max(LD_REACH.get(unit, np.inf), FEWEST_GAPS * usual_gap)
    first_proxy, last_proxy = _flanks(places, proxies, 0)
    ends = _flanks(places, proxies, PATCHY_FLANK)
    return np.asarray(ends.clip(first_proxy - reach, last_proxy + reach))


def _flanks(places: Floats, inside: Indices, count: int) -> Floats:
    """Gives the places that lie so many beyond the first and the last of those `inside`."""
    return places.take([inside.min() - count, inside.max() + count], mode="clip")
