"""Which samples are replicates: those of one genotype, whether that is declared or found."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Indices, Mask
from causeqtl.cohort.checks.duplicates import USUAL_DIFFERENCE, duplicate_sets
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
    found: list[Indices]  # the sets of samples that only their calls show to be one genotype
    families: pd.Series | None  # as stated, unless they only name the genotypes
    drawn: tuple[Indices, Panel]  # some samples, and their panel

    def whole(self, marked: Mask) -> Mask:
        """Marks every sample whose line has a marked one."""
        return np.isin(self.leaders, self.leaders[marked])

    def panel(self, selection: Selection, rows: Indices) -> Panel:
        samples, panel = self.drawn
        return (
            panel
            if np.array_equal(rows, samples)
            else draw_panel(selection.study, rows, PANEL_SIZE)
        )


def find_lines(selection: Selection, among: Indices) -> Lines:
    """Joins the samples that share a genotype; by their calls, only those `among` these."""
    study, families = selection.study, selection.relatedness.families
    genotypes = study.roster.genotype_ids.factorize()[0]
    rows = np.sort(among[np.unique(genotypes[among], return_index=True)[1]])
    panel, found = draw_panel(study, rows, PANEL_SIZE), []
    if families is not None and _name_genotypes(families.iloc[rows], panel, len(rows) < len(among)):
        named = pd.factorize(families)[0]
        genotypes, families = np.where(named < 0, genotypes, len(genotypes) + named), None
    elif selection.settings.drop_duplicates:
        found = [rows[own] for own in duplicate_sets(panel)]
        merged = np.arange(len(genotypes))
        for own in found:
            merged[genotypes[own]] = genotypes[own[0]]
        genotypes = merged[genotypes]

    leaders = np.arange(len(genotypes))
    if pd.Index(genotypes).has_duplicates:
        keys = [
            genotypes,
            *(selection.covariates[name].to_numpy() for name in selection.interactions),
        ]
        order = _best_first(selection, rows, panel)
        by_line = pd.Series(order).groupby([key[order] for key in keys], dropna=False)
        leaders[order] = by_line.transform("first")
    return Lines(leaders, genotypes, found, families, (rows, panel))


def _name_genotypes(families: pd.Series, panel: Panel, replicated: bool) -> bool:
    """Says whether the members of a family differ no more than duplicates do."""
    known, spare = families.notna().to_numpy(), families.count() - families.nunique()
    if not spare or not len(panel.dosages):
        return replicated and not spare
    calls = pd.DataFrame(standardised(panel.dosages).T[known])
    within = calls - calls.groupby(families.to_numpy()[known]).transform("mean")
    return bool((within**2).sum().mean() / spare < USUAL_DIFFERENCE)


def _best_first(selection: Selection, rows: Indices, panel: Panel) -> Indices:
    """Orders the samples by known relatedness, missing calls, and then the calls themselves."""
    declared = selection.study.roster.genotype_ids
    missing = np.isnan(panel.dosages)
    order = np.lexsort((*np.nan_to_num(panel.dosages), missing.sum(axis=0)))
    ranks = pd.Series(np.argsort(order), declared[rows]).reindex(declared).to_numpy()
    return np.lexsort((ranks, *selection.relatedness.lacking().values()))
