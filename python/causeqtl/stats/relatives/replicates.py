"""Several samples of one genotype: their means, and the weights of those means."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Floats, Indices, Mask, distinct
from causeqtl.stats.design import Design

# The customary weights are the counts, which suppose that lines differ by nothing but noise. They
# are kept while they use this share of the information that the best weights would.
LEAST_EFFICIENCY = 0.75


@dataclass(frozen=True)
class Replicates:
    """Some of a study's samples, grouped by line. Methods take (rows, those samples)."""

    samples: Indices  # among the study's, in the order of their lines
    lines: Indices  # numbered from 0, for each of them
    design: Design | None = None  # of those samples, if covariates differ within lines

    @cached_property
    def counts(self) -> Indices:
        return np.bincount(self.lines)

    @property
    def are_single(self) -> bool:
        return len(self.counts) == len(self.lines)

    def of_lines(self, lines: Indices) -> "Replicates":
        """Keeps these lines, which must be in ascending order."""
        is_wanted = np.zeros(len(self.counts), bool)
        is_wanted[lines] = True
        _, replicates = self.among(is_wanted[self.lines])
        return replicates

    def among(self, is_kept: Mask) -> tuple[Indices, "Replicates"]:
        """Keeps the marked samples, and says which lines are left."""
        kept = np.flatnonzero(is_kept)
        lines, renumbered = distinct(self.lines[kept])
        design = self.design.on(kept) if self.design else None
        return lines, Replicates(self.samples[kept], renumbered, design)

    def means(self, values: Floats, job: _core.Job) -> Floats:
        """Gives (rows, lines), after the samples' own covariates. A line without a value is NaN."""
        return values if self.are_single else self._means(self._adjusted(values, job))

    def noise_shares(self, values: Floats, job: _core.Job) -> tuple[Floats, Floats]:
        """Gives for each row the share of noise in one sample's variance, and in a mean's.

        Noise is what differs between samples of one line. Without replicates, both are 0.
        """
        values = self._adjusted(values, job)
        means = self._means(values)
        counts = self._counts_known(values)
        lines = np.maximum((counts > 0).sum(axis=1), 1)
        noise = np.nansum((values - means[:, self.lines]) ** 2, axis=1)
        noise /= np.maximum(counts.sum(axis=1) - lines, 1)
        inverse_counts = np.divide(1, counts, out=np.zeros_like(counts), where=counts > 0)
        noise_in_means = noise * inverse_counts.sum(axis=1) / lines
        centred = means - (np.nansum(means, axis=1) / lines)[:, np.newaxis]
        variance_of_means = np.nansum(centred**2, axis=1) / np.maximum(lines - 1, 1)
        between_lines = np.maximum(variance_of_means - noise_in_means, 0)
        return _share_of_noise(noise, between_lines), _share_of_noise(noise_in_means, between_lines)

    def weights(self, noise_share: float) -> tuple[Floats, bool]:
        """Weighs the lines' means, with a mean weight of 1, and says whether by their counts."""
        counts = self.counts
        variances = 1 - noise_share + noise_share / counts
        efficiency = counts.sum() ** 2 / (counts**2 @ variances * (1 / variances).sum())
        by_counts = bool(efficiency >= LEAST_EFFICIENCY)
        weights = counts if by_counts else 1 / variances
        return weights / weights.mean(), by_counts

    def _adjusted(self, values: Floats, job: _core.Job) -> Floats:
        if self.design is None:
            return values
        present = np.maximum((~np.isnan(values)).sum(axis=1, keepdims=True), 1)
        means = np.nansum(values, axis=1, keepdims=True) / present
        return np.asarray(self.design.residuals(values, job) + means)

    def _sums(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.counts.cumsum() - self.counts, axis=1)

    def _counts_known(self, values: Floats) -> Floats:
        return self._sums(np.where(np.isnan(values), 0.0, 1.0))

    def _means(self, values: Floats) -> Floats:
        counts = self._counts_known(values)
        return np.asarray(self._sums(np.nan_to_num(values)) / np.where(counts > 0, counts, np.nan))


def _share_of_noise(noise: Floats, between_lines: Floats) -> Floats:
    """Gives the noise's share of the total variance, which is 0 for a row that does not vary."""
    total = noise + between_lines
    return np.asarray(np.divide(noise, total, out=np.zeros_like(total), where=total != 0))
