"""The features that can be no candidates for a trait, since they are that trait or copy it.

A preparation keeps them, so that many traits can share it. Each trait then sets them aside.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from causeqtl.cohort.checks.copies import COPY, IS_COPY, IS_TRAIT, Likeness, near_copies_of
from causeqtl.cohort.layers import transformed
from causeqtl.cohort.preparation import Prepared, prepare
from causeqtl.cohort.selection import Selection
from causeqtl.data.traits import Trait
from causeqtl.execution.runtime import Runtime, one_blas_thread


class Unusable(NamedTuple):
    layer: str
    row: int  # in the prepared layer
    id: str
    reason: str


def unusable_features(prepared: Prepared) -> list[list[Unusable]]:
    """Lists the unusable features of all layers, for each of the prepared traits."""
    by_trait: list[list[Unusable]] = [[] for _ in prepared.traits]
    for layer in prepared.layers:
        name = layer.cohort.study.layer.name
        where = f" in {name}" if len(prepared.layers) > 1 else ""
        for number, likeness in enumerate(_near_copies(prepared, layer)):
            for row, reason in _reasons(prepared.traits[number], layer, likeness).items():
                by_trait[number].append(Unusable(name, row, layer.genes.ids[row], reason + where))
    return by_trait


def prepare_without_unusable(
    selection: Selection, traits: Sequence[Trait], runtime: Runtime
) -> Iterator[Prepared]:
    """Prepares the study for triplets, which are scored with every gene that it holds.

    A trait that has unusable features or near copies gets a study to itself, which lacks the
    former and marks the latter.
    """
    for prepared in prepare(selection, traits, runtime):
        with runtime.stage("Preparing"), one_blas_thread():
            near_copies = _near_copies(prepared, prepared)
        unaffected = []
        for number, likeness in enumerate(near_copies):
            reasons = _reasons(prepared.traits[number], prepared, likeness)
            if reasons or likeness:
                yield _set_aside(prepared.for_traits([number]), reasons, likeness)
            else:
                unaffected.append(number)
        if unaffected:
            yield prepared.for_traits(unaffected)


def _set_aside(prepared: Prepared, reasons: dict[int, str], likeness: Likeness) -> Prepared:
    rows = np.arange(len(prepared.genes))
    failures = {
        reason: np.isin(rows, [row for row in reasons if reasons[row] == reason])
        for reason in (IS_TRAIT, IS_COPY)
    }
    return replace(prepared, near_copies=np.isin(rows, list(likeness))).without_genes(failures)


def _reasons(trait: Trait, layer: Prepared, likeness: Likeness) -> dict[int, str]:
    """Says why each of a layer's unusable features is so, by its row."""
    reasons = {row: IS_COPY for row, correlation in likeness.items() if correlation > COPY}
    if trait.feature:
        layer_name, feature_id = trait.feature
        if layer_name == layer.cohort.study.layer.name and feature_id in layer.genes.ids:
            reasons[layer.genes.ids.get_loc(feature_id)] = IS_TRAIT
    return reasons


def _near_copies(prepared: Prepared, layer: Prepared) -> list[Likeness]:
    """Compares each prepared trait with a layer's features, on the samples that have both."""
    selection = layer.selection
    if layer is prepared and selection.settings.check_genes:
        return near_copies_of(
            prepared.phenotypes.values, layer.genes.values, layer.cohort, layer.is_ranked
        )
    if layer.shared is None or not selection.settings.check_genes:
        return [{} for _ in prepared.traits]

    # A copy has the trait's ranks only if both are ranked among the same samples.
    cohort = layer.shared.cohort
    given = np.array([trait.values[cohort.rows] for trait in prepared.traits])
    traits = transformed(
        selection, cohort, prepared.phenotypes.ids, prepared.phenotypes.rows, given
    )
    genes = layer.genes
    if len(cohort.rows) < len(layer.cohort.rows):
        genes = transformed(selection, cohort, genes.ids, genes.rows, cohort.expression(genes.rows))
    return near_copies_of(traits.values, genes.values, cohort, layer.is_ranked)
