"""The loci that traits share: those whose places the data cannot tell apart."""

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Indices
from causeqtl.results.layouts import frame

SHOWN = ["trait", "locus", "chromosome", "position", "lod", "local", "best_gene", "p_best"]


def shared_loci(loci: pd.DataFrame, credible: pd.DataFrame, by_interval: bool) -> pd.DataFrame:
    """Groups the loci that could all be one variant, the largest group first.

    Where LD is long, their intervals must hold one place. Else their credible sets must share a
    marker, since among people one interval can hold variants that are plainly different.
    """
    if by_interval and loci["start"].notna().all():
        rows, points = _places_within(loci)
    else:
        keys = pd.MultiIndex.from_frame(loci[["trait", "locus"]])
        rows = keys.get_indexer(pd.MultiIndex.from_frame(credible[["trait", "locus"]]))
        rows, points = rows[rows >= 0], pd.factorize(credible["snp"][rows >= 0])[0]
    groups = _most_crowded_first(rows, points, pd.factorize(loci["trait"])[0])
    members = np.concatenate([np.empty(0, np.intp), *groups])
    numbers = np.repeat(np.arange(len(groups)) + 1, list(map(len, groups)))
    columns = {name: loci[name].to_numpy()[members] for name in SHOWN if name in loci}
    return frame({"group": numbers} | columns)


def _places_within(loci: pd.DataFrame) -> tuple[Indices, Indices]:
    """Pairs each locus with the starts of intervals that its own holds."""
    rows, points, first = [np.empty(0, np.intp)], [np.empty(0, np.intp)], 0
    for own in loci.groupby("chromosome").indices.values():
        starts, ends = (loci[name].to_numpy()[own] for name in ("start", "end"))
        places = np.unique(starts)
        low, high = places.searchsorted(starts), places.searchsorted(ends, "right")
        rows.append(own.repeat(high - low))
        points += [first + np.arange(*span) for span in zip(low, high, strict=True)]
        first += len(places)
    return np.concatenate(rows), np.concatenate(points)


def _most_crowded_first(rows: Indices, points: Indices, traits: Indices) -> list[Indices]:
    """Takes the point that most loci hold, and then the next among the loci that are left."""
    from scipy.sparse import csr_array

    holds = csr_array(
        (np.ones(len(rows)), (rows, points)), (len(traits), points.max(initial=0) + 1)
    )
    held_by, counts = holds.tocsc(), np.bincount(points, minlength=holds.shape[1])
    free, groups = np.ones(len(traits), bool), []
    while counts[point := counts.argmax()] > 1:
        members = held_by.indices[held_by.indptr[point] : held_by.indptr[point + 1]]
        members = np.sort(members[free[members]]).astype(np.intp)
        # Two loci of one trait were told apart by its scan.
        members = np.sort(members[np.unique(traits[members], return_index=True)[1]])
        free[members] = False
        counts -= np.bincount(holds[members].indices, minlength=len(counts))
        groups += [members] * (len(members) > 1)
    return groups
