"""Standardise the names of chromosomes, so that markers and genes share them."""

import re

import pandas as pd

from causeqtl.base.errors import InputError, examples
from causeqtl.data import positions
from causeqtl.formats.tables.grid import MISSING_SPELLINGS

_PREFIX = re.compile(r"^(chr(om(osome)?)?[_ ]?)?(0+(?=\d))?|(?<=\d)\.0+$", re.IGNORECASE)
_SYNONYMS = {"M": "MT", "MITO": "MT"}
# RefSeq numbers a species' chromosomes in a row: its first accession, its autosomes and the rest.
_ACCESSIONS = {
    first + step: name
    for first, autosomes, rest in ((1, 22, "XY"), (67, 19, "XY"), (1133, 16, ""))
    for step, name in enumerate([*map(str, range(1, autosomes + 1)), *rest])
} | dict.fromkeys((12920, 5089, 1224), "MT")  # human, mouse and yeast
_ROMAN = {
    tens + units: str(10 * ten + unit)
    for ten, tens in enumerate(("", "X", "XX"))
    for unit, units in enumerate(("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"))
}
_HUMAN_X, _MOUSE_X, _ROWS_PER_AUTOSOME = 23, 20, 20


def chromosome_names(column: pd.Series) -> pd.Series:
    """Standardise chromosome names, so that chr1, Chr01, 1.0 and NC_000001.11 all become 1."""
    codes, written = pd.factorize(column)
    plain = pd.Categorical([*map(_plain, written), None])
    return pd.Series(plain.take(codes), index=column.index)


def _plain(name: str) -> str | None:
    if name.casefold() in MISSING_SPELLINGS:
        return None
    if (found := re.fullmatch(r"NC_(\d{6})(\.\d+)?", name)) and int(found[1]) in _ACCESSIONS:
        return _ACCESSIONS[int(found[1])]
    name = _PREFIX.sub("", name).upper()
    return _SYNONYMS.get(name, name)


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


def _names(table: pd.DataFrame) -> set[str]:
    return set(table["chromosome"].dropna().unique())


def _renamed(
    table: pd.DataFrame, names: dict[str, str], whose: str, notes: list[str]
) -> pd.DataFrame:
    if not names:
        return table
    pairs = [f"{old} for {new}" for old, new in sorted(names.items())]
    listed = ", ".join(pairs[:4]) + ", …" * (len(pairs) > 4)
    notes.append(f"chromosomes of the {whose}: took {listed}")
    renamed = table["chromosome"].astype(object).replace(names)
    return table.assign(chromosome=renamed.astype("category"))


def _arabic(own: set[str], others: set[str]) -> dict[str, str]:
    """Map Roman numerals to numbers, if the other table uses numbers.

    X is not always the tenth chromosome: in C. elegans it is the sex chromosome.
    """
    roman = own & _ROMAN.keys() - {"X"}
    if not roman or others & _ROMAN.keys() - {"X"} or not any(map(str.isdecimal, others)):
        return {}
    is_tenth = "X" in own and "X" not in others and ("10" in others or bool(own & {"IX", "XI"}))
    return {name: _ROMAN[name] for name in roman | ({"X"} if is_tenth else set())}


def _plink_codes(own: set[str], other: pd.DataFrame) -> dict[str, str]:
    """Map PLINK's chromosome codes to X, Y and MT, if the other table has an X.

    PLINK numbers X, Y, the pseudo-autosomal region and MT after a species' last autosome.
    """
    if "X" not in (others := _names(other)):
        return {}
    names = dict.fromkeys(own & {"XY", "PAR1", "PAR2"} - others, "X")
    numbers, known = ({int(name) for name in side if name.isdecimal()} for side in (own, others))
    last = max(known, default=0)
    if "X" in own or not (extra := {number for number in numbers if number > last}):
        return names
    first = min(extra)
    # A short list may simply lack the last autosomes. But no human map has 20 without 22.
    sure = len(other) >= _ROWS_PER_AUTOSOME * first or (first == _MOUSE_X and 22 not in numbers)
    follows = first in (last + 1, _MOUSE_X) and (first > 22 or 22 not in numbers)
    if not (sure and follows and max(extra) <= first + 3):
        first = _HUMAN_X  # which PLINK takes unless it is told the species
    if first > last and max(extra) <= first + 3:
        codes = enumerate(("X", "Y", "X", "MT"), first)
        names |= {str(number): name for number, name in codes if number in extra}
    return names
