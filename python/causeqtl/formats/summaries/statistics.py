"""Turn the cells of a GWAS into each variant's place, alleles and z-score."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from causeqtl.base.arrays import Floats, Mask
from causeqtl.base.constants import NORMAL_QUANTILE
from causeqtl.base.errors import InputError, examples
from causeqtl.formats.sources import Source
from causeqtl.formats.summaries.layouts import find_columns, layout_of
from causeqtl.formats.summaries.streaming import Batch, open_stream
from causeqtl.formats.tables.grid import ANY_MISSING

_VCF_FIELDS = {"ES": "beta", "SE": "standard_error", "LP": "log10_p", "AF": "frequency", "SS": "n"}
_MISSING = pa.array(sorted(ANY_MISSING | {"inf", "-inf"}))
_PLACE_IN_ID = r"^(?P<chromosome>(?i:chr)?[0-9XYxy]+)[:_](?P<position>\d+)(?:[:_]|$)"
# A p-value contradicts its effect if their z-scores differ by this factor. Rounding, the t
# distribution and the saddlepoint approximation stay within it, for most variants.
_CONTRADICTING_FACTOR = 1.5
_FEWEST_COMPARED = 20  # a file with fewer comparisons is judged as though it had this many
_LARGEST_COMPARED_Z = 8  # of a p-value
_ROUNDING_TOLERANCE = 0.06  # the relative gap in z that is put down to rounding to two digits
_SMALLEST_PARSED_P = 1e-300  # below it a float may underflow, so the logarithm comes from the text


class Statistics(NamedTuple):
    """Statistics holds some rows of a GWAS, with empty text or NaN for whatever the file lacks."""

    ids: pa.Array
    chromosomes: pa.Array
    positions: Floats
    effect_alleles: pa.Array  # in upper case
    other_alleles: pa.Array
    z: Floats
    errors: Floats  # the standard errors of the effects
    sizes: Floats  # the number of samples; for cases and controls, the effective one
    frequencies: Floats  # of the effect allele


class SummaryFile:
    """A SummaryFile streams a GWAS, and counts the rows that it reads and leaves out."""

    def __init__(self, source: Source, trait: str | None) -> None:
        self.source = source
        self._stream = open_stream(source)
        self.columns = find_columns(self._stream.header, source.choices.stated_roles, source.name)
        layout = layout_of(self._stream.header)
        self.layout = layout.name if layout else ""
        if "format" in self.columns:
            self.columns["values"] = self._vcf_column(trait)
            default_trait = self._stream.header[self.columns["values"]]
        elif source.path:
            default_trait = source.label.partition(".")[0]
        else:
            default_trait = "trait"
        self.trait = trait or default_trait
        self.has_log_odds = "odds_ratio" in self.columns or "cases" in self.columns
        self.rows = 0
        self.left_out = Counter[str]()  # the number of rows, by reason
        self._compared = 0  # rows whose p-value was compared with their effect
        self._contradicted = 0

    def _vcf_column(self, trait: str | None) -> int:
        """Return the position of the trait's column in a GWAS-VCF, or else of its only trait's."""
        first = self.columns["format"] + 1
        traits = self._stream.header[first:]
        if trait in traits:
            return first + traits.index(trait)
        if len(traits) != 1:
            raise InputError(
                f"{self.source.name} has the traits {examples(traits)}. Name one as the phenotype."
            )
        return first

    def __iter__(self) -> Iterator[Statistics]:
        for batch in self._stream.batches(self.columns):
            batch = self._additive_tests(batch)
            if "format" in batch:
                batch |= _vcf_fields(batch)
            yield self._statistics(batch)
        if not self.rows:
            raise InputError(f"{self.source.name} has a header but no rows.")
        if 2 * self._contradicted > max(self._compared, _FEWEST_COMPARED):
            raise InputError(
                f"{self.source.name}: the p-values do not fit the effects and their standard "
                "errors. If the effects are odds ratios, give them the role odds_ratio, with "
                "cq.Table (--read gwas.roles=odds_ratio=COLUMN)."
            )

    def _additive_tests(self, batch: Batch) -> Batch:
        """Keep the rows that hold a variant's additive test."""
        kept = self._data_rows(batch)
        self.rows += int(kept.sum())
        for role, accepted, reason in (
            ("test", ("ADD", ""), "tests other than the additive one"),
            ("filter", ("PASS", "."), "failing FILTER"),
        ):
            if role in batch:
                failed = kept & ~_is_among(_upper_text(batch[role]), accepted)
                self.left_out[reason] += int(failed.sum())
                kept &= ~failed
        if kept.all():
            return batch
        return {role: cells.filter(pa.array(kept)) for role, cells in batch.items()}

    def _data_rows(self, batch: Batch) -> Mask:
        """Mark the rows that are not blank, nor the header again, as in files that were joined."""
        alleles = _text(batch["effect_allele"])
        column_name = self._stream.header[self.columns["effect_allele"]]
        is_data = ~_is_among(alleles, [column_name])
        if _is_among(alleles, [""]).any():  # only then can a row be blank
            is_empty = [_is_among(_text(cells), [""]) for cells in batch.values()]
            is_data &= ~np.all(is_empty, axis=0)
        return is_data

    def _statistics(self, batch: Batch) -> Statistics:
        effect_alleles = _upper_text(batch["effect_allele"])
        other_alleles = _upper_text(batch["other_allele"])
        if "alternative" in batch:  # PLINK tests either of REF and ALT
            tests_reference = pc.equal(effect_alleles, other_alleles)
            alternatives = _upper_text(batch["alternative"])
            other_alleles = pc.if_else(tests_reference, alternatives, other_alleles)
        ids = _text(batch["id"]) if "id" in batch else pa.repeat("", len(effect_alleles))
        if not {"chromosome", "position"} <= batch.keys():
            places = pc.extract_regex(ids, _PLACE_IN_ID)
            batch = batch | {role: places.field(role) for role in ("chromosome", "position")}
        sizes = self._numbers(batch, "n")
        frequencies = self._numbers(batch, "frequency")
        if {"cases", "controls"} <= batch.keys():
            cases = self._numbers(batch, "cases")
            controls = self._numbers(batch, "controls")
            # A study of this size, with as many cases as controls, has the same power.
            sizes = 4 * cases * controls / np.maximum(cases + controls, 1)
        if (np.abs(frequencies - 0.5) > 0.5).any():
            raise self._refusal("frequency", "a value that is not between 0 and 1")
        z, errors = self._z_scores(batch)
        self.left_out["without a result"] += int(np.isnan(z).sum())
        return Statistics(
            ids=ids,
            chromosomes=_text(batch["chromosome"]),
            positions=self._numbers(batch, "position"),
            effect_alleles=effect_alleles,
            other_alleles=other_alleles,
            z=z,
            errors=errors,
            sizes=sizes,
            frequencies=frequencies,
        )

    @np.errstate(divide="ignore", invalid="ignore")  # what cannot be computed ends as NaN
    def _z_scores(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return the z-scores and the standard errors, from whichever columns there are.

        A stated z-score comes first, then the effect over its standard error, and then the p-value
        with the sign of the effect.
        """
        from scipy.special import ndtri_exp

        betas = self._numbers(batch, "beta")
        odds_ratios = self._numbers(batch, "odds_ratio")
        errors = self._numbers(batch, "standard_error")
        stated_z = self._numbers(batch, "z")
        errors = np.where(np.isnan(errors), self._errors_from_intervals(batch), errors)
        if (odds_ratios < 0).any():
            raise self._refusal("odds_ratio", "a negative value, which no odds ratio is")
        effects = np.where(np.isnan(betas), np.log(odds_ratios), betas)
        z = np.where(np.isnan(stated_z), effects / np.where(errors > 0, errors, np.nan), stated_z)
        size_from_p = -ndtri_exp(self._log_p(batch) - np.log(2))  # the p-values are two-sided
        self._count_contradictions(np.abs(z), size_from_p)

        # Where an effect or its error is rounded to two digits, the p-value is the more precise.
        written_effects = np.where(np.isnan(betas), odds_ratios - 1, betas)
        is_rounded = _has_two_digits(written_effects) | _has_two_digits(errors)
        nearly_agrees = np.abs(np.abs(z) / size_from_p - 1) < _ROUNDING_TOLERANCE
        prefers_p = np.isnan(z) | (np.isnan(stated_z) & is_rounded & nearly_agrees)
        z = np.where(prefers_p, np.sign(effects) * size_from_p, z)
        z[~np.isfinite(z)] = np.nan
        return z, np.where(np.isnan(errors), np.abs(effects / z), errors)

    def _errors_from_intervals(self, batch: Batch) -> Floats:
        """Return the standard errors that the 95% confidence intervals imply."""
        lower = self._numbers(batch, "ci_lower")
        upper = self._numbers(batch, "ci_upper")
        widths = np.log(upper / lower) if "odds_ratio" in batch else upper - lower
        return np.asarray(widths / (2 * NORMAL_QUANTILE))

    def _count_contradictions(self, size_from_effect: Floats, size_from_p: Floats) -> None:
        """Count the rows whose effect and p-value give very different absolute z-scores."""
        # The ratio of two z-scores near 0 says little, so one of them must exceed 1.
        is_away_from_zero = (size_from_p > 1) | (size_from_effect > 1)
        is_comparable = is_away_from_zero & (size_from_p < _LARGEST_COMPARED_Z)
        log_ratios = np.abs(np.log(size_from_effect / size_from_p))[is_comparable]
        self._compared += int((~np.isnan(log_ratios)).sum())
        self._contradicted += int((log_ratios > np.log(_CONTRADICTING_FACTOR)).sum())

    def _log_p(self, batch: Batch) -> Floats:
        """Return the natural logarithms of the p-values, even of those that would underflow."""
        if "p" not in batch:
            return np.asarray(-np.abs(self._numbers(batch, "log10_p")) * np.log(10))
        p_values = self._numbers(batch, "p")
        if (p_values > 1).any() or (p_values < 0).any():
            raise self._refusal("p", "a value that is no p-value. Give logarithms the role log10_p")
        log_p = np.log(p_values)
        if pa.types.is_string(batch["p"].type):
            for row in np.flatnonzero(p_values < _SMALLEST_PARSED_P):
                written = batch["p"][row].as_py().lower().replace(",", ".")
                mantissa, _, exponent = written.partition("e")
                log_p[row] = np.log(float(mantissa)) + float(exponent or 0) * np.log(10)
        return np.asarray(log_p)

    def _numbers(self, batch: Batch, role: str) -> Floats:
        """Return a role's cells as numbers, which are all NaN if the file lacks that role."""
        if role not in batch:
            return np.full(len(batch["effect_allele"]), np.nan)
        try:
            return np.asarray(batch[role].cast(pa.float64()))
        except pa.ArrowInvalid:  # only then is the text tidied, which is slow
            text = pc.replace_substring(_text(batch[role]), ",", ".")
            text = pc.replace_substring(text, "−", "-")
        try:
            is_missing = pc.is_in(pc.utf8_lower(text), _MISSING)
            return np.asarray(pc.if_else(is_missing, None, text).cast(pa.float64()))
        except pa.ArrowInvalid as error:
            cell = str(error).partition("'")[2].rpartition("'")[0]  # Arrow's message quotes it
            raise self._refusal(role, f"the text {cell[:40]!r}, where a number is needed") from None

    def _refusal(self, role: str, what: str) -> InputError:
        column = self._stream.header[self.columns.get(role, -1)]
        return InputError(f"{self.source.name}: the column {column!r} has {what}.")


def _vcf_fields(batch: Batch) -> Batch:
    """Split a GWAS-VCF's cells, such as 0.1:0.02 under the FORMAT ES:SE, into a column per role."""
    split = pc.split_pattern(batch["values"], ":")
    # The fields of all rows lie end to end. An empty one is added, to stand for any that is absent.
    fields = pa.concat_arrays([split.values, pa.array([""])])
    absent = len(fields) - 1
    offsets = np.asarray(split.offsets)
    row_starts = offsets[:-1]
    row_ends = offsets[1:]
    formats = pc.dictionary_encode(batch["format"])
    keys_by_format = [text.split(":") for text in formats.dictionary.to_pylist()]
    # A variant with several alternative alleles has a value for each, and is given none.
    is_multiallelic = pc.match_substring(batch["effect_allele"], ",")
    columns = {}
    for key, role in _VCF_FIELDS.items():
        # A key that a format lacks is put beyond the end of every row.
        steps = [keys.index(key) if key in keys else len(fields) for keys in keys_by_format]
        positions = row_starts + np.array(steps, np.intp)[np.asarray(formats.indices)]
        cells = fields.take(np.where(positions < row_ends, positions, absent))
        columns[role] = pc.if_else(is_multiallelic, "", cells)
    return columns


def _text(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(cells.cast(pa.string()).fill_null(""))


def _upper_text(cells: pa.Array) -> pa.Array:
    return pc.ascii_upper(_text(cells))


def _is_among(cells: pa.Array, words: Sequence[str]) -> Mask:
    return np.asarray(pc.is_in(cells, pa.array(words)))


def _has_two_digits(values: Floats) -> Mask:
    """Mark the values that have at most two significant digits."""
    second_digit_unit = 10 ** (np.floor(np.log10(np.abs(values))) - 1)
    scaled = values / second_digit_unit
    return np.asarray(np.abs(scaled - scaled.round()) < 1e-9)
