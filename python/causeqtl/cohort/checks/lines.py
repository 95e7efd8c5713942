"""Which samples are replicates: those of one genotype, whether that is declared or found."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Indices, Mask
from causeqtl.cohort.checks.chance_matches import USUAL_DIFFERENCE
from causeqtl.cohort.checks.duplicates import duplicate_sets
from causeqtl.cohort.panel import Panel, draw_panel, standardised
from causeqtl.cohort.selection import Selection

PANEL_SIZE = 2000


@dataclass(frozen=True)
class Lines:
    """A line is the samples that are averaged. Arrays have an entry for each sample of a study.

    Samples of one genotype are several lines only if they differ in an interacting covariate.
    """

    leaders: Indices  # the sample whose calls stand for its line
    genotypes: Indices  # numbered
    duplicates: list[Indices]  # the sets of samples that only their calls show to be one genotype
    families: pd.Series | None  # as stated, unless they only name the genotypes
    compared: Indices  # the samples whose calls were compared: one of each declared genotype
    compared_panel: Panel

    def whole_lines(self, marked: Mask) -> Mask:
        """Marks every sample whose line has a marked one."""
        return np.isin(self.leaders, self.leaders[marked])

    def panel(self, selection: Selection, rows: Indices) -> Panel:
        """Gives a panel of these samples, without drawing it again if they are those compared."""
        if np.array_equal(rows, self.compared):
            return self.compared_panel
        return draw_panel(selection.study, rows, PANEL_SIZE)


def find_lines(selection: Selection, among: Indices) -> Lines:
    """Joins the samples that share a genotype. Calls are compared only `among` these."""
    study = selection.study
    families = selection.relatedness.families
    genotypes = study.roster.genotype_ids.factorize()[0]
    _, first_of_genotype = np.unique(genotypes[among], return_index=True)
    compared = np.sort(among[first_of_genotype])
    panel = draw_panel(study, compared, PANEL_SIZE)

    duplicates = []
    has_replicates = len(compared) < len(among)
    if families is not None and _are_genotypes(families.iloc[compared], panel, has_replicates):
        family_numbers = pd.factorize(families)[0]
        genotypes = np.where(family_numbers < 0, genotypes, len(genotypes) + family_numbers)
        families = None
    elif selection.settings.drop_duplicates:
        duplicates = [compared[members] for members in duplicate_sets(panel)]
        genotypes = _merged(genotypes, duplicates)
    leaders = _leaders(selection, genotypes, compared, panel)
    return Lines(leaders, genotypes, duplicates, families, compared, panel)


def _are_genotypes(families: pd.Series, panel: Panel, has_replicates: bool) -> bool:
    """Says whether the families only name genotypes: their members differ as duplicates do."""
    degrees_of_freedom = families.count() - families.nunique()
    if degrees_of_freedom == 0:  # each family has one of the declared genotypes
        return has_replicates
    if len(panel.dosages) == 0:
        return False
    known = families.notna().to_numpy()
    calls = pd.DataFrame(standardised(panel.dosages).T[known])
    deviations = calls - calls.groupby(families.to_numpy()[known]).transform("mean")
    within_variance = (deviations**2).sum().mean() / degrees_of_freedom
    return bool(within_variance < USUAL_DIFFERENCE)


def _merged(genotypes: Indices, duplicates: list[Indices]) -> Indices:
    """Gives all genotypes in each set of duplicates the number of the first."""
    new_numbers = np.arange(len(genotypes))
    for members in duplicates:
        new_numbers[genotypes[members]] = genotypes[members[0]]
    return new_numbers[genotypes]


def _leaders(selection: Selection, genotypes: Indices, compared: Indices, panel: Panel) -> Indices:
    """Gives each sample the best of those with its genotype and its interacting covariates."""
    leaders = np.arange(len(genotypes))
    if not pd.Index(genotypes).has_duplicates:
        return leaders
    order = _best_first(selection, compared, panel)
    keys = [genotypes[order]]
    keys += [selection.covariates[name].to_numpy()[order] for name in selection.interactions]
    leaders[order] = pd.Series(order).groupby(keys, dropna=False).transform("first")
    return leaders


def _best_first(selection: Selection, compared: Indices, panel: Panel) -> Indices:
    """Orders the samples by known relatedness, missing calls, and then the calls themselves.

    The calls break ties, so that the order does not depend on the samples' names.
    """
    genotype_ids = selection.study.roster.genotype_ids
    missing_counts = np.isnan(panel.dosages).sum(axis=0)
    order = np.lexsort((*np.nan_to_num(panel.dosages), missing_counts))
    genotype_ranks = pd.Series(np.argsort(order), genotype_ids[compared])
    sample_ranks = genotype_ranks.reindex(genotype_ids).to_numpy()
    return np.lexsort((sample_ranks, *selection.relatedness.lacking().values()))
