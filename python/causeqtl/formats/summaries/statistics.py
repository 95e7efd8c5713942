"""Turn the cells of a GWAS into each variant's place, alleles and z-score."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from causeqtl.base.arrays import Floats, Mask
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
_CONTRADICTS, _FEWEST_COMPARED = 1.5, 20


class Statistics(NamedTuple):
    """These are some rows of a GWAS. What it lacks is empty text, or NaN."""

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
        self.source, self._stream = source, open_stream(source)
        self.columns = find_columns(self._stream.header, source.choices.stated_roles, source.name)
        self.layout = layout.name if (layout := layout_of(self._stream.header)) else ""
        self.trait = trait or (source.label.partition(".")[0] if source.path else "trait")
        if "format" in self.columns:
            traits = self._stream.header[self.columns["format"] + 1 :]
            if trait not in traits and len(traits) != 1:
                raise InputError(
                    f"{source.name} has the traits {examples(traits)}. Name one as the phenotype."
                )
            self.trait = trait or traits[0]
            self.columns["values"] = (
                self.columns["format"] + 1 + (traits.index(trait) if trait in traits else 0)
            )
        self.has_log_odds = bool(self.columns.keys() & {"odds_ratio", "cases"})
        self.rows, self.left_out = 0, Counter[str]()
        self._compared = self._contradicted = 0

    def __iter__(self) -> Iterator[Statistics]:
        for batch in self._stream.batches(self.columns):
            batch = self._tests(batch)
            batch |= self._vcf_fields(batch) if "format" in batch else {}
            yield self._statistics(batch)
        if not self.rows:
            raise InputError(f"{self.source.name} has a header but no rows.")
        if 2 * self._contradicted > max(self._compared, _FEWEST_COMPARED):
            raise InputError(
                f"{self.source.name}: the p-values do not fit the effects and their standard "
                "errors. If the effects are odds ratios, give them the role odds_ratio, with "
                "cq.Table (--read gwas.roles=odds_ratio=COLUMN)."
            )

    def _tests(self, batch: Batch) -> Batch:
        """Keep the rows that hold a variant's additive test."""
        alleles, title = (
            _text(batch["effect_allele"]),
            self._stream.header[self.columns["effect_allele"]],
        )
        # Files that were joined may repeat their header.
        blank = (
            np.all([_is(_text(own), "") for own in batch.values()], axis=0)
            if _is(alleles, "").any()
            else False
        )
        kept = ~(_is(alleles, title) | blank)
        self.rows += int(kept.sum())
        for role, wanted, reason in (
            ("test", ("ADD", ""), "tests other than the additive one"),
            ("filter", ("PASS", "."), "failing FILTER"),
        ):
            if role in batch:
                failed = kept & ~_is(pc.ascii_upper(_text(batch[role])), *wanted)
                self.left_out[reason] += int(failed.sum())
                kept &= ~failed
        return (
            batch
            if kept.all()
            else {role: own.filter(pa.array(kept)) for role, own in batch.items()}
        )

    def _vcf_fields(self, batch: Batch) -> Batch:
        cells = pc.split_pattern(batch["values"], ":")
        flat, starts = pa.concat_arrays([cells.values, pa.array([""])]), np.asarray(cells.offsets)
        kinds, fields = pc.dictionary_encode(batch["format"]), {}
        keys = [own.split(":") for own in kinds.dictionary.to_pylist()]
        for key, role in _VCF_FIELDS.items():
            steps = np.array([own.index(key) if key in own else len(flat) for own in keys], np.intp)
            places = starts[:-1] + steps[np.asarray(kinds.indices)]
            fields[role] = flat.take(np.where(places < starts[1:], places, len(flat) - 1))
        several = pc.match_substring(batch["effect_allele"], ",")  # with a value for each
        return {role: pc.if_else(several, "", own) for role, own in fields.items()}

    def _statistics(self, batch: Batch) -> Statistics:
        effect, other = (
            pc.ascii_upper(_text(batch[role])) for role in ("effect_allele", "other_allele")
        )
        if "alternative" in batch:  # PLINK tests either of REF and ALT
            other = pc.if_else(
                pc.equal(effect, other), pc.ascii_upper(_text(batch["alternative"])), other
            )
        ids = _text(batch["id"]) if "id" in batch else pa.repeat("", len(effect))
        if not {"chromosome", "position"} <= batch.keys():
            parts = pc.extract_regex(ids, _PLACE_IN_ID)
            batch = batch | {role: parts.field(role) for role in ("chromosome", "position")}
        sizes, frequencies = (self._numbers(batch, role) for role in ("n", "frequency"))
        if {"cases", "controls"} <= batch.keys():
            cases, controls = (self._numbers(batch, role) for role in ("cases", "controls"))
            sizes = 4 * cases * controls / np.maximum(cases + controls, 1)
        if (np.abs(frequencies - 0.5) > 0.5).any():
            raise self._refusal("frequency", "a value that is not between 0 and 1")
        z, errors = self._z_scores(batch)
        self.left_out["without a result"] += int(np.isnan(z).sum())
        places = _text(batch["chromosome"]), self._numbers(batch, "position")
        return Statistics(ids, *places, effect, other, z, errors, sizes, frequencies)

    @np.errstate(divide="ignore", invalid="ignore")
    def _z_scores(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return the z-scores and the standard errors, from whichever columns there are."""
        from scipy.special import ndtri_exp

        roles = "beta", "odds_ratio", "standard_error", "z", "ci_lower", "ci_upper"
        betas, ratios, errors, given, low, high = (self._numbers(batch, role) for role in roles)
        if (ratios < 0).any():
            raise self._refusal("odds_ratio", "a negative value, which no odds ratio is")
        widths = high - low if "odds_ratio" not in batch else np.log(high / low)
        errors = np.where(np.isnan(errors), widths / (2 * -ndtri_exp(np.log(0.025))), errors)
        effects = np.where(np.isnan(betas), np.log(ratios), betas)
        z = np.where(np.isnan(given), effects / np.where(errors > 0, errors, np.nan), given)
        of_p = -ndtri_exp(self._log_p(batch) - np.log(2))
        gaps = np.abs(np.log(np.abs(z) / of_p))[
            (np.minimum(of_p, 8) < 8) & ((of_p > 1) | (np.abs(z) > 1))
        ]
        self._compared += int((~np.isnan(gaps)).sum())
        self._contradicted += int((gaps > np.log(_CONTRADICTS)).sum())
        # Where effects are rounded to two digits, the p-value has the better size.
        rounded = _has_two_digits(np.where(np.isnan(betas), ratios - 1, betas)) | _has_two_digits(
            errors
        )
        better = np.isnan(z) | (rounded & np.isnan(given) & (np.abs(np.abs(z) / of_p - 1) < 0.06))
        z = np.where(better, np.sign(effects) * of_p, z)
        z[~np.isfinite(z)] = np.nan
        return z, np.where(np.isnan(errors), np.abs(effects / z), errors)

    def _log_p(self, batch: Batch) -> Floats:
        """Return the natural logarithms of the p-values, even of those that would underflow."""
        if "p" not in batch:
            return np.asarray(-np.abs(self._numbers(batch, "log10_p")) * np.log(10))
        if ((p := self._numbers(batch, "p")) > 1).any() or (p < 0).any():
            raise self._refusal("p", "a value that is no p-value. Give logarithms the role log10_p")
        logs = np.log(p)
        for row in np.flatnonzero(p < 1e-300) if pa.types.is_string(batch["p"].type) else ():
            digits, _, power = batch["p"][row].as_py().lower().replace(",", ".").partition("e")
            logs[row] = np.log(float(digits)) + float(power or 0) * np.log(10)
        return np.asarray(logs)

    def _numbers(self, batch: Batch, role: str) -> Floats:
        if role not in batch:
            return np.full(len(batch["effect_allele"]), np.nan)
        cells = batch[role]
        try:
            return np.asarray(cells.cast(pa.float64()))
        except pa.ArrowInvalid:
            cells = pc.replace_substring(pc.replace_substring(_text(cells), ",", "."), "−", "-")
        try:
            missing = pc.is_in(pc.utf8_lower(cells), _MISSING)
            return np.asarray(pc.if_else(missing, None, cells).cast(pa.float64()))
        except pa.ArrowInvalid as error:
            cell = str(error).partition("'")[2].rpartition("'")[0]
            raise self._refusal(role, f"the text {cell[:40]!r}, where a number is needed") from None

    def _refusal(self, role: str, what: str) -> InputError:
        column = self._stream.header[self.columns.get(role, -1)]
        return InputError(f"{self.source.name}: the column {column!r} has {what}.")


def _text(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(cells.cast(pa.string()).fill_null(""))


def _is(cells: pa.Array, *words: str) -> Mask:
    return np.asarray(pc.is_in(cells, pa.array(words)))


def _has_two_digits(values: Floats) -> Mask:
    scaled = values / 10 ** (np.floor(np.log10(np.abs(values))) - 1)
    return np.asarray(np.abs(scaled - scaled.round()) < 1e-9)
