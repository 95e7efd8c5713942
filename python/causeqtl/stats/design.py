"""What is regressed out of everything: the intercept, the families and the covariates."""

from typing import NamedTuple

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.limits import LARGEST_VALUE
from causeqtl.execution.runtime import one_blas_thread

# A column is a combination of others if they leave less than this share of its length.
DEPENDENT = 1e-7
FEW_ROWS = 32  # up to so many rows on the left, `row_products` multiplies in the core


class Design(NamedTuple):
    """A design spans the fixed effects. Its methods take values as (rows, samples)."""

    basis: Floats  # orthonormal rows: the intercept and the covariates; within families, if any
    families: Indices  # numbered from 0, for each sample; empty if there are none

    @classmethod
    def of_means(cls, samples: int, families: Indices | None = None) -> "Design":
        if families is None:
            return cls(np.full((1, samples), samples**-0.5), np.empty(0, np.intp))
        return cls(np.empty((0, samples)), families)

    @property
    def terms(self) -> int:
        """Counts the terms beyond the intercept."""
        return len(self.basis) + (int(self.families.max()) if len(self.families) else -1)

    @property
    def degrees_of_freedom(self) -> int:
        return int(self.basis.shape[1]) - self.terms - 1

    @property
    def covariates(self) -> Floats:
        """Gives the rows of the basis that are not the intercept."""
        if len(self.families):  # their means stand in for the intercept
            return self.basis
        return self.basis[1:]

    @property
    def groups(self) -> Indices:
        """Gives each sample's family; without families, all samples are one group."""
        return self.families if len(self.families) else np.zeros(self.basis.shape[1], np.intp)

    def extended(self, term: Floats) -> "Design":
        """Adds a covariate, with a value for each sample, unless the others determine it."""
        rest = term / np.linalg.norm(term)
        for _ in range(2):  # a second pass restores what rounding left of the first
            rest = self.within_families(rest[np.newaxis])[0]
            slopes = np.einsum("kn,n->k", self.basis, rest)
            rest = rest - np.einsum("k,kn->n", slopes, self.basis)
        length = np.linalg.norm(rest)
        if length <= DEPENDENT:
            return self
        return Design(np.vstack([self.basis, rest / length]), self.families)

    def with_terms(self, terms: Floats) -> "Design":
        """Adds each of (terms, samples) that varies, unless the others determine it."""
        design = self
        for term in terms[varies(terms)]:
            design = design.extended(term - term.mean())
        return design

    def on(self, samples: Indices) -> "Design":
        """Gives the design of some of the samples."""
        families = None
        if len(self.families):
            families = np.unique(self.families[samples], return_inverse=True)[1]
        terms = self.basis[:, samples]
        # Rounding must not make a term of what is constant on these samples.
        varying_terms = terms[np.ptp(terms, axis=1) > DEPENDENT]
        return Design.of_means(len(samples), families).with_terms(varying_terms)

    def residuals(self, values: Floats, job: _core.Job) -> Floats:
        """Subtracts from each row its fit over the samples that have it. Missing values stay."""
        residuals = np.array(values, dtype=float, order="C")
        _core.remove_covariates(residuals, self, job)
        return residuals

    def completed(self, values: Floats, job: _core.Job) -> Floats:
        """Gives the residuals, taking a missing value to be what the covariates predict."""
        return np.nan_to_num(self.residuals(values, job), copy=False)

    def explains(self, values: Floats, job: _core.Job) -> Mask:
        """Marks the rows that the covariates determine."""
        if self.terms == 0:
            return np.zeros(len(values), dtype=bool)
        shifted = values - np.fmin.reduce(values, axis=1, keepdims=True)
        left = np.nansum(self.residuals(shifted, job) ** 2, axis=1)
        return np.asarray(left <= DEPENDENT**2 * np.nansum(shifted**2, axis=1))

    def within_families(self, values: Floats) -> Floats:
        """Subtracts each family's mean from rows that have no missing value."""
        if not len(self.families):
            return values
        order = np.argsort(self.families, kind="stable")
        sizes = np.bincount(self.families)
        sums = np.add.reduceat(values[:, order], np.cumsum(sizes) - sizes, axis=1)
        return np.asarray(values - (sums / sizes)[:, self.families])

    def projected(self, values: Floats) -> Floats:
        """Gives the residuals of rows that have no missing value, more quickly."""
        slopes = values @ self.basis.T
        fitted = slopes * self.basis[0] if len(self.basis) == 1 else slopes @ self.basis
        return np.asarray(np.subtract(self.within_families(values), fitted, out=fitted))


def varies(values: Floats) -> Mask:
    """Marks the rows of (rows, samples) whose values differ by more than rounding."""
    highest = np.fmax.reduce(values, axis=1)
    lowest = np.fmin.reduce(values, axis=1)
    return np.asarray(highest - lowest > np.maximum(1e-14 * np.abs(highest), 1 / LARGEST_VALUE))


def row_products(left: Floats, right: Floats) -> Floats:
    """Gives `left @ right.T`, more quickly where the left has few rows and the right has many."""
    if len(left) <= FEW_ROWS and right.flags.c_contiguous:
        return _core.few_times_many(left, right)
    with one_blas_thread():
        return np.asarray(left @ right.T)


def unit_rows(rows: Floats) -> Floats:
    """Scales each row to unit length. A row of zeros has no direction, and stays zero."""
    lengths = np.sqrt(np.einsum("...n,...n->...", rows, rows))
    divisors = np.where(lengths == 0, 1, lengths)
    return np.asarray(rows / divisors[..., np.newaxis])


def pseudo_inverse(squares: Floats, negligible: float) -> Floats:
    """Gives the pseudo-inverses of symmetric matrices, which are (count, size, size).

    An eigenvalue counts as zero unless it exceeds the `negligible` share of its matrix's largest.
    """
    if squares.shape[1] <= 1:
        return np.asarray(np.divide(1, squares, out=np.zeros_like(squares), where=squares > 0))
    eigenvalues, axes = np.linalg.eigh(squares)
    kept = eigenvalues > negligible * eigenvalues[:, -1:]
    inverses = np.divide(1, eigenvalues, out=np.zeros_like(eigenvalues), where=kept)
    return np.asarray(axes * inverses[:, np.newaxis] @ axes.transpose(0, 2, 1))
