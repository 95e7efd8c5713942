"""Where a locus's acting variant lies: its credible set, and the interval that it spans."""

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.data.genome_map import GenomeMap

CREDIBLE = 0.95


def credible_set(lods: Floats) -> tuple[Indices, Floats]:
    """Lists the fewest variants that hold the acting one at CREDIBLE, and their probabilities."""
    odds, order = 10 ** (lods - lods.max()), np.argsort(-lods, kind="stable")
    weakest = lods[order[np.searchsorted(np.cumsum(odds[order] / odds.sum()), CREDIBLE)]]
    members = order[lods[order] >= weakest - 1e-7]
    return members, odds[members] / odds.sum()


def flanked(where: GenomeMap, lead: int, credible: Indices) -> tuple[float, float]:
    """Spans a credible set out to its flanking markers, since the real variant may lie between."""
    own, places = where.positions[np.r_[credible, lead]], where.positions[where.beside(lead)]
    if np.isnan(where.positions[lead]):
        return np.nan, np.nan
    start, end = np.nanmin(own), np.nanmax(own)
    before, after = places[places < start], places[places > end]
    return before[-1] if len(before) else start, after[0] if len(after) else end
