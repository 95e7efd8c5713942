"""A layer's values in the forms that every locus needs, each of which is made once."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.panel import evenly
from causeqtl.cohort.preparation import Prepared
from causeqtl.cohort.samples import Cohort
from causeqtl.data.coding import DOSAGE, Coding
from causeqtl.data.loci import blocks
from causeqtl.mediation.priors import PRIORS
from causeqtl.mediation.readings import Reference
from causeqtl.stats.adjustment import Adjustment, Projected
from causeqtl.stats.components import MOST_FACTORS, hidden_factors, principal_components
from causeqtl.stats.outliers import clipped, unskewed

# So many features show how an innocent gene behaves. Yeast's whole genome gives fewer.
MOST_REFERENCE_FEATURES = 5000
# A locus's components are sought among the layer's leading ones. Those are its hidden factors and
# this many more: twice the most that the model takes.
SPARE_DIRECTIONS = 2 * PRIORS.most_components
# The limit on the reference features that are kept under the kinships that lack each chromosome.
MOST_KEPT_BYTES = 1 << 29


@dataclass(frozen=True)
class ReferenceFeatures:
    """The reference features show how an innocent gene behaves, on one set of samples."""

    values: Floats  # (features, samples), with 0 for a missing residual
    leading: Floats  # (directions, samples) among which components are sought
    _without_kinship: list[Reference] = field(default_factory=list)
    _by_part_left_out: dict[int, Projected] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_by_part_left_out": {}}

    def adjusted(self, adjustment: Adjustment, left_out: int) -> Reference:
        """Adjusts the features for a scan whose kinship lacks this part of the genome."""
        if self._without_kinship and adjustment.model is None:
            return self._without_kinship[0]._replace(held=adjustment.held)
        plain = replace(adjustment, held=adjustment.held[:0])
        if plain.model is None:
            reference = self._with_leading(adjusted(self.values, plain), plain)
            self._without_kinship.append(reference)
        else:
            whitened = plain.bases_of(self._projected(plain, left_out), DOSAGE)[:, 0]
            reference = self._with_leading(whitened, plain)
        return reference._replace(held=adjustment.held)

    def _projected(self, plain: Adjustment, left_out: int) -> Projected:
        """Takes the steps of the adjustment that are the same at every heritability."""
        projected = self._by_part_left_out.get(left_out)
        if projected is None:
            if len(self._by_part_left_out) * self.values.nbytes > MOST_KEPT_BYTES:
                self._by_part_left_out.clear()
            projected = plain.projected(self.values[:, np.newaxis])
            self._by_part_left_out[left_out] = projected
        return projected

    def _with_leading(self, features: Floats, plain: Adjustment) -> Reference:
        (leading,) = plain.bases(self.leading[np.newaxis], Coding.free(len(self.leading)))
        return Reference.of(features, leading)


@dataclass(frozen=True)
class Profiles:
    """A layer's profiles are its values as (features, the layer's samples)."""

    cohort: Cohort
    transformed: Floats  # as the scan takes them
    residuals: Floats  # as `tamed` gives them

    @cached_property
    def reference_rows(self) -> Indices:
        """Lists the reference features. They are chosen by their skew, so names play no part."""
        if len(self.residuals) <= MOST_REFERENCE_FEATURES:
            return np.arange(len(self.residuals))
        by_skew = np.argsort(skews(self.residuals))
        return np.sort(evenly(by_skew, MOST_REFERENCE_FEATURES))

    @cached_property
    def reference(self) -> ReferenceFeatures:
        """Gives the reference features on all of the layer's samples."""
        values = np.nan_to_num(self.residuals[self.reference_rows], copy=False)
        factors, components = self._factors_and_components
        return ReferenceFeatures(values, components[: len(factors) + SPARE_DIRECTIONS])

    def reference_on(self, samples: Indices) -> ReferenceFeatures:
        """Gives the reference features on some of the layer's samples."""
        values = self.reference.values.take(samples, axis=1)
        return ReferenceFeatures(values, self.reference.leading[:, samples])

    def tested(self, rows: Indices | list[int]) -> Floats:
        """Gives some transformed features, less the covariates and with 0 for a missing value."""
        return self.cohort.adjustment.unscaled(self.scanned[rows])

    @cached_property
    def scanned(self) -> Floats:
        """Gives all transformed features, adjusted for the covariates."""
        return adjusted(self.cohort.residuals(self.transformed), self.cohort.adjustment)

    @property
    def factors(self) -> Floats:
        """Gives the layer's hidden factors, as (factors, samples)."""
        return self._factors_and_components[0]

    @cached_property
    def _factors_and_components(self) -> tuple[Floats, Floats]:
        plain = self.cohort.adjustment
        features = adjusted(self.residuals[self.reference_rows], plain)
        _, components = principal_components(features, MOST_FACTORS + SPARE_DIRECTIONS)
        factors = hidden_factors(features @ components.T, plain.degrees_of_freedom) @ components
        return plain.unscaled(factors), plain.unscaled(components)


def adjusted(residuals: Floats, adjustment: Adjustment) -> Floats:
    """Adjusts residuals (genes, samples) to unit length, taking a missing one to be their mean."""
    pieces = [adjustment.unit(residuals[block]) for block in blocks(*residuals.shape)]
    return pieces[0] if len(pieces) == 1 else np.concatenate([residuals[:0], *pieces])


def tamed(prepared: Prepared, given: Floats) -> Floats:
    """Gives the residuals of (rows, samples) in a form that keeps straight lines straight.

    Ranks would not: two genotypes can explain no more than 64% of normal scores. So in their place,
    skewed values are logged and outliers clipped. Missing values stay.
    """
    if not prepared.is_ranked:
        return prepared.cohort.residuals(given)
    residuals = prepared.cohort.residuals(clipped(unskewed(given)))
    # Large effects of covariates can hide an outlier until they are removed.
    return clipped(residuals) if prepared.cohort.design.terms else residuals


def skews(residuals: Floats) -> Floats:
    """Gives a measure of the skew of each of (rows, samples), by which to order them."""
    filled = np.nan_to_num(residuals)
    cubes = np.einsum("gn,gn,gn->g", filled, filled, filled)
    return np.asarray(cubes / np.linalg.norm(filled, axis=1) ** 3)
