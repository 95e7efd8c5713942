"""A locus: the variants that may act there, and the likelihood of each.

A measured trait, a GWAS and a hotspot each make loci, and the model of genes takes them all alike.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.mapping.intervals import Location


class Peak(NamedTuple):
    """A peak is the best variant of a signal, with the LOD that its p_fwer refers to."""

    lead: int
    lod: float
    p_fwer: float
    is_named: bool = False  # by the user, who then wants every gene there judged


@dataclass(frozen=True)
class Locus:
    """A locus is a stretch of genome in which one variant acts, if any does."""

    lead: int
    location: Location
    variants: Indices  # ascending; they reach as far as the eQTLs of the genes nearby
    log_likelihoods: Floats  # that each variant is the one that acts; -inf if it cannot be
    probability: float  # that some variant acts at all


class Curves(NamedTuple):
    """Some features' LOD curves have these peaks, and support these stretches of a chromosome."""

    rows: Indices  # in the layer
    peaks: Indices
    lods: Floats  # at the peaks
    starts: Floats
    ends: Floats

    def fitting(self, span: tuple[float, float]) -> Mask:
        """Marks the curves that support some place within a span."""
        start, end = span
        return np.asarray((self.starts <= end) & (self.ends >= start))

    def take(self, kept: Mask | Indices) -> "Curves":
        return Curves._make(column[kept] for column in self)

    def strongest_first(self) -> "Curves":
        return self.take(np.lexsort((self.peaks, -self.lods)))


class JudgedTarget(NamedTuple):
    """A judged target is a feature whose locus has been weighed by its own evidence."""

    locus: Locus
    genes: Indices  # its candidates, in the pool
    probabilities: Floats  # (routes, those genes)
    held: float  # their sum; the rest is for genes that are no candidates
