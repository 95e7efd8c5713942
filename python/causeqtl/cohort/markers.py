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


@dataclass(frozen=True)
class Typed:
    """This is what the calls of some samples show. Traits on any of them can share it."""

    selection: Selection
    cohort: Cohort
    summary: filters.SnpSummary
    cross: Cross | None
    _imputed: dict[bytes, tuple[Indices, Imputed | None, list[Event]]] = field(default_factory=dict)

    @classmethod
    def of(cls, selection: Selection, cohort: Cohort) -> "Typed":
        summary = filters.summarise_snps(cohort, selection.snps, selection.settings)
        return cls(selection, cohort, summary, summary.cross(cohort, selection.settings))

    def serves(self, cohort: Cohort) -> bool:
        return np.array_equal(cohort.rows, self.cohort.rows) and np.array_equal(
            cohort.confounded_snps, self.cohort.confounded_snps
        )

    def markers(self, cohort: Cohort) -> "Markers":
        """Filters the SNPs on a cohort of some or all of the samples."""
        settings, summary, cross = self.selection.settings, self.summary, self.cross
        if len(cohort.rows) < len(self.cohort.rows):
            summary = filters.summarise_snps(cohort, self.selection.snps, settings)
            places = self.cohort.rows.searchsorted(cohort.rows)
            cross = cross and replace(cross, typed=cross.typed[places])
        rows = summary.usable(cohort, cross if settings.takes_dosages else None)
        return Markers(self, cohort, rows, summary.missing, cross)

    def imputed(
        self, snps: Indices, dominance: bool
    ) -> tuple[Indices, Imputed | None, list[Event]]:
        """Gives what `impute` does, and the events that it reports."""
        if self.cross is None:
            return snps, None, []
        if (key := snps.tobytes() + bytes([dominance])) not in self._imputed:
            cohort, between = replace(self.cohort, events=[]), self.selection.settings.maps_traits
            self._imputed.clear()
            self._imputed[key] = (
                *impute(cohort, self.cross, snps, between, dominance),
                cohort.events,
            )
        return self._imputed[key]


class Markers(NamedTuple):
    """These are the SNPs that one cohort can use."""

    typed: Typed
    cohort: Cohort
    rows: Indices  # in the study, in order of ID
    missing: Indices  # the calls that each of all the study's SNPs lacks
    cross: Cross | None

    def genome(self, kinship: Kinship | None, terms: Terms) -> Genome:
        """Gives the loci in the order that the scans need, imputed if dosages will do."""
        rows = self.rows
        imputed = None
        if self.typed.selection.settings.takes_dosages:
            rows, imputed, happened = self.typed.imputed(self.rows, terms.dominance)
            self.cohort.events.extend(happened)
        fills = np.full(len(rows), MISSING_CALL, np.int8)
        genome = Genome(self.cohort, rows, fills, kinship, imputed, terms)
        if self.typed.selection.settings.cis_window is not None:
            return filters.placed_snps(genome)
        if kinship is not None:
            return genome.take(np.argsort(kinship.parts_of(self.cohort, rows), kind="stable"))
        return genome
