"""The checks of a study's samples and layers, which are made once, whatever the trait."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Mask
from causeqtl.cohort import events
from causeqtl.cohort.checks import codes
from causeqtl.cohort.checks.library_sizes import size_factors
from causeqtl.cohort.checks.lines import Lines, find_lines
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
    """A screening holds what the calls and the layers show about all of a study's samples."""

    lines: Lines
    size_factors: dict[str, Floats]  # that a layer of raw counts is divided by
    mixed_up: Mask
    covariates: pd.DataFrame  # floats, or text for categories
    undecided: tuple[str, ...]  # whole numbers that are slopes, unless a trait shows otherwise
    events: list[Event]

    def scaled(self, trait: Trait) -> Trait:
        """Scales a gene that serves as the trait as the other genes are."""
        if not trait.feature or trait.levels or trait.feature[0] not in self.size_factors:
            return trait
        return replace(trait, values=trait.values / self.size_factors[trait.feature[0]])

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


def screen(selection: Selection, traits: Sequence[Trait], runtime: Runtime) -> Screening:
    """Looks for replicates, and in all genes for raw counts, mixed-up samples and coded batches."""
    study, count = selection.study, len(selection.study.samples)
    lines = find_lines(selection, np.flatnonzero(study.with_layers() | bool(traits)))
    sizes, mixed_up, happened, coded = {}, np.zeros(count, bool), list[Event](), list[str]()
    of_traits = [trait.feature[0] for trait in traits if trait.feature]
    for name in (
        dict.fromkeys([*study.layer_names, *of_traits]) if selection.settings.scale_counts else ()
    ):
        if (own := size_factors(study.layers[name].values)) is not None:
            sizes[name] = np.ones(count)
            sizes[name][study.layers[name].samples] = own

    for name in study.layer_names:
        layer, found = study.only(name), list[Event]()
        samples, placed = layer.layer.samples, positions.is_placed(layer.genes)
        if (own := sizes[name][samples] if name in sizes else None) is not None:
            found.append(events.CountsScaled(float(own.max() / own.min())))
        if (
            selection.settings.check_mix_ups
            and placed.any()
            and positions.is_placed(study.markers).any()
        ):
            wrong, more = find_mix_ups(
                layer, _variable_genes(layer, placed, own, 2 * MOST_GENES, runtime)
            )
            mixed_up[samples[wrong]], found = True, found + more
        if selection.undecided:
            genes = _variable_genes(layer, np.ones_like(placed), own, GENES_FOR_CODES, runtime)
            covariates = selection.covariates.iloc[samples]
            coded += codes.acting_as_categories(
                covariates, selection.undecided, genes.values, codes.LEVEL
            )
        happened += [
            events.InLayer(name, event) if len(study.layer_names) > 1 else event for event in found
        ]
    screening = Screening(
        lines, sizes, mixed_up, selection.covariates, selection.undecided, happened
    )
    return screening.with_categories(coded)


def _variable_genes(
    study: Study, among: Mask, sizes: Floats | None, most: int, runtime: Runtime
) -> Layer:
    """Scales and rank-normalises the most variable of the genes marked, in that order."""
    rows, given = np.flatnonzero(among), study.layer.values
    spreads = [
        mean_filled(given[rows[own]]).std(axis=1) for own in blocks(len(rows), given.shape[1])
    ]
    rows = rows[np.argsort(-np.concatenate(spreads), kind="stable")[:most]]
    values = given[rows] if sizes is None else given[rows] / sizes
    genes = Layer(study.gene_ids[rows], rows, values, rank_normalise(values, runtime.job()))
    return genes.take(genes.tied + np.isnan(values).mean(axis=1) <= MOST_TIED)
