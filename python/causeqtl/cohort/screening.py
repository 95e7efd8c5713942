"""The checks of a study's samples and layers, which are made once, whatever the trait."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.cohort import events
from causeqtl.cohort.checks import codes
from causeqtl.cohort.checks.library_sizes import size_factors
from causeqtl.cohort.checks.lines import Lines, find_lines
from causeqtl.cohort.checks.local_eqtls import MOST_GENES
from causeqtl.cohort.checks.mix_ups import find_mix_ups
from causeqtl.cohort.events import Event
from causeqtl.cohort.panel import draw_panel, standardised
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

GENES_FOR_CODES = 5000  # the most genes on which a covariate's whole numbers are tested
CALLS_FOR_DEPTHS = 5_000_000  # the most that size factors are compared with, to bound the work
# A gene that is tied or missing in more of the samples is left out of the checks, since its tests
# would rest on a few samples.
MOST_TIED = 0.5


@dataclass(frozen=True)
class Screening:
    """A screening holds what the calls and the layers show about all of a study's samples."""

    lines: Lines
    size_factors: dict[str, Floats]  # for each layer of raw counts, what to divide a sample by
    mixed_up: Mask  # the samples whose expression does not match their genotypes
    covariates: pd.DataFrame  # floats, or text for categories
    undecided: tuple[str, ...]  # whole numbers that are slopes, unless a trait shows otherwise
    events: list[Event]

    def scaled(self, trait: Trait) -> Trait:
        """Scales a gene that serves as the trait as the other genes are."""
        if not trait.feature or trait.levels:
            return trait
        layer_name = trait.feature[0]
        if layer_name not in self.size_factors:
            return trait
        return replace(trait, values=trait.values / self.size_factors[layer_name])

    def categories_for(self, trait: Trait, runtime: Runtime) -> tuple[str, ...]:
        """Lists the undecided covariates that act on this trait as categories."""
        if not self.undecided:
            return ()
        values = trait.values[np.newaxis].copy()
        rank_normalise(values, runtime.job())
        return tuple(
            codes.acting_as_categories(self.covariates, self.undecided, values, codes.TRAIT_LEVEL)
        )

    def with_categories(self, names: Sequence[str]) -> "Screening":
        """Decides that these covariates are categories."""
        categorical = {name: as_categories(self.covariates[name]) for name in names}
        undecided = tuple(name for name in self.undecided if name not in names)
        return replace(self, covariates=self.covariates.assign(**categorical), undecided=undecided)


class _LayerFindings(NamedTuple):
    mixed_up: Indices  # among the study's samples
    categorical: list[str]  # the undecided covariates that act on the genes as categories
    events: list[Event]


def screen(selection: Selection, traits: Sequence[Trait], runtime: Runtime) -> Screening:
    """Looks for replicates, and in all genes for raw counts, mixed-up samples and coded batches."""
    study = selection.study
    # A trait may be known for any sample; without one, only those with a layer are analysed.
    compared = np.arange(len(study.samples)) if traits else np.flatnonzero(study.with_layers())
    lines = find_lines(selection, compared)
    sizes = _size_factors_by_layer(study, traits) if selection.settings.scale_counts else {}

    mixed_up = np.zeros(len(study.samples), bool)
    categorical: list[str] = []
    happened: list[Event] = []
    for name in study.layer_names:
        findings = _screen_layer(selection, name, lines, sizes.get(name), runtime)
        mixed_up[findings.mixed_up] = True
        categorical += findings.categorical
        if len(study.layer_names) > 1:
            happened += [events.InLayer(name, event) for event in findings.events]
        else:
            happened += findings.events
    screening = Screening(
        lines, sizes, mixed_up, selection.covariates, selection.undecided, happened
    )
    return screening.with_categories(categorical)


def _size_factors_by_layer(study: Study, traits: Sequence[Trait]) -> dict[str, Floats]:
    """Gives the size factors of all samples, in each layer of raw counts that is used."""
    trait_layers = [trait.feature[0] for trait in traits if trait.feature]
    by_layer = {}
    for name in dict.fromkeys([*study.layer_names, *trait_layers]):
        layer = study.layers[name]
        factors = size_factors(layer.values, partial(_spread_markers, study, layer.samples))
        if factors is not None:
            by_layer[name] = np.ones(len(study.samples))
            by_layer[name][layer.samples] = factors
    return by_layer


def _spread_markers(study: Study, samples: Indices) -> Floats:
    """Reads standardised (markers, samples) from all over the genome."""
    return standardised(draw_panel(study, samples, CALLS_FOR_DEPTHS // len(samples)).dosages)


def _screen_layer(
    selection: Selection, name: str, lines: Lines, study_sizes: Floats | None, runtime: Runtime
) -> _LayerFindings:
    """Checks one layer for mixed-up samples, and for covariates that act on it as categories."""
    study = selection.study.only(name)
    samples = study.layer.samples
    happened: list[Event] = []
    sizes = None
    if study_sizes is not None:
        sizes = study_sizes[samples]
        happened.append(events.CountsScaled(float(sizes.max() / sizes.min())))

    mismatched = np.zeros(len(samples), bool)
    placed = positions.is_placed(study.genes)
    if (
        selection.settings.check_mix_ups
        and placed.any()
        and positions.is_placed(selection.study.markers).any()
    ):
        genes = _variable_genes(study, placed, sizes, 2 * MOST_GENES, runtime)
        mismatched, mix_up_events = find_mix_ups(study, genes, lines.genotypes[samples])
        happened += mix_up_events

    categorical = []
    if selection.undecided:
        genes = _variable_genes(study, np.ones_like(placed), sizes, GENES_FOR_CODES, runtime)
        categorical = codes.acting_as_categories(
            selection.covariates.iloc[samples], selection.undecided, genes.values, codes.LEVEL
        )
    return _LayerFindings(samples[mismatched], categorical, happened)


def _variable_genes(
    study: Study, among: Mask, sizes: Floats | None, most: int, runtime: Runtime
) -> Layer:
    """Takes the most variable of the genes marked, highest first, scaled and rank-normalised."""
    candidates = np.flatnonzero(among)
    given = study.layer.values
    deviations = [
        mean_filled(given[candidates[block]]).std(axis=1)
        for block in blocks(len(candidates), given.shape[1])
    ]
    rows = candidates[np.argsort(-np.concatenate(deviations), kind="stable")[:most]]
    values = given[rows] if sizes is None else given[rows] / sizes
    tied_shares = rank_normalise(values, runtime.job())  # changes the values in place
    missing_shares = np.isnan(values).mean(axis=1)
    genes = Layer(study.gene_ids[rows], rows, values, tied_shares)
    return genes.take(tied_shares + missing_shares <= MOST_TIED)
