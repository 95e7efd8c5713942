"""Turn the files of a GWAS into each variant's place, alleles and z-score."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.errors import InputError, counted, examples
from causeqtl.formats.sources import Source
from causeqtl.formats.summaries.cells import Cells, is_among
from causeqtl.formats.summaries.faults import Faults
from causeqtl.formats.summaries.rows import Rows
from causeqtl.formats.summaries.streaming import Stretch
from causeqtl.formats.summaries.strength import Strengths, is_a_floor

_NO_ALLELE = ("NA", "#NA", ".", "?")
_NUMBER_OF_PART = re.compile(r"(?i)[\W_]*(chr(om(osome)?)?[\W_]*(\d+|XY?|Y|MT)|(part)?\d+$)")


class Wanted(Protocol):
    """Wanted says which rows of a file are needed."""

    def marks(self, ids: pa.Array, chromosomes: pa.Array, positions: Floats) -> Mask:
        """Mark the rows to keep."""

    def stretches(self, chromosomes: Sequence[str]) -> Iterable[Stretch]:
        """List where they lie, given the chromosomes that an index has."""


class Variants(NamedTuple):
    """Variants describes the variants of some rows, with empty text or NaN for what they lack."""

    ids: pa.Array
    chromosomes: pa.Array
    positions: Floats
    effect_alleles: pa.Array  # in upper case
    other_alleles: pa.Array
    sizes: Floats  # the number of samples; for cases and controls, the effective one
    frequencies: Floats  # of the effect allele
    features: pa.Array  # that eQTL statistics test them against
    genes: pa.Array  # of those features

    def take(self, rows: Mask) -> "Variants":
        positions = np.flatnonzero(rows)
        return Variants._make(column.take(positions) for column in self)


class Statistics(NamedTuple):
    """Statistics holds some rows of a GWAS: the columns of `Variants`, and those of `ZScores`."""

    ids: pa.Array
    chromosomes: pa.Array
    positions: Floats
    effect_alleles: pa.Array
    other_alleles: pa.Array
    sizes: Floats
    frequencies: Floats
    features: pa.Array
    genes: pa.Array
    z: Floats
    effects: Floats
    errors: Floats
    is_bound: Mask

    def take(self, rows: Indices) -> "Statistics":
        return Statistics._make(column.take(rows) for column in self)


class _Waiting(NamedTuple):
    """_Waiting holds rows whose z-scores may depend on the smallest p-value of the whole GWAS."""

    variants: Variants
    strengths: Strengths

    def take(self, rows: Mask) -> "_Waiting":
        if rows.all():
            return self
        return _Waiting(self.variants.take(rows), self.strengths.take(rows))


class SummaryFile:
    """A SummaryFile streams a GWAS from its files, and counts the rows that it leaves out.

    The rows come in batches, not all in their order. The counts are whole after the last batch.
    """

    def __init__(self, source: Source, trait: str | None) -> None:
        self.source = source
        self._parts = [Rows(part, source, trait) for part in source.parts]
        self.layout = " and ".join(dict.fromkeys(part.layout.name for part in self._parts))
        self.trait = trait or self._parts[0].trait or _name_in_common(source)
        self.has_log_odds = any(part.has_cases for part in self._parts)
        self.is_indexed = all(part.index is not None for part in self._parts)
        self.rows = 0  # that were read
        self.left_out = Counter[str]()  # the number of rows, by reason
        self.remarks: list[str] = []  # sentences on what else the user should know
        self._reversed_z = Counter[str]()  # the rows whose z has not their effect's sign, by column

    def __iter__(self) -> Iterator[Statistics]:
        return self.batches()

    def batches(self, wanted: Wanted | None = None) -> Iterator[Statistics]:
        """Yield all rows, or the wanted ones.

        Those with the smallest p-value are held back, until it is known to be a floor or not.
        """
        limit = 0.0
        waiting: list[_Waiting] = []
        for batch in self._batches(wanted):
            by_p = batch.strengths.by_p.values
            limit = float(np.max(by_p, initial=limit, where=by_p < np.inf))
            still_waiting = []
            for rows in waiting:
                must_wait = rows.strengths.by_p.values >= limit
                if not must_wait.all():
                    yield self._statistics(rows.take(~must_wait), limit, is_floor=False)
                if must_wait.any():
                    still_waiting.append(rows.take(must_wait))
            waiting = [*still_waiting, batch]

        tied = [rows.strengths.take(rows.strengths.by_p.values == limit) for rows in waiting]
        is_floor = limit > 0 and is_a_floor(limit, tied)
        for rows in waiting:
            yield self._statistics(rows, limit, is_floor)
        self._require_results()
        for column, count in (+self._reversed_z).items():
            self.remarks.append(
                f"In {counted(count, 'row')}, the column {column!r} has the opposite sign to the "
                "effect. The effect's was taken."
            )

    def _batches(self, wanted: Wanted | None) -> Iterator[_Waiting]:
        for part in self._parts:
            faults = Faults(self.source)
            for cells in part.cells(None if wanted is None else wanted.stretches):
                if wanted is not None:
                    ids = cells.text("id")
                    chromosomes = cells.text("chromosome")
                    cells = cells.take(wanted.marks(ids, chromosomes, cells.numbers("position")))
                strengths = Strengths.of(cells)
                faults.check(cells, strengths)
                self._take_note(cells, strengths)
                yield _Waiting(_variants(cells), strengths)
            faults.check_all()
            self.rows += part.count
            self.left_out += part.left_out

    def _take_note(self, cells: Cells, strengths: Strengths) -> None:
        has_odds_ratios = (cells.numbers("odds_ratio") > 0).any()
        self.has_log_odds |= bool(has_odds_ratios or (cells.numbers("cases") > 0).any())
        if "z" in cells:
            is_reversed = np.sign(cells.numbers("z")) * strengths.signs < 0
            self._reversed_z[cells.names["z"]] += int(is_reversed.sum())

    def _statistics(self, rows: _Waiting, limit: float, is_floor: bool) -> Statistics:
        z_scores = rows.strengths.z_scores(limit, is_floor)
        self.left_out["without a result"] += int(np.isnan(z_scores.z).sum())
        return Statistics(**rows.variants._asdict(), **z_scores._asdict())

    def _require_results(self) -> None:
        if self.rows > self.left_out.total() or not self.rows:  # an index may find none
            return
        other_tests = sorted({test for part in self._parts for test in part.other_tests})
        if other_tests and not any(part.has_additive_test for part in self._parts):
            raise InputError(
                f"{self.source.name} has no additive test, only {examples(other_tests)}. A GWAS "
                "must be of the additive model: run it again with that."
            )
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in (+self.left_out).items())
        raise InputError(f"{self.source.name} has no row that can be used: {reasons}.")


def _name_in_common(source: Source) -> str:
    """Name a trait after its file, or after its files without their numbers."""
    if source.path is None:
        return "trait"
    names = {part.label.partition(".")[0] for part in source.parts}
    if len(names) > 1:
        names = {_NUMBER_OF_PART.sub("", name).strip("_- ") for name in names}
    return (names.pop() if len(names) == 1 else "") or "trait"


def _variants(cells: Cells) -> Variants:
    effect_alleles = cells.upper_text("effect_allele")
    other_alleles = cells.upper_text("other_allele")
    if "alternative" in cells:  # PLINK tests either of REF and ALT
        tests_reference = pc.equal(effect_alleles, other_alleles)
        other_alleles = pc.if_else(tests_reference, cells.upper_text("alternative"), other_alleles)
    return Variants(
        ids=cells.text("id"),
        chromosomes=cells.text("chromosome"),
        positions=cells.numbers("position"),
        effect_alleles=effect_alleles,
        other_alleles=pc.if_else(is_among(other_alleles, _NO_ALLELE), "", other_alleles),
        sizes=_sizes(cells),
        frequencies=_frequencies(cells, effect_alleles),
        features=cells.text("feature"),
        genes=cells.text("gene"),
    )


def _sizes(cells: Cells) -> Floats:
    if "allele_number" in cells:
        # Early releases of the eQTL Catalogue swap the two columns.
        return np.fmax(cells.numbers("allele_count"), cells.numbers("allele_number")) / 2
    cases = cells.numbers("cases")
    controls = cells.numbers("controls")
    # A study of this size, with as many cases as controls, has the same power.
    effective_sizes = 4 * cases * controls / np.maximum(cases + controls, 1)
    return np.where(effective_sizes > 0, effective_sizes, cells.numbers("n"))


def _frequencies(cells: Cells, effect_alleles: pa.Array) -> Floats:
    if "frequency" not in cells and "allele_number" in cells:
        shares = cells.numbers("allele_count") / np.maximum(cells.numbers("allele_number"), 1)
        # Where the columns are swapped, the count is of the minor allele, whichever that is.
        return np.where(shares <= 1, shares, np.nan)
    if "frequency" not in cells:
        return np.asarray(cells.numbers("allele_count") / np.maximum(2 * cells.numbers("n"), 1))
    frequencies = cells.numbers("frequency")
    if "frequency_allele" not in cells:
        return frequencies
    is_of_effect_allele = np.asarray(pc.equal(cells.upper_text("frequency_allele"), effect_alleles))
    return np.where(is_of_effect_allele, frequencies, 1 - frequencies)
