"""The loci of one analysis: their genotypes, their map, their kinships and their linkage."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Calls, Floats, Indices, Mask
from causeqtl.cohort.crosses.imputation import NO_SITE, Imputed
from causeqtl.cohort.kinship import WHOLE, Kinship
from causeqtl.cohort.panel import evenly
from causeqtl.cohort.samples import Cohort
from causeqtl.data.coding import Coding, Terms
from causeqtl.data.genome_map import GenomeMap
from causeqtl.data.loci import MISSING_CALL, Values, as_matrices
from causeqtl.execution.runtime import threaded
from causeqtl.stats.adjustment import Adjustment, Projected, mean_filled
from causeqtl.stats.design import unit_rows
from causeqtl.stats.scan import log_pointwise_p
from causeqtl.stats.uncertainty import unseen_shares

VALUES_PER_PIECE = 1 << 18  # of loci that are read at once; they stay in a processor's cache
FEWEST_LOCI_PER_PIECE = 32
MOST_EXACT_BYTES = 1 << 29  # of loci that are kept in double precision
MOST_KEPT_BYTES = 3 << 29  # of loci that are kept at all, in single precision
# These bound the work: so many of the loci's columns are read, and so many then stand for all.
COLUMNS_READ = 200
TYPICAL_COLUMNS = 12
# A genome's cached properties that depend neither on its samples nor on its coding, and all those
# that do not depend on its coding.
_OF_THE_LOCI = ("id_array", "map", "between", "_loci_by_row", "_places")
_WHATEVER_THE_CODING = (*_OF_THE_LOCI, "parts", "_adjustments", "_unseen")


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
    wider: "Genome | None" = None  # the prepared one, if this lacks a trait's gaps
    _kept: list[Projected] = field(default_factory=list, init=False)  # empty until `keep`

    def __getstate__(self) -> dict[str, object]:
        """Leaves out what a worker can work out again, which is larger than all else."""
        return vars(self) | {"_kept": [], "is_kept_plainly": False, "_adjustments": {}}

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
    def map(self) -> GenomeMap:
        marker_map = GenomeMap.of(self.cohort.study.markers, self.rows)
        if self.imputed is None:
            return marker_map
        positions = np.where(self.between, self.imputed.positions, marker_map.positions)
        return replace(marker_map, positions=positions)

    @cached_property
    def between(self) -> Mask:
        """Marks the points between markers."""
        return ~np.isnan(self.imputed.positions) if self.imputed else np.zeros(len(self), bool)

    @property
    def markers(self) -> int:
        """Counts the loci that are markers, and not points between them."""
        return len(self) - int(self.between.sum())

    def markers_at(self, rows: Indices) -> Indices:
        """Gives the loci of the markers that have these rows in the study, or -1 for none."""
        return np.asarray(self._loci_by_row[rows])

    @cached_property
    def _loci_by_row(self) -> Indices:
        markers = np.flatnonzero(~self.between)
        loci = np.full(len(self.cohort.study.snps), -1, np.intp)
        loci[self.rows[markers]] = markers
        return loci

    def places_around(self, locus: int) -> Floats:
        """Lists the distinct positions on a locus's chromosome, with the chromosome's two ends.

        The ends are unknown, so each is put one mean gap of markers beyond the outermost locus.
        """
        code = self.map.codes[locus]
        if code not in self._places:
            positions = self.map.positions
            on_chromosome = self.map.beside(locus)
            placed_loci = on_chromosome[~np.isnan(positions[on_chromosome])]
            markers = placed_loci[~self.between[placed_loci]]
            places = np.unique(positions[placed_loci])
            mean_gap = np.ptp(places) / max(len(np.unique(positions[markers])) - 1, 1)
            # A chromosome starts no lower than zero, unless its own positions are negative.
            start = max(places[0] - mean_gap, min(places[0], 0))
            self._places[code] = np.unique(np.r_[start, places, places[-1] + mean_gap])
        return self._places[code]

    @cached_property
    def _places(self) -> dict[int, Floats]:
        return {}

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
        return self._changed(_WHATEVER_THE_CODING, terms=terms)

    def on(self, cohort: Cohort, kinship: Kinship | None) -> "Genome":
        """Gives the same loci on the samples of another cohort."""
        fills = np.full_like(self.fills, MISSING_CALL)
        return self._changed(_OF_THE_LOCI, cohort=cohort, kinship=kinship, fills=fills, wider=None)

    def narrowed(self, cohort: Cohort, places: Indices) -> "Genome":
        """Gives the same loci on a cohort of some of the samples, which have these places here."""
        kinship = None
        if self.kinship is not None:
            kinship = replace(
                self.kinship.on(places, cohort.adjustment),
                tests_with_whole=self.kinship.tests_with_whole,
            )
        return self._changed([*_OF_THE_LOCI, "parts"], cohort=cohort, kinship=kinship, wider=self)

    def _changed(self, unaffected: Sequence[str], **fields: Any) -> "Genome":
        """Replaces some fields, and hands on what is costly to work out again."""
        genome = replace(self, **fields)
        vars(genome).update({name: getattr(self, name) for name in unaffected})
        return genome

    @cached_property
    def places_in_wider(self) -> Indices:
        assert self.wider is not None
        return self.wider.cohort.rows.searchsorted(self.cohort.rows)

    def widened(self, values: Floats) -> Floats:
        """Spreads a value for each sample over the samples of the prepared genome, with gaps."""
        if self.wider is None:
            return values
        with_gaps = np.full(len(self.wider.cohort.rows), np.nan)
        with_gaps[self.places_in_wider] = values
        return with_gaps

    def stored(self, loci: Indices | slice) -> Values:
        """Reads these loci in their most compact form, which `as_matrices` unfolds."""
        values = self.cohort.study.loci.stored(self.rows[loci], self.cohort.rows)
        if self.imputed:
            values = self.imputed.completed(values, loci, self.cohort.rows)
        else:
            values = self._filled(values, loci)
        if not self.terms:
            return values
        matrices = as_matrices(values)
        if self.terms.dominance:
            matrices = self._with_heterozygosity(matrices, loci)
        return self.terms.with_products(mean_filled(matrices), self.cohort.rows).astype(np.float32)

    def _with_heterozygosity(self, dosages: Floats, loci: Indices | slice) -> Floats:
        """Adds to (loci, 1, samples) a column with each sample's chance of being heterozygous."""
        matrices = np.concatenate([dosages, 1 - np.abs(dosages - 1)], axis=1)
        imputed = self.imputed
        if imputed:
            sites = imputed.sites[loci]
            is_modelled = (sites != NO_SITE) & ~imputed.borrowed[loci]
            if is_modelled.any():
                matrices[is_modelled, 1] = imputed.on(
                    self.cohort.rows, imputed.heterozygous[sites[is_modelled]]
                )
        return matrices

    def calls(self, loci: slice) -> Calls:
        """Reads hard calls, as (loci, samples)."""
        calls = self.cohort.study.loci.calls(self.rows[loci], self.cohort.rows)
        return self._filled(calls, loci).view(np.int8)

    def _filled(self, values: Values, loci: Indices | slice) -> Values:
        """Puts each locus's fill, if it has one, in place of its missing calls."""
        fills = self.fills[loci]
        for locus in np.flatnonzero(fills != MISSING_CALL):
            is_missing = ~(values[locus] < MISSING_CALL)  # which holds for NaN too
            values[locus, is_missing] = fills[locus]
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
        numbers = np.asarray(loci, np.intp)
        if self.keeps(numbers, adjustment):
            return self._kept[0].take(numbers)
        if self.wider is not None and self.wider.is_kept_plainly and self.terms is self.wider.terms:
            return adjustment.narrowed(self.wider._kept[0].take(numbers), self.places_in_wider)
        return adjustment.projected(self.matrices(numbers))

    @property
    def kept(self) -> Projected | None:
        """Gives all loci, each through the first steps of its scan's adjustment, if kept."""
        return self._kept[0] if self._kept else None

    def keeps(self, loci: Indices, adjustment: Adjustment) -> bool:
        """Says whether these loci are kept in the form that this adjustment needs."""
        if not self._kept or adjustment.design is not self.cohort.adjustment.design:
            return False
        if self.kinship is None:
            return adjustment.axes is None
        parts = set(self.parts[loci].tolist())
        return all(self.adjustment(part).axes is adjustment.axes for part in parts)

    def keep(self, threads: int) -> None:
        """Reads all loci once, for the many scans that need them, if there is room."""
        size = len(self) * self.values_per_locus
        if self._kept or 4 * size > MOST_KEPT_BYTES:
            return
        precision = np.float64 if 8 * size <= MOST_EXACT_BYTES else np.float32
        matrices = np.empty((len(self), self.coding.width, len(self.cohort.rows)), precision)
        floors = np.empty(len(self))

        def read(piece: Stretch) -> bool:
            """Keeps some loci, and says whether any has a missing genotype."""
            genotypes = self.matrices(np.asarray(piece.loci))
            projected = self.adjustment(piece.left_out).projected(genotypes)
            matrices[piece.loci.start : piece.loci.stop] = projected.matrices
            floors[piece.loci.start : piece.loci.stop] = projected.floors
            return bool(np.isnan(genotypes.sum()))

        with threaded(threads) as parallel_map:
            have_gaps = list(parallel_map(read, self.blocks(self.piece)))
        self._kept.append(Projected(matrices, floors))
        is_plain = self.kinship is None and self.cohort.weights is None and precision is np.float64
        vars(self)["is_kept_plainly"] = is_plain and not any(have_gaps)

    @cached_property
    def is_kept_plainly(self) -> bool:
        """Says whether the loci are kept less only the covariates, so any samples can use them."""
        return False

    def adjustment(self, left_out: int) -> Adjustment:
        """Gives the adjustment whose kinship lacks this part, without a heritability yet."""
        if left_out not in self._adjustments:
            adjustment = scan_adjustment(self.cohort.adjustment, self.kinship, left_out)
            self._adjustments[left_out] = adjustment
        return self._adjustments[left_out]

    def at_heritability(self, left_out: int, heritability: float) -> Adjustment:
        """Gives that adjustment at a given heritability."""
        return replace(self.adjustment(left_out), heritability=heritability)

    def fitted(self, left_out: int, responses: Floats) -> Adjustment:
        """Gives that adjustment at the one heritability that best fits complete responses."""
        model = self.adjustment(left_out).model
        return self.cohort.adjustment.with_kinship(model, responses).rotating()

    @cached_property
    def _adjustments(self) -> dict[int, Adjustment]:
        return {}

    def unseen(self, loci: Indices) -> Floats:
        """Gives the share of each locus's genotypic variance that its dosages do not show.

        A gene and a trait that share a variant stay correlated by that part, given the dosages.
        """
        if self.wider is not None:
            return self.wider.unseen(loci)
        unknown = loci[np.isnan(self._unseen[loci])]
        if len(unknown):
            self._unseen[unknown] = self._unseen_shares(unknown)
        return self._unseen[loci]

    @cached_property
    def _unseen(self) -> Floats:
        return np.full(len(self), np.nan)

    def _unseen_shares(self, loci: Indices) -> Floats:
        # As they were typed, since a cautious fill shows nothing of the genotype.
        as_typed = self.cohort.study.loci.stored(self.rows[loci], self.cohort.rows)
        shares = unseen_shares(as_matrices(as_typed))
        if self.imputed is None:
            return shares
        return self.imputed.take(np.asarray(loci, np.intp)).left_unseen(shares)

    def log_p_values(self, lods: Floats) -> Floats:
        """Gives the natural logarithms of the p-values of LODs, each as a test of one locus."""
        spare = self.cohort.design.degrees_of_freedom
        return log_pointwise_p(lods, len(self.cohort.rows), spare, self.coding.rank)

    @cached_property
    def typical_columns(self) -> Floats:
        """Picks (columns, samples) of the loci's bases, from common alleles to the rarest."""
        loci = evenly(self.map.order, max(COLUMNS_READ // self.coding.rank, 1))
        bases = self.bases(np.sort(loci), self.cohort.adjustment)
        columns = bases.reshape(-1, bases.shape[2])
        by_kurtosis = np.argsort((columns**4).sum(axis=1), kind="stable")
        picked = np.linspace(0, len(columns) - 1, TYPICAL_COLUMNS).round().astype(np.intp)
        return np.asarray(columns[by_kurtosis[picked]])

    def linkage(self, lead: int, others: Indices, adjustment: Adjustment, trait: Floats) -> Floats:
        """Gives the share of the lead's effect on a trait that each other locus can reproduce.

        For SNPs that is their r², whatever the trait.
        """
        (lead_basis,) = self.bases([lead], adjustment)
        direction = acting_direction(lead_basis, adjustment, trait)
        return adjustment.explained(self.projected(others, adjustment), self.coding, direction)[
            :, 0
        ]

    @cached_property
    def parts(self) -> Indices:
        """Gives the part of the genome that the kinship lacks when each locus is scanned."""
        if self.kinship is None:
            return np.full(len(self), WHOLE)
        return self.kinship.parts_of(self.cohort, self.rows)

    @cached_property
    def stretches(self) -> list[Stretch]:
        """Divides the loci into the runs that are scanned with one kinship."""
        edges = [0, *(np.flatnonzero(np.diff(self.parts)) + 1).tolist(), len(self)]
        return [Stretch(range(start, end), self.left_out(start)) for start, end in pairwise(edges)]

    def blocks(self, most: int) -> list[Stretch]:
        """Cuts the stretches to at most this many loci."""
        return [
            Stretch(loci[first : first + most], left_out)
            for loci, left_out in self.stretches
            for first in range(0, len(loci), most)
        ]

    @property
    def values_per_locus(self) -> int:
        return len(self.cohort.rows) * self.coding.width

    @property
    def piece(self) -> int:
        """Says how many loci to read at once."""
        return max(VALUES_PER_PIECE // self.values_per_locus, FEWEST_LOCI_PER_PIECE)

    def left_out(self, locus: int) -> int:
        """Gives the part of the genome that the kinship lacks when this locus is scanned."""
        return int(self.parts[locus])


def scan_adjustment(plain: Adjustment, kinship: Kinship | None, left_out: int) -> Adjustment:
    """Adds to an adjustment the kinship that lacks a part of the genome, if there is one."""
    model = kinship.for_scan(left_out) if kinship else None
    return replace(plain, model=model).rotating()


def acting_direction(lead: Floats, adjustment: Adjustment, trait: Floats) -> Floats:
    """Gives the combination of a lead's basis that is fitted to a trait, as one unit row."""
    if len(lead) == 1:
        return lead
    return unit_rows(adjustment.unit(trait[np.newaxis]) @ lead.T @ lead)
