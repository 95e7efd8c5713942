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
from causeqtl.mediation.background import MOST_COMPONENTS
from causeqtl.stats.adjustment import Adjustment, Projected
from causeqtl.stats.components import MOST_FACTORS, hidden_factors, principal_components
from causeqtl.stats.outliers import clipped, unskewed
from causeqtl.stats.residuals import Residuals

# So many features show how an innocent gene behaves. Yeast's whole genome gives fewer.
MOST_REFERENCE_FEATURES = 5000
# With more features than this, a locus's components are sought among the layer's leading ones.
MOST_DECOMPOSED = 1000
# Those are its hidden factors and this many more: twice the most that the model takes.
SPARE_DIRECTIONS = 2 * MOST_COMPONENTS
# The limit on the reference features that are kept under the kinships that lack each chromosome.
MOST_KEPT_BYTES = 1 << 29


@dataclass(frozen=True)
class ReferenceFeatures:
    """The reference features show how an innocent gene behaves, on one set of samples."""

    values: Floats  # (features, samples), with 0 for a missing residual
    leading: Floats  # (directions, samples) among which components are sought; none means all
    _without_kinship: list[Residuals] = field(default_factory=list)
    _by_part_left_out: dict[int, Projected] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_by_part_left_out": {}}

    def residuals(self, adjustment: Adjustment, left_out: int) -> Residuals:
        """Adjusts the features for a scan whose kinship lacks this part of the genome."""
        plain = replace(adjustment, held=adjustment.held[:0])
        if plain.model is not None:
            whitened = plain.bases_of(self._projected(plain, left_out), DOSAGE)[:, 0]
            return self._with_leading(whitened, plain).beyond(adjustment.held)
        if not self._without_kinship:
            self._without_kinship.append(self._with_leading(adjusted(self.values, plain), plain))
        return self._without_kinship[0].beyond(adjustment.held)

    def _projected(self, plain: Adjustment, left_out: int) -> Projected:
        """Takes the steps of the adjustment that are the same at every heritability."""
        projected = self._by_part_left_out.get(left_out)
        if projected is None:
            if len(self._by_part_left_out) * self.values.nbytes > MOST_KEPT_BYTES:
                self._by_part_left_out.clear()
            projected = plain.projected(self.values[:, np.newaxis])
            self._by_part_left_out[left_out] = projected
        return projected

    def _with_leading(self, features: Floats, plain: Adjustment) -> Residuals:
        if not len(self.leading):
            return Residuals.of(features)
        (leading,) = plain.bases(self.leading[np.newaxis], Coding.free(len(self.leading)))
        return Residuals.of(features, leading)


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
        return self.reference_on(slice(None))

    def reference_on(self, samples: Indices | slice) -> ReferenceFeatures:
        """Gives the reference features on some of the layer's samples."""
        values = np.nan_to_num(self.residuals[self.reference_rows][:, samples], copy=False)
        if len(values) <= MOST_DECOMPOSED:
            return ReferenceFeatures(values, values[:0])
        factors, components = self._factors_and_components
        leading = components[: len(factors) + SPARE_DIRECTIONS]
        return ReferenceFeatures(values, leading[:, samples])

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
    """Adjusts residuals (genes, samples) to unit length, taking a missing one to be 0."""
    genes = np.empty_like(residuals)
    for block in blocks(*genes.shape):
        genes[block] = adjustment.unit(np.where(np.isnan(residuals[block]), 0, residuals[block]))
    return genes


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
