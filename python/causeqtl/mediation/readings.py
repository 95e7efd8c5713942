"""What the model is given of the expression at a locus. The core measures and explains it."""

from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.mediation.mixtures import Mixture
from causeqtl.stats.design import row_products


class Reference(NamedTuple):
    """The reference features of a layer show how an innocent gene behaves, on one set of samples.

    A locus needs only some correlations of each, so their residuals are never written out.
    """

    rows: Floats  # (features, samples), each of unit length or zero
    leading: Floats  # orthonormal (directions, samples), among which components are sought
    along_leading: Floats  # (directions, features): their products
    held: Floats  # orthonormal directions that are yet to be taken out of both

    @classmethod
    def of(cls, rows: Floats, leading: Floats) -> "Reference":
        return cls(rows, leading, row_products(leading, rows), held=rows[:0])

    @classmethod
    def of_nothing(cls, features: int, samples: int) -> "Reference":
        """Gives a reference that has no features, or else no samples."""
        return cls.of(np.empty((features, samples)), np.empty((0, samples)))


class Samples(NamedTuple):
    """The variants, trait and genes on one set of samples are adjusted, and of unit length."""

    variants: Floats  # (variants, rank, samples); each variant's rows are orthonormal
    trait: Floats  # (1, samples), or no row if these samples lack it
    genes: Floats  # (the candidates' features, samples), or no rows
    factors: Floats  # (the layer's hidden factors, samples), or no rows
    reference: Reference
    degrees_of_freedom: int

    def on_no_samples(self) -> "Samples":
        return Samples(
            variants=self.variants[..., :0],
            trait=np.empty((1, 0)),
            genes=self.genes[:, :0],
            factors=np.empty((0, 0)),
            reference=Reference.of_nothing(len(self.reference.rows), 0),
            degrees_of_freedom=0,
        )


class Reading(NamedTuple):
    """A reading is one way to look at some features. Each is as likely to be right as another.

    Its data lie on three sets of samples, which as a rule are the same.
    """

    with_trait: Samples
    with_genes: Samples
    with_both: Samples  # there may be none
    features: Indices  # their numbers among those of all the candidates
    rows: Indices  # and in their layer
    ceilings: Floats  # C: the share of each one's residual that the trait's samples have too
    lead: int  # among the variants
    unseen: Floats  # τ: the share of each variant's variance that its dosages do not show
    reference_rows: Indices  # of the reference features, in the layer
    elsewhere: Mask  # the layer's features that are not known to lie at the locus
    eqtls: Mixture  # the layer's distribution of local effects
    # (variants, samples with genes): what each would do to the trait, if that is not known there.
    patterns: Floats | None = None
