"""The loci of one analysis: their genotypes, their map, their kinships and their linkage."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Calls, Floats, Indices, Mask
from causeqtl.cohort.crosses.imputation import NO_SITE, Imputed
from causeqtl.cohort.kinship import WHOLE, Kinship
from causeqtl.cohort.samples import Cohort
from causeqtl.data.coding import Coding, Terms
from causeqtl.data.genome_map import GenomeMap
from causeqtl.data.loci import MISSING_CALL, Values, as_matrices
from causeqtl.execution.runtime import Map
from causeqtl.stats.adjustment import Adjustment, Projected, mean_filled
from causeqtl.stats.design import unit_rows
from causeqtl.stats.scan import Scan
from causeqtl.stats.uncertainty import unseen_shares

VALUES_PER_PIECE = 1 << 18  # of loci that are read at once; they stay in a processor's cache
# Loci that many traits need are kept: in double precision up to the first size, else in single.
MOST_EXACT_BYTES, MOST_KEPT_BYTES = 1 << 29, 3 << 29


class Stretch(NamedTuple):
    """A stretch is a run of loci that are scanned with one kinship."""

    loci: range
    left_out: int  # the part of the genome that this kinship lacks


@dataclass(frozen=True)
class Genome:
    """A genome reads the loci that passed the filters, on the cohort's samples.

    Everywhere after the preparation, a locus is its number here. In a cross it may be a point
    between markers, which has the row, the ID and the counted allele of the nearest one.
    """

    cohort: Cohort
    rows: Indices  # of the study's SNPs
    fills: Calls  # for each locus, the call that stands for its missing ones
    kinship: Kinship | None
    imputed: Imputed | None = None  # it may have further samples
    terms: Terms = field(default_factory=Terms)
    _kept: list[Projected] = field(default_factory=list, init=False)  # all loci, if any

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_kept": [], "_adjustments": {}}

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def ids(self) -> pd.Index:
        return self.cohort.study.snps[self.rows]

    @cached_property
    def id_array(self) -> np.ndarray:
        return np.asarray(self.ids.to_numpy(object))

    @cached_property
    def coding(self) -> Coding:
        return self.terms.coding(self.cohort.study.loci.coding)

    @cached_property
    def _own_imputed(self) -> Imputed | None:
        return self.imputed.on(self.cohort.rows) if self.imputed else None

    @cached_property
    def map(self) -> GenomeMap:
        where = GenomeMap.of(self.cohort.study.markers, self.rows)
        if self.imputed is None:
            return where
        positions = np.where(self.between, self.imputed.positions, where.positions)
        return replace(where, positions=positions)

    @cached_property
    def between(self) -> Mask:
        """Marks the points between markers."""
        return ~np.isnan(self.imputed.positions) if self.imputed else np.zeros(len(self), bool)

    @property
    def markers(self) -> int:
        return len(self) - int(self.between.sum())

    def markers_at(self, rows: Indices) -> Indices:
        """Gives the loci of the markers that have these rows in the study."""
        return np.asarray(self._loci_by_row[rows])

    @cached_property
    def _loci_by_row(self) -> Indices:
        loci, markers = (
            np.zeros(len(self.cohort.study.snps), np.intp),
            np.flatnonzero(~self.between),
        )
        loci[self.rows[markers]] = markers
        return loci

    def names(self, loci: Indices) -> np.ndarray:
        """Gives the IDs of markers, and an empty name to the points between them."""
        return np.where(self.between[loci], "", self.id_array[loci])

    def take(self, loci: Indices) -> "Genome":
        imputed = self.imputed.take(loci) if self.imputed else None
        return replace(self, rows=self.rows[loci], fills=self.fills[loci], imputed=imputed)

    def with_terms(self, terms: Terms) -> "Genome":
        """Gives the same loci in another coding."""
        if terms is self.terms or not (terms or self.terms):
            return self
        genome = replace(self, terms=terms)
        differing = "terms", "coding", "_kept"
        vars(genome).update({key: own for key, own in vars(self).items() if key not in differing})
        return genome

    def on(self, cohort: Cohort, kinship: Kinship | None) -> "Genome":
        """Gives the same loci on the samples of another cohort."""
        fills = np.full_like(self.fills, MISSING_CALL)
        return replace(self, cohort=cohort, kinship=kinship, fills=fills)

    def stored(self, loci: Indices | slice) -> Values:
        """Reads these loci in their most compact form, which `as_matrices` unfolds."""
        values = self.cohort.study.loci.stored(self.rows[loci], self.cohort.rows)
        imputed = self._own_imputed
        values = imputed.completed(values, loci) if imputed else self._filled(values, loci)
        if not self.terms:
            return values
        matrices = as_matrices(values)
        if self.terms.dominance:
            matrices = np.concatenate([matrices, 1 - np.abs(matrices - 1)], axis=1)
            if (
                imputed
                and (own := (imputed.sites[loci] != NO_SITE) & ~imputed.borrowed[loci]).any()
            ):
                matrices[own, 1] = imputed.heterozygous[imputed.sites[loci][own]]
        matrices = mean_filled(matrices)
        return self.terms.with_products(matrices, self.cohort.rows).astype(np.float32)

    def calls(self, loci: slice) -> Calls:
        """Reads hard calls, as (loci, samples)."""
        calls = self.cohort.study.loci.calls(self.rows[loci], self.cohort.rows)
        return self._filled(calls, loci).view(np.int8)

    def _filled(self, values: Values, loci: Indices | slice) -> Values:
        for locus in np.flatnonzero((fills := self.fills[loci]) != MISSING_CALL):
            values[locus, ~(values[locus] < MISSING_CALL)] = fills[locus]
        return values

    def matrices(self, loci: Indices | list[int]) -> Floats:
        """Reads (loci, columns, samples), with NaN for missing values."""
        if not len(loci):  # not every file can be asked for nothing
            return np.empty((0, self.coding.width, len(self.cohort.rows)))
        return as_matrices(self.stored(np.asarray(loci)))

    def bases(self, loci: Indices | list[int] | range, adjustment: Adjustment) -> Floats:
        """Reads loci as a scan takes them: adjusted and orthonormal, as (loci, rank, samples)."""
        return adjustment.bases_of(self.projected(loci, adjustment), self.coding)

    def projected(self, loci: Indices | list[int] | range, adjustment: Adjustment) -> Projected:
        """Reads loci through the first steps of an adjustment, unless they are kept that way."""
        if self.keeps(chosen := np.asarray(loci, np.intp), adjustment):
            return self._kept[0].take(
                slice(loci.start, loci.stop) if isinstance(loci, range) else chosen
            )
        return adjustment.projected(self.matrices(chosen))

    def keeps(self, loci: Indices, adjustment: Adjustment) -> bool:
        if not self._kept or adjustment.design is not self.cohort.adjustment.design:
            return False
        parts = set(self.parts[loci].tolist())
        return all(self.adjustment(part).axes is adjustment.axes for part in parts)

    def keep(self, each: Map) -> None:
        """Reads all loci once, for the many traits that need them, if there is room."""
        shape = len(self), self.coding.width, len(self.cohort.rows)
        if self._kept or 4 * (size := math.prod(shape)) > MOST_KEPT_BYTES:
            return
        matrices = np.empty(shape, np.float64 if 8 * size <= MOST_EXACT_BYTES else np.float32)
        kept = Projected(matrices, np.empty(len(self)))

        def read(piece: Stretch) -> None:
            own = slice(piece.loci.start, piece.loci.stop)
            matrices[own], kept.floors[own] = self.projected(
                piece.loci, self.adjustment(piece.left_out)
            )

        list(each(read, self.blocks(self.piece)))
        self._kept.append(kept)

    def adjustment(self, left_out: int) -> Adjustment:
        """Gives that of the scans whose kinship lacks this part, without a heritability yet."""
        if (adjustment := self._adjustments.get(left_out)) is None:
            model = self.kinship.for_scan(left_out) if self.kinship else None
            adjustment = replace(self.cohort.adjustment, model=model).rotating()
            self._adjustments[left_out] = adjustment
        return adjustment

    def fitted(self, left_out: int, responses: Floats) -> Adjustment:
        """Gives that adjustment at the one heritability that best fits complete responses."""
        return self.cohort.adjustment.with_kinship(
            self.adjustment(left_out).model, responses
        ).rotating()

    @cached_property
    def _adjustments(self) -> dict[int, Adjustment]:
        return {}

    def unseen(self, loci: Indices) -> Floats:
        """Gives the share of each locus's genotypic variance that its dosages do not show.

        A gene and a trait that share a variant stay correlated by that part, given the dosages.
        """
        # As they were typed, since a cautious fill shows nothing of the genotype.
        shares = unseen_shares(
            as_matrices(self.cohort.study.loci.stored(self.rows[loci], self.cohort.rows))
        )
        return (
            self.imputed.take(np.asarray(loci, np.intp)).left_unseen(shares)
            if self.imputed
            else shares
        )

    def linkage(self, lead: int, others: Indices, adjustment: Adjustment, trait: Floats) -> Floats:
        """Gives the share of the lead's effect on a trait that each other locus can reproduce.

        For SNPs that is their r², whatever the trait.
        """
        (own,) = self.bases([lead], adjustment)
        return linkage_of(own, self.bases(others, adjustment), adjustment, trait)

    @cached_property
    def parts(self) -> Indices:
        """Gives the part of the genome that the kinship lacks when each locus is scanned."""
        if self.kinship is None:
            return np.full(len(self), WHOLE)
        return self.kinship.parts_of(self.cohort, self.rows)

    @cached_property
    def stretches(self) -> list[Stretch]:
        starts = [0, *(np.flatnonzero(np.diff(self.parts)) + 1).tolist(), len(self)]
        return [Stretch(range(a, b), int(self.parts[a])) for a, b in pairwise(starts)]

    def blocks(self, most: int) -> list[Stretch]:
        """Cuts the stretches to at most this many loci."""
        return [
            Stretch(loci[first : first + most], left_out)
            for loci, left_out in self.stretches
            for first in range(0, len(loci), most)
        ]

    @property
    def piece(self) -> int:
        """Says how many loci to read at once."""
        return max(VALUES_PER_PIECE // (len(self.cohort.rows) * self.coding.width), 32)

    def left_out(self, locus: int) -> int:
        return int(self.parts[locus])


def linkage_of(lead: Floats, others: Floats, adjustment: Adjustment, trait: Floats) -> Floats:
    """Gives `Genome.linkage` from the bases of the lead and of the others."""
    if len(lead) > 1:
        lead = unit_rows(adjustment.unit(trait[np.newaxis]) @ lead.T @ lead)
    return Scan(lead).explained(others)[:, 0]
