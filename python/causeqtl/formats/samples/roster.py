"""List a study's samples, and the genotype that each one has."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Indices
from causeqtl.base.limits import check_count
from causeqtl.formats.samples import matching
from causeqtl.formats.tables.grid import Grid, check_labels, text_index


@dataclass(frozen=True)
class Roster:
    """A roster lists the samples that have a genotype, and a layer or a phenotype.

    A sample goes by the ID of its genotype, unless an input has several samples of one.
    """

    samples: pd.Index  # sorted, so that no result depends on the files' order
    genotype_ids: pd.Index  # of each sample
    unmatched: dict[str, str]  # the other IDs, each with the reason
    notes: list[str]

    def rows_in(self, labels: pd.Index) -> Indices:
        """Find each sample among a table's labels, or else its genotype; -1 if neither is there."""
        rows = labels.get_indexer(self.samples)
        return np.asarray(np.where(rows < 0, labels.get_indexer(self.genotype_ids), rows))


def match_samples(grids: Mapping[str, Grid]) -> tuple[Roster, dict[str, Grid]]:
    """Match the inputs, whose rows have the genotypes' IDs, and relabel them by the roster's."""
    ids = {role: grid.rows for role, grid in grids.items()}
    mapped = {role: grid.own_ids for role, grid in grids.items() if grid.own_ids is not None}
    for role, own in mapped.items():
        check_labels(grids[role].source, "sample", own)
        ids[role] = ids[role].unique()
    names = {role: grid.source for role, grid in grids.items()}
    for role in list(ids)[1:]:
        matching.shared_samples({"genotypes": ids["genotypes"], role: ids[role]}, names)

    relabelled = dict(grids)
    if any(grids[role].rows.has_duplicates for role in mapped):
        relabelled |= {role: replace(grids[role], rows=own) for role, own in mapped.items()}
    typed = pd.concat(
        pd.Series(grid.rows, relabelled[role].rows, object)[grid.rows.isin(ids["genotypes"])]
        for role, grid in grids.items()
        if role not in ("genotypes", "covariates")
    )
    typed = typed[~typed.index.duplicated()].sort_index()
    samples, genotypes = text_index(typed.index), text_index(typed)
    check_count("The study", "samples", len(samples))
    own = {role: grid.rows for role, grid in relabelled.items()}
    unmatched = matching.unmatched_samples(own, samples.append(genotypes))
    notes = matching.near_matches(ids) + matching.losses(ids, genotypes)
    return Roster(samples, genotypes, unmatched, notes), relabelled
