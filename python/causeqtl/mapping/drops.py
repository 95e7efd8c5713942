"""The drop in a trait's LOD at a locus when one feature after another is held fixed."""

import numpy as np

from causeqtl.base.arrays import Columns, Floats, Indices, Mask, lowest
from causeqtl.data.columns import joined
from causeqtl.data.loci import blocks
from causeqtl.mapping.judging import JudgedLocus
from causeqtl.mapping.profiles import adjusted
from causeqtl.mapping.sides import LayerSides, Overlap
from causeqtl.stats.design import row_products
from causeqtl.stats.scan import Scan, lod

CONTENDERS = 100  # features get their exact drop, chosen by a rough one
# Of a larger layer, a plot of drops has so many of the lowest, and so many spread over the rest.
LOWEST_DROPS = 500
OTHER_DROPS = 2000


def drop_table(judged: JudgedLocus) -> Columns:
    """Lists the trait's LOD with no feature held fixed, as the empty gene, and then with each."""
    lead = judged.locus.lead
    tables = []
    for number, layer in enumerate(judged.rivals.layers):
        rows = np.flatnonzero(layer.usable)
        if layer.overlap is None or not len(rows):
            continue
        pieces = blocks(len(rows), len(layer.overlap.tested))
        lods = np.concatenate([feature_lods(layer, lead, rows[piece])[1] for piece in pieces])
        order = np.argsort(lods.round(9), kind="stable")

        ranks = np.arange(len(rows))
        step = int(np.ceil(len(rows) / OTHER_DROPS))
        candidate_rows = judged.rivals.feature_rows[judged.rivals.features_in(number)]
        is_candidate = np.isin(rows[order], candidate_rows)
        shown = order[(ranks < LOWEST_DROPS) | (ranks % step == 0) | is_candidate]

        side = layer.overlap.side
        (lod_alone,) = side.scan(layer.overlap.tested).lods(side.bases([lead]))
        tables.append(
            {
                "gene": np.array(["", *layer.features.ids[rows[shown]]], object),
                "lod": np.r_[lod_alone, lods[shown]],
                "layer": np.full(len(shown) + 1, layer.features.name, object),
            }
        )
    return joined(tables) if tables else {}


def contenders(layer: LayerSides, lead: int, among: Mask) -> Indices:
    """Lists the features that may most lower the trait's LOD, without adjusting all of them."""
    overlap = layer.overlap
    if overlap is None:
        return np.empty(0, np.intp)
    features = layer.features.profiles.scanned
    trait_and_lead = _trait_and_lead(overlap, lead)
    # The layer's other samples add only to the lengths of its features, which this makes up for.
    stretch = np.sqrt(features.shape[1] / trait_and_lead.shape[1])
    padded = np.zeros((len(trait_and_lead), features.shape[1]))
    padded[:, overlap.in_layer] = stretch * overlap.side.adjustment.on_samples(trait_and_lead)
    left = _left_to_the_locus(row_products(padded, features).T, trait_and_lead)
    rows = np.flatnonzero(among)
    return np.sort(rows[lowest(left[rows], CONTENDERS)])


def feature_lods(layer: LayerSides, lead: int, rows: Indices) -> tuple[Floats, Floats]:
    """Gives these features' LODs at a lead, and the trait's with each of them held fixed.

    They are those of the scan's transform. The second is on the samples that have both.
    """
    prepared = layer.features.prepared
    residuals = prepared.cohort.residuals(prepared.genes.values[rows])
    features = adjusted(residuals, layer.whole.adjustment)
    (lods,) = Scan(features).lods(layer.whole.bases([lead]))
    overlap = layer.overlap
    if overlap is None:
        return lods, np.full(len(lods), np.nan)
    if not layer.all_have_the_trait:
        features = adjusted(residuals[:, overlap.in_layer], overlap.side.adjustment)
    trait_and_lead = _trait_and_lead(overlap, lead)
    left = _left_to_the_locus(features @ trait_and_lead.T, trait_and_lead)
    return lods, lod(left, len(overlap.tested))


def _trait_and_lead(overlap: Overlap, lead: int) -> Floats:
    """Gives adjusted unit rows: the trait, and then the columns of the lead."""
    (basis,) = overlap.side.bases([lead])
    return np.vstack([overlap.side.scan(overlap.tested).responses, basis])


def _left_to_the_locus(correlations: Floats, trait_and_lead: Floats) -> Floats:
    """Gives the share of a trait that a locus explains beyond each feature.

    The `correlations` are those of the features with each row of `trait_and_lead`.
    """
    with_trait = correlations[:, 0]
    with_locus = correlations[:, 1:]
    trait_with_locus = trait_and_lead[1:] @ trait_and_lead[0]
    feature_left = np.maximum(1 - (with_locus**2).sum(axis=1), 1e-12)
    added_by_feature = (with_trait - with_locus @ trait_with_locus) ** 2 / feature_left
    explained_together = trait_with_locus @ trait_with_locus + added_by_feature
    added_by_locus = np.maximum(explained_together - with_trait**2, 0)
    return np.asarray(added_by_locus / np.maximum(1 - with_trait**2, 1e-12))
