"""Standardise the names of chromosomes, so that markers and genes share them."""

import re
from collections.abc import Sequence

import pandas as pd

from causeqtl.base.errors import InputError, examples
from causeqtl.data import positions
from causeqtl.formats.tables.grid import MISSING_SPELLINGS

# A prefix such as chr, leading zeros, and the .0 that a spreadsheet adds.
_DECORATION = re.compile(r"^(chr(om(osome)?)?[_ ]?)?(0+(?=\d))?|(?<=\d)\.0+$", re.IGNORECASE)
_SYNONYMS = {"M": "MT", "MITO": "MT"}
_ROMAN_UNITS = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
_ROMAN = {"X" * (number // 10) + _ROMAN_UNITS[number % 10]: str(number) for number in range(30)}
# PLINK numbers these after a species' last autosome. The second X is its pseudo-autosomal region.
_AFTER_AUTOSOMES = ("X", "Y", "X", "MT")
_HUMAN_AUTOSOMES = 22
_HUMAN_X = 23
_MOUSE_X = 20
_ROWS_PER_AUTOSOME = 20  # a table with so many rows for each chromosome is taken to have them all


def _refseq_chromosomes(first: int, autosomes: int, sex_chromosomes: str) -> dict[int, str]:
    """Name a species' chromosomes by their RefSeq accessions, which count up from the `first`."""
    names = [*map(str, range(1, autosomes + 1)), *sex_chromosomes]
    return dict(enumerate(names, first))


_ACCESSIONS = {
    **_refseq_chromosomes(first=1, autosomes=22, sex_chromosomes="XY"),  # human
    **_refseq_chromosomes(first=67, autosomes=19, sex_chromosomes="XY"),  # mouse
    **_refseq_chromosomes(first=1133, autosomes=16, sex_chromosomes=""),  # yeast
    12920: "MT",  # human
    5089: "MT",  # mouse
    1224: "MT",  # yeast
}


def chromosome_names(column: pd.Series) -> pd.Series:
    """Standardise chromosome names, so that chr1, Chr01, 1.0 and NC_000001.11 all become 1."""
    codes, written = pd.factorize(column)
    plain = pd.Categorical([*map(_plain, written), None])  # a missing cell's code is -1
    return pd.Series(plain.take(codes), index=column.index)


def _plain(name: str) -> str | None:
    if name.casefold() in MISSING_SPELLINGS:
        return None
    accession = re.fullmatch(r"NC_(\d{6})(\.\d+)?", name)
    if accession and int(accession[1]) in _ACCESSIONS:
        return _ACCESSIONS[int(accession[1])]
    bare = _DECORATION.sub("", name).upper()
    return _SYNONYMS.get(bare, bare)


def reconciled(
    markers: pd.DataFrame, genes: pd.DataFrame, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give markers and genes the same chromosome names, refusing them if they share none."""
    if not (positions.is_placed(markers).any() and positions.is_placed(genes).any()):
        return markers, genes
    markers = _renamed(markers, _arabic(_names(markers), _names(genes)), "SNPs", notes)
    genes = _renamed(genes, _arabic(_names(genes), _names(markers)), "genes", notes)
    markers = _renamed(markers, _plink_codes(_names(markers), genes), "SNPs", notes)
    genes = _renamed(genes, _plink_codes(_names(genes), markers), "genes", notes)
    if not _names(markers) & _names(genes):
        raise InputError(
            f"The SNPs and the genes share no chromosome: the SNPs are on "
            f"{examples(sorted(_names(markers)))}, and the genes on "
            f"{examples(sorted(_names(genes)))}. "
            "Give both the same names. If no gene lies near these SNPs, leave out its positions."
        )
    return markers, genes


def as_named_in(markers: pd.DataFrame, written: Sequence[str]) -> dict[str, str]:
    """Map another input's names of chromosomes to the markers', or else to their standard form."""
    standard = [_plain(name) or name for name in written]
    names = set(standard)
    typed = _names(markers)
    to_roman = {number: numeral for numeral, number in _arabic(typed, names).items()}
    renaming = to_roman or _plink_codes(names, markers) | _arabic(names, typed)
    return {old: renaming.get(new, new) for old, new in zip(written, standard, strict=True)}


def _names(table: pd.DataFrame) -> set[str]:
    return set(table["chromosome"].dropna().unique())


def _renamed(
    table: pd.DataFrame, names: dict[str, str], whose: str, notes: list[str]
) -> pd.DataFrame:
    if not names:
        return table
    pairs = [f"{old} for {new}" for old, new in sorted(names.items())]
    listed = ", ".join(pairs[:4])
    if len(pairs) > 4:
        listed += ", …"
    notes.append(f"chromosomes of the {whose}: took {listed}")
    renamed = table["chromosome"].astype(object).replace(names)
    return table.assign(chromosome=renamed.astype("category"))


def _arabic(names: set[str], other_names: set[str]) -> dict[str, str]:
    """Map a table's Roman numerals to numbers, if the other table uses numbers.

    X is not always the tenth chromosome: in C. elegans it is the sex chromosome.
    """
    sure_numerals = _ROMAN.keys() - {"X"}
    numerals = names & sure_numerals
    other_uses_numbers = any(map(str.isdecimal, other_names)) and not other_names & sure_numerals
    if not numerals or not other_uses_numbers:
        return {}
    reaches_ten = "10" in other_names or "IX" in names or "XI" in names
    if "X" in names and "X" not in other_names and reaches_ten:
        numerals.add("X")
    return {numeral: _ROMAN[numeral] for numeral in numerals}


def _plink_codes(names: set[str], other: pd.DataFrame) -> dict[str, str]:
    """Map a table's PLINK codes of chromosomes to X, Y and MT, if the other table has an X."""
    other_names = _names(other)
    if "X" not in other_names:
        return {}
    pseudo_autosomal = {"XY", "PAR1", "PAR2"} - other_names
    renaming = dict.fromkeys(names & pseudo_autosomal, "X")
    numbers = _numbers(names)
    last_autosome = max(_numbers(other_names), default=0)
    codes = {number for number in numbers if number > last_autosome}
    if "X" in names or not codes:
        return renaming
    # PLINK uses the human codes unless it is told the species.
    x_code = min(codes) if _start_at_x(codes, numbers, last_autosome, len(other)) else _HUMAN_X
    if x_code > last_autosome and max(codes) < x_code + len(_AFTER_AUTOSOMES):
        for code, name in enumerate(_AFTER_AUTOSOMES, x_code):
            if code in codes:
                renaming[str(code)] = name
    return renaming


def _numbers(names: set[str]) -> set[int]:
    return {int(name) for name in names if name.isdecimal()}


def _start_at_x(codes: set[int], numbers: set[int], last_autosome: int, other_rows: int) -> bool:
    """Say whether the lowest of the `codes` is the X, and not an autosome that one table lacks.

    `numbers` are all the numbered chromosomes of one table. `codes` are those of them beyond the
    `last_autosome` of the other table, which has `other_rows` rows.
    """
    first = min(codes)
    may_be_human = _HUMAN_AUTOSOMES in numbers
    if may_be_human and first <= _HUMAN_AUTOSOMES:
        return False
    if max(codes) >= first + len(_AFTER_AUTOSOMES):
        return False
    if first == _MOUSE_X:  # a human map that has 20 would also have 22
        return True
    # A short table may simply lack the last autosomes.
    return first == last_autosome + 1 and other_rows >= _ROWS_PER_AUTOSOME * first
