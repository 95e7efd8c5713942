"""A cohort's loci: the SNPs that pass the filters and, in a cross, their imputation."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Indices
from causeqtl.cohort import filters
from causeqtl.cohort.crosses.imputation import Imputed, impute
from causeqtl.cohort.crosses.recognition import Cross
from causeqtl.cohort.events import Event
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.kinship import Kinship
from causeqtl.cohort.samples import Cohort
from causeqtl.cohort.selection import Selection
from causeqtl.data.coding import Terms
from causeqtl.data.loci import MISSING_CALL


class _Loci(NamedTuple):
    """The loci of a genome: its markers and, in a cross, any points between them."""

    rows: Indices  # of the study's SNPs; a point has that of its nearest marker
    imputed: Imputed | None
    events: list[Event]  # that the imputation reported


@dataclass(frozen=True)
class Typed:
    """Holds what a cohort's calls show, for all traits on some or all of its samples to share."""

    selection: Selection
    cohort: Cohort
    summary: filters.SnpSummary
    cross: Cross | None
    # Only the latest imputation is kept, under its SNPs and whether it has dominance.
    _latest: dict[tuple[bytes, bool], _Loci] = field(default_factory=dict)

    @classmethod
    def of(cls, selection: Selection, cohort: Cohort) -> "Typed":
        summary = filters.summarise_snps(cohort, selection.snps, selection.settings)
        return cls(selection, cohort, summary, summary.cross(cohort, selection.settings))

    def serves(self, cohort: Cohort) -> bool:
        """Says whether another cohort's calls would show just the same."""
        if not np.array_equal(cohort.rows, self.cohort.rows):
            return False
        return np.array_equal(cohort.confounded_snps, self.cohort.confounded_snps)

    def markers(self, cohort: Cohort) -> "Markers":
        """Filters the SNPs on a cohort of some or all of the samples."""
        settings = self.selection.settings
        summary = self.summary
        cross = self.cross
        if len(cohort.rows) < len(self.cohort.rows):
            summary = filters.summarise_snps(cohort, self.selection.snps, settings)
            if cross is not None:
                kept_samples = self.cohort.rows.searchsorted(cohort.rows)
                cross = replace(cross, typed=cross.typed[kept_samples])
        rows = summary.usable(cohort, cross if settings.takes_dosages else None)
        return Markers(self, cohort, rows, summary.missing, cross)

    def imputed(self, snps: Indices, dominance: bool) -> _Loci:
        """Imputes these SNPs if the samples are a cross, or reuses the latest imputation."""
        if self.cross is None:
            return _Loci(snps, None, [])
        key = (snps.tobytes(), dominance)
        if key not in self._latest:
            self._latest.clear()
            cohort = replace(self.cohort, events=[])  # to collect the imputation's events alone
            adds_points = self.selection.settings.maps_traits
            rows, imputed = impute(cohort, self.cross, snps, adds_points, dominance)
            self._latest[key] = _Loci(rows, imputed, cohort.events)
        return self._latest[key]


class Markers(NamedTuple):
    """Lists the SNPs that one cohort can use, from which its genome is made."""

    typed: Typed
    cohort: Cohort
    rows: Indices  # in the study, in order of ID
    missing: Indices  # the number of missing calls, for every SNP of the study
    cross: Cross | None

    def genome(self, kinship: Kinship | None, terms: Terms) -> Genome:
        """Gives the loci in the order that the scans need, imputed if dosages will do."""
        settings = self.typed.selection.settings
        rows = self.rows
        imputed = None
        if settings.takes_dosages:
            rows, imputed, happened = self.typed.imputed(self.rows, terms.dominance)
            self.cohort.events.extend(happened)
        fills = np.full(len(rows), MISSING_CALL, np.int8)
        genome = Genome(self.cohort, rows, fills, kinship, imputed, terms)
        if settings.cis_window is not None:
            return filters.placed_snps(genome)
        if kinship is not None:
            parts = kinship.parts_of(self.cohort, rows)
            return genome.take(np.argsort(parts, kind="stable"))
        return genome
