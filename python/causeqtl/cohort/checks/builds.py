"""Genes whose positions come from another genome build than the markers', as their eQTLs show.

On one build, a gene's strong eQTL peaks on either side of it, whatever its neighbours' do. On two,
the peaks keep step with the genes along a chromosome, but all lie off to one side.
"""

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Mask
from causeqtl.base.errors import InputError
from causeqtl.data import positions

LEVEL = 1e-6  # that a study on one build is refused
FEWEST_PEAKS = 3  # on a chromosome, for any to have a neighbour on each side
NEIGHBOURS = 2  # the peaks on each side that predict a peak's offset
# An offset agrees with its prediction if they differ by less than this share of it.
AGREEMENT = 1 / 3
# The most often that this happens by chance: half of all predictions have the right sign, and
# under half of those have the right size.
CHANCE_OF_AGREEMENT = 1 / 4


def refuse_another_build(
    genes: positions.Spans, peaks: Floats, markers: pd.DataFrame, harmless: float
) -> None:
    """Refuses genes that lie off their strong eQTLs' `peaks`, which are NaN for genes without one.

    An offset does not count if it is at most `harmless`, or a gap between markers.
    """
    from scipy.special import bdtrc

    peak_count = 0
    shifts: list[float] = []
    by_chromosome = markers["position"].groupby(markers["chromosome"].array, observed=True)
    for chromosome, marker_positions in by_chromosome:
        has_peak = genes.on(chromosome) & ~np.isnan(peaks)
        places, offsets = _offsets(genes.starts[has_peak], genes.ends[has_peak], peaks[has_peak])
        if len(places) < FEWEST_PEAKS:
            continue
        peak_count += len(places)
        gaps = _gaps_around(places + offsets, np.unique(marker_positions.dropna()))
        is_far = np.abs(offsets) > np.maximum(gaps, harmless)
        shifts.extend(offsets[is_far & _follow_their_neighbours(places, offsets)])

    if shifts and bdtrc(len(shifts) - 1, peak_count, CHANCE_OF_AGREEMENT) < LEVEL:
        unit = positions.unit_of(markers)
        usual_shift = positions.place(float(np.median(np.abs(shifts))), unit)
        raise InputError(
            f"The genes and the markers seem to be on different genome builds or maps: "
            f"{len(shifts):,} of {peak_count:,} strong local eQTLs lie off their genes in step "
            f"with their neighbours, by about {usual_shift} {positions.unit_name(unit)}. Give "
            "`genes` and `markers` positions on one build."
        )


def _offsets(starts: Floats, ends: Floats, peaks: Floats) -> tuple[Floats, Floats]:
    """Gives the places of one chromosome's genes, in order, and their peaks' signed offsets.

    Genes that share a peak may share its error, or its variant. So only the nearest counts.
    """
    places = peaks.clip(starts, ends)
    offsets = peaks - places
    nearest_first = np.lexsort((offsets, np.abs(offsets)))
    _, firsts = np.unique(peaks[nearest_first], return_index=True)
    counted = nearest_first[firsts]
    in_order = counted[np.argsort(places[counted], kind="stable")]
    return places[in_order], offsets[in_order]


def _gaps_around(peaks: Floats, marker_positions: Floats) -> Floats:
    """Gives for each peak the mean gap between the markers on its two sides."""
    following = marker_positions.searchsorted(peaks)
    before = (following - 1).clip(min=0)
    after = (following + 1).clip(max=len(marker_positions) - 1)
    return np.asarray((marker_positions[after] - marker_positions[before]) / (after - before))


def _follow_their_neighbours(places: Floats, offsets: Floats) -> Mask:
    """Marks the offsets of one chromosome that those on either side predict."""
    # The targets of a hotspot have like offsets too, but their peaks do not move with the genes.
    if 2 * _spread(offsets) >= _spread(places):
        return np.zeros(len(offsets), bool)
    padded = np.pad(offsets, NEIGHBOURS, constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * NEIGHBOURS + 1)
    predicted = np.nanmedian(np.delete(windows, NEIGHBOURS, axis=1), axis=1)
    return np.asarray(np.abs(offsets - predicted) < AGREEMENT * np.abs(offsets))


def _spread(values: Floats) -> float:
    """Gives the median absolute deviation."""
    return float(np.median(np.abs(values - np.median(values))))
