"""Read the cells of some rows of summary statistics, by role, as text or as numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from causeqtl.base.arrays import Floats, Mask
from causeqtl.base.errors import InputError
from causeqtl.formats.summaries.streaming import Batch
from causeqtl.formats.tables.grid import ANY_MISSING

_MISSING = pa.array(sorted(ANY_MISSING))
_WHOLE_NUMBERS = ("position", "n", "cases", "controls")
_IN_THOUSANDS = "^[1-9]\\d{0,2}([,. \xa0]\\d{3})+$"
_BELOW_A_LIMIT = r"^<\s*[.\d].*"  # a p-value such as <2.2e-16, which says no more than 0 does


@dataclass(frozen=True)
class Cells:
    """Cells holds some rows of one file. A role that it lacks reads as empty text, or as NaN."""

    batch: Batch
    names: Mapping[str, str]  # of each role's column
    source: str
    _parsed: dict[str, Floats] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(next(iter(self.batch.values())))

    def __contains__(self, role: str) -> bool:
        return role in self.batch

    def take(self, rows: Mask) -> "Cells":
        if rows.all():
            return self
        kept = pa.array(rows)
        return replace(self, batch={role: cells.filter(kept) for role, cells in self.batch.items()})

    def with_role(self, role: str, new_role: str) -> "Cells":
        """Return the cells as they would be if one role's column had another."""
        batch = dict(self.batch)
        batch[new_role] = batch.pop(role)
        return Cells(batch, {**self.names, new_role: self.names[role]}, self.source)

    def text(self, role: str) -> pa.Array:
        if role not in self.batch:
            return pa.repeat("", len(self))
        return pc.utf8_trim_whitespace(self.batch[role].cast(pa.string()).fill_null(""))

    def upper_text(self, role: str) -> pa.Array:
        return pc.ascii_upper(self.text(role))

    def numbers(self, role: str) -> Floats:
        if role not in self._parsed:
            self._parsed[role] = self._numbers(role)
        return self._parsed[role]

    def _numbers(self, role: str) -> Floats:
        if role not in self.batch:
            return np.full(len(self), np.nan)
        try:
            return np.asarray(self.batch[role].cast(pa.float64()))
        except pa.ArrowInvalid:  # only then is the text tidied, which is slow
            text = self.text(role)
        if role in _WHOLE_NUMBERS:
            digits = pc.replace_substring_regex(text, r"\D", "")
            text = pc.if_else(pc.match_substring_regex(text, _IN_THOUSANDS), digits, text)
        text = pc.replace_substring(text, ",", ".")
        text = pc.replace_substring(text, "−", "-")
        if role == "p":
            text = pc.replace_substring_regex(text, _BELOW_A_LIMIT, "0")
        try:
            is_missing = pc.is_in(pc.utf8_lower(text), _MISSING)
            return np.asarray(pc.if_else(is_missing, None, text).cast(pa.float64()))
        except pa.ArrowInvalid as error:
            cell = str(error).partition("'")[2].rpartition("'")[0]  # Arrow's message quotes it
            what = f"the text {cell[:40]!r}, where a number is needed"
            raise InputError(f"{self.column_has(role, what)}.") from None

    def column_has(self, role: str, what: str) -> str:
        """Word the start of a refusal of a role's column."""
        return f"{self.source}: the column {self.names[role]!r} has {what}"

    def with_groups(self, role: str, pattern: str, roles: Sequence[str]) -> "Cells":
        """Add `roles` from the groups of their names, in a pattern for the cells of one role."""
        if not roles:
            return self
        groups = pc.extract_regex(self.text(role), pattern)
        batch = self.batch | {new_role: groups.field(new_role) for new_role in roles}
        return Cells(batch, {**self.names, **dict.fromkeys(roles, self.names[role])}, self.source)

    def with_fields(self, keys_by_role: Mapping[str, str]) -> "Cells":
        """Split a VCF's `values`, such as 0.1:0.02 under the `format` ES:SE, into their roles."""
        split = pc.split_pattern(self.text("values"), ":")
        # The fields of all rows lie end to end, and an empty one stands for any that is absent.
        fields = pa.concat_arrays([split.values, pa.array([""])])
        absent = len(fields) - 1
        offsets = np.asarray(split.offsets)
        formats = pc.dictionary_encode(self.text("format"))
        keys_by_format = [text.split(":") for text in formats.dictionary.to_pylist()]
        # A variant with several alternative alleles has a value for each, and is given none.
        has_one_value = ~np.asarray(pc.match_substring(self.text("effect_allele"), ","))
        batch = dict(self.batch)
        names = dict(self.names)
        for role, wanted in keys_by_role.items():
            # A key that a format lacks is put beyond the end of every row.
            steps = [_first_index(keys, wanted.split(), len(fields)) for keys in keys_by_format]
            if min(steps, default=len(fields)) == len(fields):
                continue
            positions = offsets[:-1] + np.array(steps, np.intp)[np.asarray(formats.indices)]
            is_given = has_one_value & (positions < offsets[1:])
            batch[role] = fields.take(np.where(is_given, positions, absent))
            names[role] = wanted.replace(" ", " or ")
        return Cells(batch, names, self.source)


def _first_index(keys: list[str], wanted: list[str], otherwise: int) -> int:
    return next((keys.index(key) for key in wanted if key in keys), otherwise)


def is_among(cells: pa.Array, words: Sequence[str]) -> Mask:
    return np.asarray(pc.is_in(cells, pa.array(words, pa.string())))
