"""The LODs of a trait and of features at a locus, each with the other held fixed."""

from typing import NamedTuple

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Floats, Indices, Mask, lowest
from causeqtl.mapping.sides import LayerSides, Overlap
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
    _, left = _core.left_to_the_locus(padded, features, trait_and_lead[1:] @ trait_and_lead[0])
    rows = np.flatnonzero(among)
    return np.sort(rows[lowest(left[rows], CONTENDERS)])


def feature_lods(layer: LayerSides, lead: int, rows: Indices) -> FeatureLods:
    residuals = layer.features.profiles.tested(rows)
    features = layer.whole.adjustment.unit(residuals)
    (lods,) = Scan(features).lods(layer.whole.bases([lead]))
    overlap = layer.overlap
    if overlap is None:
        unknown = np.full(len(lods), np.nan)
        return FeatureLods(lods, unknown, unknown)
    if not layer.all_have_the_trait:
        features = overlap.side.adjustment.unit(residuals.take(overlap.in_layer, axis=1))
    trait_and_lead = _trait_and_lead(overlap, lead)
    left = _core.left_to_the_locus(trait_and_lead, features, trait_and_lead[1:] @ trait_and_lead[0])
    beyond_trait, of_trait = lod(left, len(overlap.tested))
    return FeatureLods(lods, beyond_trait, of_trait)


def _trait_and_lead(overlap: Overlap, lead: int) -> Floats:
    """Gives adjusted unit rows: the trait, and then the columns of the lead."""
    (basis,) = overlap.side.bases([lead])
    return np.concatenate([overlap.tested_row, basis])
