"""Read genotypes written as alleles: AA/AB/BB, A/G, 0/1, A/H/B, parents' names or IUPAC codes."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Calls, Mask
from causeqtl.base.errors import InputError, examples
from causeqtl.data.covariates import is_mendelian
from causeqtl.data.cross import PartialCalls
from causeqtl.data.loci import MISSING_CALL, Loci
from causeqtl.formats.genotypes.breeding import IUPAC
from causeqtl.formats.genotypes.variants import MULTIALLELIC
from causeqtl.formats.tables.grid import MISSING_AMONG_NUMBERS, Grid
from causeqtl.formats.tables.plink import PLINK_MISSING

_NO_CALL = MISSING_AMONG_NUMBERS | {"u", "nc", "nocall", "no call"}
_PAIR = re.compile(r"([A-Za-z\d.?-])[/|:_ ]?([A-Za-z\d.?-])")
_PARTIAL = re.compile(r"not[ _.]\w\w?", re.IGNORECASE)
_HETEROZYGOTES = {"H", "HET", "F1"}


def letter_genotypes(grid: Grid, variants: pd.DataFrame, notes: list[str]) -> Loci:
    """Convert a Grid of (samples, SNPs) to counts of the allele that is later in the alphabet.

    SNPs with more than two alleles are dropped.
    """
    assert grid.word_codes is not None
    _refuse_numbers(grid)
    codes = grid.word_codes.T  # (SNPs, samples)
    used = dict.fromkeys(grid.words[code] for code in pd.unique(codes.ravel()) if code >= 0)
    pairs = _allele_pairs([word for word in used if word.casefold() not in _NO_CALL], grid)
    called = {word: pair for word, pair in pairs.items() if pair}
    uncalled = [word for word in pairs if word not in called]
    _note_meanings(called, uncalled, notes)

    distinct = sorted({allele for pair in called.values() for allele in pair})
    alleles = np.array(distinct or [""], dtype=object)
    copies = _copies_by_word(alleles, grid.words, called)
    # As (alleles, SNPs). If the whole table has only two alleles, every SNP is coded alike.
    seen = np.array([(row > 0)[codes].any(axis=1) | (len(alleles) <= 2) for row in copies])
    first_seen = seen.argmax(axis=0)
    last_seen = len(alleles) - 1 - seen[::-1].argmax(axis=0)
    call_by_word = np.where(copies.any(axis=0), copies, MISSING_CALL)
    calls = call_by_word[last_seen[:, np.newaxis], codes]
    variants = variants.assign(
        counted_allele=alleles[last_seen],
        other_allele=np.where(first_seen < last_seen, alleles[first_seen], ""),
    )
    kept = seen.sum(axis=0) <= 2
    if not kept.any():
        raise InputError(
            f"{grid.source}: every SNP has {MULTIALLELIC} ({examples(alleles, 8)}). Code each "
            "allele of interest as a count: 0, 1 or 2."
        )
    dropped = {MULTIALLELIC: list(variants.index[~kept])}
    ruled_out = {grid.words.index(word): _ruled_out(word) for word in uncalled}
    partial = _partial_calls(codes[kept], ruled_out, variants[kept])
    return Loci(variants[kept], calls[kept].astype(np.int8).__getitem__, dropped, partial=partial)


def _refuse_numbers(grid: Grid) -> None:
    """Refuse any number among the letters, except PLINK's codes for missing."""
    stray = np.isfinite(grid.numbers) & ~np.isin(grid.numbers, (0, PLINK_MISSING))
    if stray.any():
        cell, place = grid.place(stray)
        raise InputError(
            f"{grid.source} mixes letters and numbers: the genotype of {place} is "
            f"{grid.numbers[cell]:g}. Use one coding throughout."
        )


def _note_meanings(
    called: Mapping[str, Sequence[str]], uncalled: list[str], notes: list[str]
) -> None:
    """Note how the words were read, unless each is simply a pair of one-letter alleles."""
    if any(len(word) == 1 or len("".join(pair)) > 2 for word, pair in called.items()):
        meanings = [f"{word} as {'/'.join(pair)}" for word, pair in sorted(called.items())]
        notes.append(f"read {', '.join(meanings)}")
    if uncalled:
        notes.append(f"read {examples(sorted(uncalled))} as missing")


def _copies_by_word(
    alleles: np.ndarray, words: Sequence[str], called: Mapping[str, Sequence[str]]
) -> Calls:
    """Count each allele in each word, as (alleles, words + 1).

    The last column is all zeros. It serves the cells without a word, whose code is -1.
    """
    copies = np.zeros((len(alleles), len(words) + 1), np.int8)
    for code, word in enumerate(words):
        pair = list(called.get(word, ""))
        copies[:, code] = [pair.count(allele) for allele in alleles]
    return copies


def _ruled_out(word: str) -> str | None:
    """Name the allele whose homozygote a dominant marker's call, such as "not BB", rules out."""
    if _PARTIAL.fullmatch(word):
        genotype = word[len("not ") :]
        is_doubled = len(set(genotype)) == 1  # "not BB", as against a parent's name in "not B6"
        return genotype[0].upper() if is_doubled else genotype.upper()
    return {"C": "A", "D": "B"}.get(word.upper())  # R/qtl's codes


def _partial_calls(
    codes: np.ndarray, ruled_out: Mapping[int, str | None], variants: pd.DataFrame
) -> PartialCalls:
    """List the dominant calls among the word `codes`, which are (SNPs, samples)."""
    if not any(ruled_out.values()):
        return PartialCalls()
    not_zero = _rules_out(variants["other_allele"], codes, ruled_out)
    not_two = _rules_out(variants["counted_allele"], codes, ruled_out)
    return PartialCalls.of(not_zero, not_two)


def _rules_out(alleles: pd.Series, codes: np.ndarray, ruled_out: Mapping[int, str | None]) -> Mask:
    """Mark, in (SNPs, samples), the calls that rule out the homozygote of each SNP's allele."""
    marked = np.zeros(codes.shape, dtype=bool)
    for code, allele in ruled_out.items():
        snps = (alleles == allele).to_numpy()
        marked[snps] |= codes[snps] == code
    return marked


def _allele_pairs(words: Collection[str], grid: Grid) -> dict[str, Sequence[str]]:
    """Map each genotype code to its two alleles, or to none if the call is missing or partial."""
    case_matters = is_mendelian(words)
    spelled = {word: word if case_matters else word.upper() for word in words}
    full_calls = {text for text in spelled.values() if not _PARTIAL.fullmatch(text)}
    meanings = _meanings(full_calls)
    for word, text in spelled.items():
        if text in full_calls and text not in meanings:
            _, place = grid.place(grid.cells_with(word))
            raise InputError(
                f"{grid.source}: the genotype of {place} is {word!r}, which is not clear among "
                f"{examples(sorted(words), 8)}. Write 0/1/2, A/H/B or pairs such as AG, and NA "
                "for missing."
            )
    return {word: meanings.get(text, "") for word, text in spelled.items()}


def _meanings(words: set[str]) -> Mapping[str, Sequence[str]]:
    """Read the words as parents' names, or else as single letters or pairs, whichever most are."""
    parents = _parents(words)
    if parents:
        return parents
    letters = {word for word in words if len(word) == 1}
    return _single_letters(letters) if 2 * len(letters) > len(words) else _two_letters(words)


def _parents(words: set[str]) -> dict[str, tuple[str, str]]:
    """Map codes to alleles if they name two parents, such as B6 and D2, and perhaps H.

    The result is empty for any other coding.
    """
    parents = sorted(words - _HETEROZYGOTES)
    if len(parents) != 2 or ("N" in parents and len(words) > 2):  # there N may be missing
        return {}
    pairs = _two_letters(set(parents))
    if len(pairs) == 2 and len({*"".join(pairs.values())}) <= 2:  # such as AA and AB
        return {}
    meanings = dict.fromkeys(words & _HETEROZYGOTES, (parents[0], parents[1]))
    return meanings | {parent: (parent, parent) for parent in parents}


def _single_letters(letters: set[str]) -> dict[str, str]:
    """Map IUPAC codes, A/H/B or two parents' initials to alleles. Unclear codings give none."""
    # An IUPAC code stands between two bases, so both would be there too.
    if letters <= IUPAC.keys() and letters >= set("".join(IUPAC[letter] for letter in letters)):
        return IUPAC
    parents = sorted(letters - {"H"})
    if len(parents) == 3 and "N" in parents and parents != ["A", "B", "N"]:
        return _single_letters(letters - {"N"}) | {"N": ""}
    if {"A", "B"} <= letters or set(parents) <= {"A", "B"}:
        # In R/qtl, C is "not A" and D is "not B". Without H they could be further parents.
        partial = {"C": "", "D": ""} if "H" in letters else {}
        return {"A": "AA", "H": "AB", "B": "BB", "N": "", **partial}
    # N could be a parent or a missing call.
    if len(parents) != 2 or "N" in parents:
        return {}
    first, second = parents
    return {first: first + first, "H": first + second, second: second + second}


def _two_letters(words: set[str]) -> dict[str, str]:
    """Map words such as AG, A/G and 0|1 to their alleles, or to none if either is missing."""
    pairs = {}
    for word in words:
        if match := _PAIR.fullmatch(word):
            pairs[word] = match[1] + match[2]
    alleles = set("".join(pairs.values())) - set(".?-")
    if any(allele.isalpha() for allele in alleles):
        alleles.discard("0")
    if len(alleles) > 2:
        alleles.discard("N")
    return {word: pair if set(pair) <= alleles else "" for word, pair in pairs.items()}
