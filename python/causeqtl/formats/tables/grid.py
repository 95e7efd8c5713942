"""A labelled table of numbers and words, whatever it was read from."""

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
    {"-", "--", "–", "—", "?", "none", "missing", "unknown", "nd", "x"}
)
ANY_MISSING = MISSING_SPELLINGS | MISSING_AMONG_NUMBERS
MISSING_CODES = (-9, -99, -999, -9999, 99, 999, 9999, 99999)
NO_WORD = -1


@dataclass(frozen=True)
class Grid:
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
    from_plink: bool = False
    samples_in_rows: bool = False  # if that is known

    def oriented(self, samples_in: str) -> "Grid":
        return replace(self if samples_in == "rows" else self.transposed(), samples_in_rows=True)

    def cells_with(self, word: str) -> Mask:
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
        by_column = self.numbers.flags.f_contiguous  # kept so, to spare a transposition
        numbers = self.numbers.T.take(rows, axis=1).T if by_column else self.numbers[rows]
        return replace(self, rows=self.rows[rows], numbers=numbers, word_codes=codes)

    def take_columns(self, columns: Indices) -> "Grid":
        taken = self.transposed().take_rows(columns).transposed()
        if self.annotation is None:
            return taken
        return replace(taken, annotation=self.annotation.iloc[columns])

    def place(self, cells: Mask) -> tuple[tuple[int, int], str]:
        """The first of the marked cells, and how a message describes it. Rows are samples."""
        row, column = map(int, np.unravel_index(np.argmax(cells), cells.shape))
        return (row, column), f"{self.columns[column]!r} for sample {self.rows[row]!r}"

    def word_cells(self) -> Mask:
        """Cells with a word that is no spelling of missing."""
        if self.word_codes is None:
            return np.zeros(self.numbers.shape, dtype=bool)
        real = [word.casefold() not in MISSING_AMONG_NUMBERS for word in self.words]
        return np.array([*real, False])[self.word_codes]

    def only_numbers(self) -> Floats:
        """The numbers, having checked that no cell holds text or an infinity."""
        if self.word_codes is not None and (text := self.word_cells()).any():
            cell, place = self.place(text)
            raise InputError(_text_message(self.source, place, self.words[self.word_codes[cell]]))
        if (huge := (self.numbers > LARGEST_VALUE) | (self.numbers < -LARGEST_VALUE)).any():
            cell, place = self.place(huge)
            raise InputError(
                f"{self.source}: {place} is {self.numbers[cell]}. Infinite values (the log of a "
                "zero?) cannot be analysed; correct it or mark it as missing."
            )
        return self.numbers

    def column_values(self, column: int) -> pd.Series:
        """Floats if the column holds only numbers; otherwise text, with numbers spelled out."""
        single = self.take_columns(np.array([column]))
        numbers = single.numbers[:, 0]
        declared = self.columns[column] in self.categorical
        if not declared and not single.word_cells().any():
            return pd.Series(single.only_numbers()[:, 0], index=self.rows)
        text = [None if np.isnan(value) else identifier(value) for value in numbers]
        if single.word_codes is not None:
            for row, code in enumerate(single.word_codes[:, 0]):
                text[row] = text[row] if code == NO_WORD else self.words[code]
        return pd.Series(text, index=self.rows, dtype=object)


def refuse_missing_codes(values: Floats, source: str, what: str) -> None:
    """-9 or 999, far from all other values, most likely stands for missing."""
    for extreme in (np.fmin, np.fmax) if values.size else ():
        code = extreme.reduce(values, axis=None)
        if code not in MISSING_CODES or (extreme is np.fmin) != (code < 0):
            continue
        if (values / code < 0.5).any() and not ((values != code) & (values / code >= 0.5)).any():
            raise InputError(
                f"{source}: {what} has the value {code:g}, far from all others, which looks like a "
                f"code for missing. Write NA instead or, if it was measured, {code + 0.001:.3f}."
            )


def _text_message(source: str, place: str, word: str) -> str:
    remedy = "Correct it, or write NA if it is missing."
    if "," in word and word.strip("+-0123456789,. ") == "":
        remedy = "Save numbers without thousands separators, and with one kind of decimal mark."
    return f"{source}: {place} is the text {word!r}, where a number is needed. {remedy}"


def text_index(labels: Sequence[str]) -> pd.Index:
    return pd.Index(labels, dtype=object).rename(None)


def check_labels(source: str, kind: str, labels: pd.Index) -> None:
    if len(labels) == 0:
        raise InputError(f"{source} holds no {kind}.")
    if (blank := labels == "").any():
        raise InputError(f"{source}: {kind} number {np.argmax(blank) + 1} has no ID; give it one.")
    if labels.has_duplicates:
        raise InputError(
            f"{source}: duplicate {kind} ID {labels[labels.duplicated()][0]!r}. "
            "Remove or rename the repeats."
        )


class WordBook:
    """Splits cells into numbers and words, numbering the words as it meets them."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}

    @property
    def words(self) -> list[str]:
        return list(self._codes)

    def split(self, cells: Sequence[object] | pd.Series) -> tuple[Floats, NDArray[np.int32]]:
        positions, distinct = pd.factorize(pd.Series(cells, dtype=object))
        text = [str(cell).strip().replace("−", "-") for cell in distinct]
        numbers = pd.to_numeric(pd.Series([*text, ""], dtype=object), errors="coerce")
        numbers = numbers.to_numpy(dtype=float)
        codes = np.full(len(numbers), NO_WORD, dtype=np.int32)
        for i in np.flatnonzero(np.isnan(numbers[:-1])):
            if text[i].casefold() not in MISSING_SPELLINGS:
                codes[i] = self._codes.setdefault(text[i], len(self._codes))
        return numbers[positions], codes[positions]
