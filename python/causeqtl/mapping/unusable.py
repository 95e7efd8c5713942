"""The features that can be no candidates for a trait, since they are that trait or copy it."""

from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.checks.copies import COPY, IS_COPY, IS_TRAIT, likeness_to
from causeqtl.cohort.layers import transformed
from causeqtl.cohort.preparation import Prepared


class Unusable(NamedTuple):
    layer: str
    row: int
    id: str
    reason: str


def unusable_features(prepared: Prepared, numbers: Indices) -> list[list[Unusable]]:
    """Lists them for each of these of the prepared traits."""
    found = [list[Unusable]() for _ in numbers]
    for layer in prepared.layers:
        name, ids = layer.cohort.study.layer.name, layer.genes.ids
        for own, number, alike in zip(
            found, numbers, _likeness(prepared, layer, numbers), strict=True
        ):
            reasons = dict.fromkeys(np.flatnonzero(alike > COPY).tolist(), IS_COPY)
            if (
                (feature := prepared.traits[number].feature)
                and feature[0] == name
                and feature[1] in ids
            ):
                reasons[ids.get_loc(feature[1])] = IS_TRAIT
            where = f" in {name}" * (len(prepared.layers) > 1)
            own += [Unusable(name, row, ids[row], why + where) for row, why in reasons.items()]
    return found


def _likeness(prepared: Prepared, layer: Prepared, numbers: Indices) -> Floats:
    """Correlates traits and features on the samples that have both, as (traits, features)."""
    selection, genes = layer.selection, layer.genes
    if not selection.settings.check_genes or not (layer is prepared or layer.shared):
        return np.zeros((len(numbers), 0))
    cohort, traits, values = layer.cohort, prepared.phenotypes.take(numbers), genes.values
    if layer.shared:
        cohort = layer.shared.cohort
        given = np.array([prepared.traits[number].values[cohort.rows] for number in numbers])
        traits = transformed(selection, cohort, traits.ids, traits.rows, given)
        if len(cohort.rows) < len(layer.cohort.rows):
            given = cohort.expression(genes.rows)
            values = transformed(selection, cohort, genes.ids, genes.rows, given).values
    return likeness_to(cohort, values, cohort.residuals(traits.values))
