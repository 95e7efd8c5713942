"""A layer that is prepared on its own samples, which need not be those of the trait."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices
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

# Fisher's z has the variance 1 / (n - 3), which is two degrees of freedom beyond the mean's.
TAKEN_BY_A_CORRELATION = 2


class OwnLayer(NamedTuple):
    """A layer on its own samples is prepared once for all traits."""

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
    rows = np.unique(np.concatenate([part.rows for part in cohorts]))
    known = pd.concat([pd.DataFrame(part.categories) for part in cohorts]).groupby(level=0).first()
    return replace(
        cohort, rows=rows, categories=dict(known.reindex(cohort.study.samples[rows]).items())
    )


def on_shared_samples(genome: Genome, layer: Cohort) -> Genome | None:
    """Gives a trait's genome on the samples that have a layer too, if they can show anything.

    The correlation of a trait and a gene, given a locus, needs a degree of freedom of its own.
    """
    needed = genome.coding.rank + TAKEN_BY_A_CORRELATION + 1
    if np.isin(genome.cohort.rows, layer.rows).sum() <= needed:
        return None
    cohort = genome.cohort.shared_with(layer)
    if cohort.design.degrees_of_freedom < needed:
        return None
    kinship = None
    if genome.kinship:
        places = genome.cohort.rows.searchsorted(cohort.rows)
        kinship = genome.kinship.on(places, cohort.adjustment)
    return genome.on(cohort, kinship)


def with_layers_account(cohort: Cohort, layers: Sequence[Cohort]) -> Cohort:
    """Adds to a trait's cohort what was dropped from the layers, and done to them."""
    happened = list(cohort.events)
    sizes = {}
    for layer in layers:
        name = layer.study.layer.name
        happened += [
            events.InLayer(name, event) for event in layer.events if event not in cohort.events
        ]
        shared_count = int(np.isin(layer.rows, cohort.rows).sum())
        sizes[name] = (len(layer.rows), shared_count)
    all_the_same = (len(cohort.rows), len(cohort.rows))
    if set(sizes.values()) != {all_the_same}:
        happened.append(events.MappedApart(len(cohort.rows), sizes))
    return replace(cohort, dropped=_dropped_anywhere(cohort, layers), events=happened)


def _dropped_anywhere(cohort: Cohort, layers: Sequence[Cohort]) -> Dropped:
    rows = list(cohort.dropped.rows)
    for layer in layers:
        layer_name = layer.study.layer.name
        for kind, name, reason in layer.dropped.rows:
            if kind == "covariate" or reason == f"not in {layer_name}":
                continue
            # In a study of several layers, a reason must say in which one it holds.
            needs_layer = kind == "gene" and len(layers) > 1
            rows.append((kind, name, f"{reason} in {layer_name}" if needs_layer else reason))

    # A sample that lacks only the trait is not dropped if a layer uses it.
    used = np.concatenate([layer.profiled.samples for layer in layers])
    accounted_for = set(cohort.study.samples[used])
    accounted_for |= {
        name for kind, name, reason in rows if kind == "sample" and reason != NO_TRAIT
    }
    return Dropped(
        [
            (kind, name, reason)
            for kind, name, reason in dict.fromkeys(rows)
            if reason != NO_TRAIT or name not in accounted_for
        ]
    )
