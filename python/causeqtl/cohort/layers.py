"""A layer that is prepared on its own samples, which need not be those of the trait."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.limits import FEWEST_SAMPLES
from causeqtl.cohort import events, filters
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.kinship import Kinship, find_structure
from causeqtl.cohort.samples import NO_TRAIT, Cohort, gather_cohort
from causeqtl.cohort.screening import Screening
from causeqtl.cohort.selection import Selection
from causeqtl.data.dropped import Dropped
from causeqtl.data.layers import Layer
from causeqtl.execution.runtime import Runtime
from causeqtl.stats.ranks import rank_normalise


class OwnLayer(NamedTuple):
    """This is what a layer's preparation has in common for all traits."""

    selection: Selection
    cohort: Cohort
    genes: Layer
    kinship: Kinship | None

    @classmethod
    def of(cls, selection: Selection, screening: Screening, runtime: Runtime) -> "OwnLayer":
        cohort = gather_cohort(selection, screening, None, True, runtime)
        genes = prepared_genes(selection, cohort, selection.genes)
        return cls(selection, cohort, genes, find_structure(cohort, selection.relatedness)[0])


def prepared_genes(selection: Selection, cohort: Cohort, rows: Indices) -> Layer:
    """Filters and transforms these of the study's genes."""
    rows = filters.usable_genes(cohort, rows, selection.settings)
    return transformed(
        selection, cohort, cohort.study.gene_ids[rows], rows, cohort.expression(rows)
    )


def transformed(
    selection: Selection, cohort: Cohort, ids: pd.Index, rows: Indices, values: Floats
) -> Layer:
    """Rank-normalises (features, samples) in place, if the settings ask for that."""
    ranked = selection.settings.transform == "rank_normal"
    tied = rank_normalise(values, cohort.runtime.job()) if ranked else np.zeros(len(rows))
    return Layer(ids, rows, values, tied)


def all_samples(cohort: Cohort, layers: Sequence[OwnLayer]) -> Cohort:
    """Widens a trait's cohort to the layers' samples, for the imputation of their genotypes."""
    cohorts = [*(layer.cohort for layer in layers), cohort]
    rows = np.unique(np.concatenate([own.rows for own in cohorts]))
    known = pd.concat([pd.DataFrame(own.categories) for own in cohorts]).groupby(level=0).first()
    return replace(
        cohort, rows=rows, categories=dict(known.reindex(cohort.study.samples[rows]).items())
    )


def on_shared_samples(genome: Genome, layer: Cohort) -> Genome | None:
    """Gives a trait's genome on the samples that have a layer too, unless those are too few."""
    if np.isin(genome.cohort.rows, layer.rows).sum() < FEWEST_SAMPLES:
        return None
    cohort = genome.cohort.shared_with(layer)
    if cohort.design.degrees_of_freedom < FEWEST_SAMPLES - 2 + genome.coding.rank:
        return None
    places = genome.cohort.rows.searchsorted(cohort.rows)
    return genome.on(
        cohort, genome.kinship.on(places, cohort.adjustment) if genome.kinship else None
    )


def with_layers_account(cohort: Cohort, layers: Sequence[Cohort]) -> Cohort:
    """Adds to a trait's cohort what was dropped from the layers, and done to them."""
    study, happened, rows = cohort.study, list(cohort.events), list(cohort.dropped.rows)
    for layer in layers:
        name = layer.study.layer.name
        # In a study of several layers, a reason must say in which one it holds.
        rows += [
            (kind, own, reason + f" in {name}" * (kind == "gene" and len(layers) > 1))
            for kind, own, reason in layer.dropped.rows
            if reason != f"not in {name}" and kind != "covariate"
        ]
        happened += [events.InLayer(name, e) for e in layer.events if e not in cohort.events]
    # A sample that lacks only the trait is not dropped if a layer uses it.
    used = study.samples[np.concatenate([layer.profiled.samples for layer in layers])].tolist()
    accounted = {
        *used,
        *(own for kind, own, reason in rows if kind == "sample" and reason != NO_TRAIT),
    }
    rows = [row for row in dict.fromkeys(rows) if row[2] != NO_TRAIT or row[1] not in accounted]
    sizes = {
        layer.study.layer.name: (len(layer.rows), int(np.isin(layer.rows, cohort.rows).sum()))
        for layer in layers
    }
    if set(sizes.values()) != {(len(cohort.rows),) * 2}:
        happened.append(events.MappedApart(len(cohort.rows), sizes))
    return replace(cohort, dropped=Dropped(rows), events=happened)
