"""The checks of a study's expression, which are made once, whatever the trait."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Mask
from causeqtl.cohort import events
from causeqtl.cohort.checks import codes
from causeqtl.cohort.checks.library_sizes import size_factors
from causeqtl.cohort.checks.mix_ups import MOST_GENES, find_mix_ups
from causeqtl.cohort.events import Event
from causeqtl.cohort.selection import Selection
from causeqtl.data import positions
from causeqtl.data.covariates import as_categories
from causeqtl.data.layers import Layer
from causeqtl.data.loci import blocks
from causeqtl.data.traits import Trait
from causeqtl.execution.runtime import Runtime
from causeqtl.stats.adjustment import mean_filled
from causeqtl.stats.ranks import rank_normalise
from causeqtl.study import Study

GENES_FOR_CODES = 5000
MOST_TIED = 0.5  # or missing; beyond that, a gene's tests would rest on a few samples


@dataclass(frozen=True)
class Screening:
    """A screening holds what the expression shows about all of a study's samples."""

    size_factors: Floats | None  # that raw counts are divided by
    mixed_up: Mask
    covariates: pd.DataFrame  # floats, or text for categories
    undecided: tuple[str, ...]  # whole numbers that are slopes, unless a trait shows otherwise
    events: list[Event]

    def scaled(self, gene: Trait) -> Trait:
        """Scales a gene that serves as the trait as the other genes are."""
        if self.size_factors is None or gene.levels:
            return gene
        return replace(gene, values=gene.values / self.size_factors)

    def categories_for(self, trait: Trait, runtime: Runtime) -> tuple[str, ...]:
        """Lists the undecided covariates that act on this trait as categories."""
        if not self.undecided:
            return ()
        rank_normalise(values := trait.values[np.newaxis].copy(), runtime.job())
        return tuple(
            codes.acting_as_categories(self.covariates, self.undecided, values, codes.TRAIT_LEVEL)
        )

    def with_categories(self, names: Sequence[str]) -> "Screening":
        coded = {name: as_categories(self.covariates[name]) for name in names}
        undecided = tuple(name for name in self.undecided if name not in names)
        return replace(self, covariates=self.covariates.assign(**coded), undecided=undecided)


def screen(selection: Selection, runtime: Runtime) -> Screening:
    """Looks for raw counts, mixed-up samples and coded batches, in all genes of the study."""
    study, settings, happened = selection.study, selection.settings, list[Event]()
    sizes = size_factors(study.expression_values) if settings.scale_counts else None
    if sizes is not None:
        happened.append(events.CountsScaled(float(sizes.max() / sizes.min())))

    mixed_up, placed = np.zeros(len(study.samples), bool), positions.is_placed(study.genes)
    if settings.check_mix_ups and placed.any() and positions.is_placed(study.markers).any():
        genes = _variable_genes(study, placed, sizes, 2 * MOST_GENES, runtime)
        mixed_up, found = find_mix_ups(study, genes)
        happened += found

    screening = Screening(sizes, mixed_up, selection.covariates, selection.undecided, happened)
    if not selection.undecided:
        return screening
    genes = _variable_genes(study, np.ones_like(placed), sizes, GENES_FOR_CODES, runtime)
    return screening.with_categories(
        codes.acting_as_categories(
            selection.covariates, selection.undecided, genes.values, codes.LEVEL
        )
    )


def _variable_genes(
    study: Study, among: Mask, sizes: Floats | None, most: int, runtime: Runtime
) -> Layer:
    """Scales and rank-normalises the most variable of the genes marked, in that order."""
    rows, given = np.flatnonzero(among), study.expression_values
    spreads = [
        mean_filled(given[rows[own]]).std(axis=1) for own in blocks(len(rows), given.shape[1])
    ]
    rows = rows[np.argsort(-np.concatenate(spreads), kind="stable")[:most]]
    values = given[rows] if sizes is None else given[rows] / sizes
    genes = Layer(study.gene_ids[rows], rows, values, rank_normalise(values, runtime.job()))
    return genes.take(genes.tied + np.isnan(values).mean(axis=1) <= MOST_TIED)
