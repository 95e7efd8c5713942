"""Read genotypes written as alleles: AA/AB/BB, A/G, 0/1, A/H/B, parents' names or IUPAC codes."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError, examples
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
    if (stray := np.isfinite(grid.numbers) & ~np.isin(grid.numbers, (0, PLINK_MISSING))).any():
        cell, place = grid.place(stray)
        raise InputError(
            f"{grid.source} mixes letters and numbers: the genotype of {place} is "
            f"{grid.numbers[cell]:g}. Use one coding throughout."
        )
    codes = grid.word_codes.T
    used = {grid.words[code]: None for code in pd.unique(codes.ravel()) if code >= 0}
    pairs = _allele_pairs([word for word in used if word.casefold() not in _NO_CALL], grid)
    if any(len(word) == 1 or len("".join(pair)) > 2 for word, pair in pairs.items() if pair):
        meanings = [f"{word} as {'/'.join(pair)}" for word, pair in sorted(pairs.items()) if pair]
        notes.append(f"read {', '.join(meanings)}")
    if uncalled := [word for word, pair in pairs.items() if not pair]:
        notes.append(f"read {examples(sorted(uncalled))} as missing")

    distinct = sorted({allele for pair in pairs.values() for allele in pair})
    alleles = np.array(distinct or [""], dtype=object)
    copies = np.array(  # of each allele in each word, then in an empty cell
        [[list(pairs.get(word, "")).count(a) for word in [*grid.words, ""]] for a in alleles],
        np.int8,
    )
    seen = np.array([(row > 0)[codes].any(axis=1) | (len(alleles) <= 2) for row in copies])
    other, counted = seen.argmax(axis=0), len(alleles) - 1 - seen[::-1].argmax(axis=0)
    calls = np.where(copies.any(axis=0), copies, MISSING_CALL)[counted[:, np.newaxis], codes]
    variants = variants.assign(
        counted_allele=alleles[counted], other_allele=np.where(other < counted, alleles[other], "")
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


def _ruled_out(word: str) -> str | None:
    """Name the allele whose homozygote a dominant marker's call, such as "not BB", rules out."""
    if _PARTIAL.fullmatch(word):
        return word[4:].upper() if len(set(word[4:])) > 1 else word[-1].upper()
    return {"C": "A", "D": "B"}.get(word.upper())


def _partial_calls(
    codes: np.ndarray, ruled_out: Mapping[int, str | None], variants: pd.DataFrame
) -> PartialCalls:
    """List the dominant calls among the word `codes`, which are (SNPs, samples)."""
    if not any(ruled_out.values()):
        return PartialCalls()
    masks = np.zeros((2, *codes.shape), dtype=bool)
    for mask, column in zip(masks, ("other_allele", "counted_allele"), strict=True):
        for code, allele in ruled_out.items():
            rows = (variants[column] == allele).to_numpy()
            mask[rows] |= codes[rows] == code
    return PartialCalls.of(*masks)


def _allele_pairs(words: Collection[str], grid: Grid) -> dict[str, Sequence[str]]:
    """Map each genotype code to its two alleles, or to none if the call is missing or partial."""
    # Letter case means nothing, except in Mendel's AA, Aa, aa.
    mendel = any(re.fullmatch(r"(?i)(\w)\W?\1", word) and word[0] != word[-1] for word in words)
    spelled = {word: word if mendel else word.upper() for word in words}
    whole = {text for text in spelled.values() if not _PARTIAL.fullmatch(text)}
    single = {text for text in whole if len(text) == 1}
    meanings: Mapping[str, Sequence[str]] = _parents(whole) or (
        _single_letters(single) if 2 * len(single) > len(whole) else _two_letters(whole)
    )
    for word, text in spelled.items():
        if text in whole and text not in meanings:
            _, place = grid.place(grid.cells_with(word))
            raise InputError(
                f"{grid.source}: the genotype of {place} is {word!r}, which is not clear among "
                f"{examples(sorted(words), 8)}. Write 0/1/2, A/H/B or pairs such as AG, and NA "
                "for missing."
            )
    return {word: meanings.get(text, "") for word, text in spelled.items()}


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
    return {parents[0]: parents[0] * 2, "H": "".join(parents), parents[1]: parents[1] * 2}


def _two_letters(words: set[str]) -> dict[str, str]:
    pairs = {word: "".join(found.groups()) for word in words if (found := _PAIR.fullmatch(word))}
    alleles = set("".join(pairs.values())) - set(".?-")
    if any(allele.isalpha() for allele in alleles):
        alleles.discard("0")
    if len(alleles) > 2:
        alleles.discard("N")
    return {word: pair if set(pair) <= alleles else "" for word, pair in pairs.items()}
