"""Hold and check the parsed values of a table, whatever format it was read from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.checks import identifier
from causeqtl.base.errors import InputError
from causeqtl.base.limits import LARGEST_VALUE

MISSING_SPELLINGS = frozenset(
    {"", ".", "na", "n/a", "n.a.", "nan", "-nan", "null", "<na>", "#n/a", "#na"}
)
# Missing among numbers, but a category may well be called "none" or "-".
MISSING_AMONG_NUMBERS = frozenset(
    {"-", "--", "–", "—", "?", "none", "missing", "unknown", "nd", "x", "no data"}
)
ANY_MISSING = MISSING_SPELLINGS | MISSING_AMONG_NUMBERS
MISSING_CODES = (-9, -99, -999, -9999, 99, 999, 9999, 99999)
NO_WORD = -1
_ADVICE_ON_REPLICATES = " Replicates need IDs of their own, and a sample_map."
_ADVICE_ON_LONG_FORM = (
    ' If the table is in long form, give it as cq.Table(…, roles={"sample": …, "feature": …, '
    '"value": …}) (--read "INPUT.roles=sample=…+feature=…+value=…").'
)


@dataclass(frozen=True)
class Grid:
    """A Grid holds the parsed values of a table, with labels for its rows and columns.

    Every reader of tables returns one. `numbers` and `word_codes` are (rows, columns), and a cell
    is a number, a word (any other text) or missing. `corner` is the name of the column of IDs. The
    samples may lie along either axis until the Grid is `oriented`.
    """

    source: str  # how messages name it
    rows: pd.Index
    columns: pd.Index
    numbers: Floats  # NaN where a cell is missing or holds a word
    corner: str = ""
    words: Sequence[str] = ()
    word_codes: NDArray[np.int32] | None = None  # into `words`; None if there are none
    categorical: frozenset[str] = frozenset()  # columns declared to be categories
    annotation: pd.DataFrame | None = None  # of the genes or SNPs, if the file has any
    sex: pd.Series | None = None  # by sample, from a file of genotypes
    is_cross: bool = False  # if the format of the genotypes declares one
    cross_kind: str | None = None  # the type of cross, as qtl2 calls it
    from_plink: bool = False
    samples_in_rows: bool = False  # False also while their direction is unknown
    own_ids: pd.Index | None = None  # the file's row IDs, if a sample map replaced them

    def oriented(self, samples_in: str) -> "Grid":
        """Return the Grid with samples in rows, given that they lie in "rows" or "columns"."""
        by_sample = self if samples_in == "rows" else self.transposed()
        return replace(by_sample, samples_in_rows=True)

    def cells_with(self, word: str) -> Mask:
        """Mark the cells that hold this word or number, in a mask of (rows, columns)."""
        if self.word_codes is not None and word in self.words:
            return np.asarray(self.word_codes == list(self.words).index(word))
        return np.asarray(self.numbers == pd.to_numeric(word, errors="coerce"))

    def transposed(self) -> "Grid":
        codes = None if self.word_codes is None else self.word_codes.T
        return replace(
            self, rows=self.columns, columns=self.rows, numbers=self.numbers.T, word_codes=codes
        )

    def take_rows(self, rows: Indices) -> "Grid":
        if np.array_equal(rows, np.arange(len(self.rows))):
            return self
        codes = None if self.word_codes is None else self.word_codes[rows]
        if self.numbers.flags.f_contiguous:  # keep the order in memory, to spare a transposition
            numbers = self.numbers.T.take(rows, axis=1).T
        else:
            numbers = self.numbers[rows]
        return replace(self, rows=self.rows[rows], numbers=numbers, word_codes=codes)

    def with_rows(self, rows: Indices, labels: pd.Index) -> "Grid":
        """Take these rows under new labels. The row -1 is one in which every cell is missing."""
        taken = self.take_rows(rows)
        absent = (rows < 0)[:, np.newaxis]
        if not absent.any():
            return replace(taken, rows=labels)
        codes = None if taken.word_codes is None else np.where(absent, NO_WORD, taken.word_codes)
        numbers = np.where(absent, np.nan, taken.numbers)
        return replace(taken, rows=labels, numbers=numbers, word_codes=codes)

    def take_columns(self, columns: Indices) -> "Grid":
        taken = self.transposed().take_rows(columns).transposed()
        if self.annotation is None:
            return taken
        return replace(taken, annotation=self.annotation.iloc[columns])

    def place(self, cells: Mask) -> tuple[tuple[int, int], str]:
        """Return the position of the first marked cell, and a description of it for a message.

        `cells` is a mask of (samples, columns).
        """
        row, column = map(int, np.unravel_index(np.argmax(cells), cells.shape))
        return (row, column), f"{self.columns[column]!r} for sample {self.rows[row]!r}"

    def word_cells(self) -> Mask:
        """Mark the cells whose text does not mean missing, in a mask of (rows, columns)."""
        if self.word_codes is None:
            return np.zeros(self.numbers.shape, dtype=bool)
        is_real_word = [word.casefold() not in MISSING_AMONG_NUMBERS for word in self.words]
        return np.array([*is_real_word, False])[self.word_codes]  # NO_WORD picks the last entry

    def only_numbers(self) -> Floats:
        """Return the values as (rows, columns), refusing text and infinite or huge numbers."""
        if self.word_codes is not None:
            is_word = self.word_cells()
            if is_word.any():
                cell, place = self.place(is_word)
                word = self.words[self.word_codes[cell]]
                raise InputError(_text_message(self.source, place, word))
        huge = (self.numbers > LARGEST_VALUE) | (self.numbers < -LARGEST_VALUE)
        if huge.any():
            cell, place = self.place(huge)
            raise InputError(
                f"{self.source}: {place} is {self.numbers[cell]}. Infinite values (the log of a "
                "zero?) cannot be analysed; correct it or mark it as missing."
            )
        return self.numbers

    def column_values(self, column: int) -> pd.Series:
        """Return one column as floats, or as text if it has words or was declared categorical."""
        single = self.take_columns(np.array([column]))
        numbers = single.numbers[:, 0]
        declared = self.columns[column] in self.categorical
        if not declared and not single.word_cells().any():
            return pd.Series(single.only_numbers()[:, 0], index=self.rows)
        text = [None if np.isnan(value) else identifier(value) for value in numbers]
        if single.word_codes is not None:
            for row, code in enumerate(single.word_codes[:, 0]):
                if code != NO_WORD:
                    text[row] = self.words[code]
        return pd.Series(text, index=self.rows, dtype=object)


def refuse_missing_codes(values: Floats, source: str, what: str) -> None:
    """Refuse a value such as -9 or 999 that lies far from all others, as a code for missing."""
    if not values.size:
        return
    lowest = np.fmin.reduce(values, axis=None)
    highest = np.fmax.reduce(values, axis=None)
    if lowest < 0 and _is_missing_code(lowest, values):
        code = lowest
    elif highest > 0 and _is_missing_code(highest, values):
        code = highest
    else:
        return
    raise InputError(
        f"{source}: {what} has the value {code:g}, far from all others, which looks like a "
        f"code for missing. Write NA instead or, if it was measured, {code + 0.001:.3f}."
    )


def _is_missing_code(extreme: float, values: Floats) -> bool:
    """Say whether the extreme is a usual code, and no other value gets halfway from 0 to it."""
    if extreme not in MISSING_CODES:
        return False
    has_far_values = (values / extreme < 0.5).any()
    has_near_values = ((values != extreme) & (values / extreme >= 0.5)).any()
    return bool(has_far_values and not has_near_values)


def _text_message(source: str, place: str, word: str) -> str:
    remedy = "Correct it, or write NA if it is missing."
    if "," in word and word.strip("+-0123456789,. ") == "":
        remedy = "Save numbers without thousands separators, and with one kind of decimal mark."
    return f"{source}: {place} is the text {word!r}, where a number is needed. {remedy}"


def text_index(labels: Sequence[str]) -> pd.Index:
    return pd.Index(labels, dtype=object).rename(None)


def check_labels(source: str, kind: str, labels: pd.Index) -> None:
    """Refuse a set of IDs that is empty, or has a blank or a duplicate."""
    if len(labels) == 0:
        raise InputError(f"{source} holds no {kind}.")
    is_blank = labels == ""
    if is_blank.any():
        number = np.argmax(is_blank) + 1
        raise InputError(f"{source}: {kind} number {number} has no ID; give it one.")
    if labels.has_duplicates:
        message = (
            f"{source}: duplicate {kind} ID {labels[labels.duplicated()][0]!r}. "
            "Remove or rename the repeats."
        )
        if kind == "sample":
            has_few_repeats = 2 * labels.nunique() > len(labels)
            message += _ADVICE_ON_REPLICATES if has_few_repeats else _ADVICE_ON_LONG_FORM
        raise InputError(message)


class WordBook:
    """A WordBook splits cells into numbers and words, and gives each new word the next code."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}

    @property
    def words(self) -> list[str]:
        return list(self._codes)

    def split(self, cells: Sequence[object] | pd.Series) -> tuple[Floats, NDArray[np.int32]]:
        """Return a number and a word code for each cell, with NaN or NO_WORD where it has none."""
        positions, distinct = pd.factorize(pd.Series(cells, dtype=object))
        text = [str(cell).strip().replace("−", "-") for cell in distinct]
        # A missing cell has the position -1, and so gets the empty text that is added last.
        parsed = pd.to_numeric(pd.Series([*text, ""], dtype=object), errors="coerce")
        numbers = parsed.to_numpy(dtype=float)
        codes = np.full(len(numbers), NO_WORD, dtype=np.int32)
        for position in np.flatnonzero(np.isnan(numbers[:-1])):
            word = text[position]
            if word.casefold() not in MISSING_SPELLINGS:
                codes[position] = self._codes.setdefault(word, len(self._codes))
        return numbers[positions], codes[positions]
