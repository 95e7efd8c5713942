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

    A sample goes by the ID of its genotype. If any input has several samples of one genotype, the
    samples keep the IDs that they had before the sample map.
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
    original_ids = {role: grid.own_ids for role, grid in grids.items() if grid.own_ids is not None}
    for role, labels in original_ids.items():
        check_labels(grids[role].source, "sample", labels)
        ids[role] = ids[role].unique()
    names = {role: grid.source for role, grid in grids.items()}
    for role in ids:
        if role != "genotypes":
            matching.shared_samples({"genotypes": ids["genotypes"], role: ids[role]}, names)

    relabelled = dict(grids)
    has_replicates = any(grids[role].rows.has_duplicates for role in original_ids)
    if has_replicates:
        for role, labels in original_ids.items():
            relabelled[role] = replace(grids[role], rows=labels)
    sample_ids = {role: grid.rows for role, grid in relabelled.items()}
    genotype_of_sample = _genotypes_of_measured(grids, sample_ids, ids["genotypes"])
    samples = text_index(genotype_of_sample.index)
    genotypes = text_index(genotype_of_sample)
    check_count("The study", "samples", len(samples))
    unmatched = matching.unmatched_samples(sample_ids, samples.append(genotypes))
    notes = matching.near_matches(ids) + matching.losses(ids, genotypes)
    return Roster(samples, genotypes, unmatched, notes), relabelled


def _genotypes_of_measured(
    grids: Mapping[str, Grid], sample_ids: Mapping[str, pd.Index], genotyped: pd.Index
) -> pd.Series:
    """Give the genotype's ID of each genotyped sample that has a layer or a phenotype, sorted."""
    # Genotypes alone are a panel for LD, of which every sample counts.
    roles = [role for role in grids if role not in ("genotypes", "covariates")] or ["genotypes"]
    parts = []
    for role in roles:
        genotypes = pd.Series(grids[role].rows, sample_ids[role], object)
        parts.append(genotypes[grids[role].rows.isin(genotyped)])
    joined = pd.concat(parts)
    return joined[~joined.index.duplicated()].sort_index()
