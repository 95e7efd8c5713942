"""The LODs of a trait and of features at a locus, each with the other held fixed."""

from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask, lowest
from causeqtl.mapping.profiles import adjusted
from causeqtl.mapping.sides import LayerSides, Overlap
from causeqtl.stats.design import row_products
from causeqtl.stats.scan import Scan, lod

CONTENDERS = 100  # features get their exact drop, chosen by a rough one


class FeatureLods(NamedTuple):
    """Some features have these LODs at a lead, in the scan's transform."""

    alone: Floats  # on all of the layer's samples
    # The next two are on the samples that have the trait too, and NaN without any.
    beyond_trait: Floats  # with the trait held fixed
    of_trait: Floats  # the trait's, with each feature held fixed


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
    _, left = _left_to_the_locus(row_products(padded, features).T, trait_and_lead)
    rows = np.flatnonzero(among)
    return np.sort(rows[lowest(left[rows], CONTENDERS)])


def feature_lods(layer: LayerSides, lead: int, rows: Indices) -> FeatureLods:
    prepared = layer.features.prepared
    residuals = prepared.cohort.residuals(prepared.genes.values[rows])
    features = adjusted(residuals, layer.whole.adjustment)
    (lods,) = Scan(features).lods(layer.whole.bases([lead]))
    overlap = layer.overlap
    if overlap is None:
        unknown = np.full(len(lods), np.nan)
        return FeatureLods(lods, unknown, unknown)
    if not layer.all_have_the_trait:
        features = adjusted(residuals[:, overlap.in_layer], overlap.side.adjustment)
    trait_and_lead = _trait_and_lead(overlap, lead)
    of_features, of_trait = _left_to_the_locus(features @ trait_and_lead.T, trait_and_lead)
    samples = len(overlap.tested)
    return FeatureLods(lods, lod(of_features, samples), lod(of_trait, samples))


def _trait_and_lead(overlap: Overlap, lead: int) -> Floats:
    """Gives adjusted unit rows: the trait, and then the columns of the lead."""
    (basis,) = overlap.side.bases([lead])
    return np.vstack([overlap.side.scan(overlap.tested).responses, basis])


def _left_to_the_locus(correlations: Floats, trait_and_lead: Floats) -> tuple[Floats, Floats]:
    """Gives the share that a locus explains of each feature beyond a trait, and the reverse.

    The `correlations` are those of the features with each row of `trait_and_lead`.
    """
    with_trait = correlations[:, 0]
    with_locus = correlations[:, 1:]
    trait_with_locus = trait_and_lead[1:] @ trait_and_lead[0]
    of_features = (with_locus**2).sum(axis=1)
    of_trait = trait_with_locus @ trait_with_locus
    squared_covariances = (with_trait - with_locus @ trait_with_locus) ** 2  # given the locus

    def beyond_the_other(explained: Floats, of_the_other: Floats) -> Floats:
        together = explained + squared_covariances / np.maximum(1 - of_the_other, 1e-12)
        added_by_locus = np.maximum(together - with_trait**2, 0)
        return np.asarray(added_by_locus / np.maximum(1 - with_trait**2, 1e-12))

    return beyond_the_other(of_features, of_trait), beyond_the_other(of_trait, of_features)
