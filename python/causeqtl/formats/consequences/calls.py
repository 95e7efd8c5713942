"""Read the calls of parents or founders from the cells of a table."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from causeqtl.formats.consequences.alleles import HAS_ALLELE, HAS_OTHER, UNCALLED
from causeqtl.formats.tables.grid import ANY_MISSING

# Numbers are shares of the alternative allele, or copies of it; or they number the alleles from 1.
Numbering = Literal["shares", "copies", "from one"]

_NUMBER = re.compile(r"\d(\.0*)?|0?[.,]50*")
_GT = re.compile(r"[\d.]([/|][\d.])+")
_LETTERS = re.compile(r"[ACGT]+([/|][ACGT]+)*")
_UNCALLED = {*map(str.upper, ANY_MISSING), "N", "NN", "N/N", "./.", ".|."}
_MOSTLY = 0.8  # a column with a few slips is still one of calls, and is then refused for them


def are_calls(cells: Counter[str]) -> bool:
    """Say whether a column holds calls, from the count of each of its values."""
    stated = Counter({cell: n for cell, n in cells.items() if cell.upper() not in _UNCALLED})
    fitting = sum(count for cell, count in stated.items() if _is_call(cell.upper()))
    return fitting > _MOSTLY * stated.total()


def _is_call(cell: str) -> bool:
    if _NUMBER.fullmatch(cell):
        return _number(cell) <= 3
    return bool(_GT.fullmatch(cell.partition(":")[0]) or _LETTERS.fullmatch(cell))


def _number(cell: str) -> float:
    return float(cell.replace(",", "."))


def numbers_among(cells: Iterable[str]) -> set[float]:
    return {_number(cell) for cell in cells if _NUMBER.fullmatch(cell)}


def numbering_of(numbers: set[float], strain_count: int) -> Numbering:
    """Tell from the numbers in a table's calls what they mean."""
    if max(numbers, default=0) <= 1:
        return "shares"
    return "from one" if min(numbers) == 1 and strain_count > 1 else "copies"


def carried(cell: str, alleles: Sequence[str], numbering: Numbering) -> set[int]:
    """Give the alleles that a call has, by their place in `alleles`, whose first is the reference.

    A cell that is no call of these alleles raises ValueError.
    """
    cell = cell.upper()
    if cell and cell in alleles:
        return {alleles.index(cell)}
    if cell in _UNCALLED:
        return set()
    if _NUMBER.fullmatch(cell):
        numbers = _numbered(_number(cell), len(alleles), numbering)
    elif _GT.fullmatch(genotype := cell.partition(":")[0]):
        numbers = {int(number) for number in re.findall(r"\d", genotype)}
    else:
        numbers = {alleles.index(letters) for letters in letters_of(cell)}
    if max(numbers, default=0) >= len(alleles):
        raise ValueError
    return numbers


def letters_of(cell: str) -> list[str]:
    """Split a call such as A/G or AG into its alleles. Any other cell raises ValueError."""
    if not _LETTERS.fullmatch(cell):
        raise ValueError
    return list(cell) if len(cell) == 2 else re.split(r"[/|]", cell)


def alleles_among(cells: Iterable[str]) -> list[str]:
    """List the alleles that calls spell out, for a table that has no columns for them."""
    spelt = filter(_LETTERS.fullmatch, map(str.upper, cells))
    return list(dict.fromkeys(letters for cell in spelt for letters in letters_of(cell)))


def _numbered(number: float, allele_count: int, numbering: Numbering) -> set[int]:
    if numbering == "from one" and number >= 1:
        return {min(int(number), allele_count) - 1}  # qtl2 also writes 1 and 3 for two alleles
    if allele_count > 2 and number.is_integer():  # as a haploid's GT
        return {int(number)}
    copies = 2 * number if numbering == "shares" else number
    if numbering == "from one" or copies not in (0, 1, 2):
        raise ValueError
    return [{0}, {0, 1}, {1}][int(copies)]


def call_of(strains: Iterable[set[int]], counted: set[int]) -> int:
    """Give a lineage's call of the `counted` alleles, from the alleles that each strain carries."""
    call = 0
    for alleles in strains:
        if not alleles:
            call |= UNCALLED
        if alleles & counted:
            call |= HAS_ALLELE
        if alleles - counted:
            call |= HAS_OTHER
    return call
