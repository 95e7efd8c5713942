"""The loci that traits share: those whose places the data cannot tell apart."""

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices
from causeqtl.results.layouts import frame

SHOWN = ["trait", "locus", "chromosome", "position", "lod", "local", "best_gene", "p_best"]


def shared_loci(loci: pd.DataFrame, credible: pd.DataFrame, by_interval: bool) -> pd.DataFrame:
    """Groups the loci that could all be one variant, the largest group first.

    Where LD is long, their intervals must hold one place. Else their credible sets must share a
    marker, since among people one interval can hold variants that are plainly different.
    """
    if by_interval:
        rows, points = _places_within(loci)
    else:
        rows, points = _markers_within(loci, credible)
    groups = _most_crowded_first(rows, points, pd.factorize(loci["trait"])[0])
    members = np.concatenate([np.empty(0, np.intp), *groups])
    group_numbers = np.repeat(np.arange(len(groups)) + 1, list(map(len, groups)))
    columns = {name: loci[name].to_numpy()[members] for name in SHOWN if name in loci}
    return frame({"group": group_numbers} | columns)


def coverages(
    loci: pd.DataFrame,
    credible: pd.DataFrame,
    by_interval: bool,
    chromosomes: pd.DataFrame,
    markers: int,
) -> Floats:
    """Gives the share of the genome in each locus's interval, or else in its credible set."""
    if not by_interval:
        rows, _ = _markers_within(loci, credible)
        return np.bincount(rows, minlength=len(loci)) / markers
    spans = chromosomes[chromosomes["kind"] == "snp"]
    genome_length = (spans["end"] - spans["start"]).sum()
    widths = (loci["end"] - loci["start"]).to_numpy()
    shares = np.divide(widths, genome_length, out=np.zeros(len(loci)), where=widths > 0)
    return np.asarray(shares + 1 / markers)  # even an interval without width holds a marker


def _markers_within(loci: pd.DataFrame, credible: pd.DataFrame) -> tuple[Indices, Indices]:
    """Pairs each locus's row with the number of each marker in its credible set."""
    keys = pd.MultiIndex.from_frame(loci[["trait", "locus"]])
    rows = keys.get_indexer(pd.MultiIndex.from_frame(credible[["trait", "locus"]]))
    is_listed = rows >= 0
    return rows[is_listed], pd.factorize(credible["snp"][is_listed])[0]


def _places_within(loci: pd.DataFrame) -> tuple[Indices, Indices]:
    """Pairs each locus's row with the number of each interval's start that lies in its interval."""
    rows = [np.empty(0, np.intp)]
    points = [np.empty(0, np.intp)]
    points_so_far = 0
    for on_chromosome in loci.groupby("chromosome").indices.values():
        starts = loci["start"].to_numpy()[on_chromosome]
        ends = loci["end"].to_numpy()[on_chromosome]
        places = np.unique(starts)
        firsts = points_so_far + places.searchsorted(starts)
        stops = points_so_far + places.searchsorted(ends, "right")
        rows.append(on_chromosome.repeat(stops - firsts))
        points += [np.arange(first, stop) for first, stop in zip(firsts, stops, strict=True)]
        points_so_far += len(places)
    return np.concatenate(rows), np.concatenate(points)


def _most_crowded_first(rows: Indices, points: Indices, traits: Indices) -> list[Indices]:
    """Groups the loci that hold the most crowded point, and goes on among the loci that are left.

    `rows` and `points` pair each locus with what it holds, and `traits` numbers each one's trait.
    """
    from scipy.sparse import csr_array

    shape = len(traits), points.max(initial=0) + 1
    by_locus = csr_array((np.ones(len(rows)), (rows, points)), shape)
    by_point = by_locus.tocsc()
    free_holders = np.bincount(points, minlength=shape[1])
    is_free = np.ones(len(traits), bool)
    groups = []
    while free_holders.max() > 1:
        point = free_holders.argmax()
        holders = by_point.indices[by_point.indptr[point] : by_point.indptr[point + 1]]
        holders = np.sort(holders[is_free[holders]]).astype(np.intp)
        # Two loci of one trait were told apart by its scan, so only its first joins.
        _, first_of_each_trait = np.unique(traits[holders], return_index=True)
        members = np.sort(holders[first_of_each_trait])
        is_free[members] = False
        free_holders -= np.bincount(by_locus[members].indices, minlength=shape[1])
        if len(members) > 1:
            groups.append(members)
    return groups
