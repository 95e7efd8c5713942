"""A locus: the variants that may act there, and the likelihood of each.

A measured trait, a GWAS and a hotspot each make loci, and the model of genes takes them all alike.
"""

from dataclasses import dataclass
from typing import NamedTuple

from causeqtl.base.arrays import Floats, Indices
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
