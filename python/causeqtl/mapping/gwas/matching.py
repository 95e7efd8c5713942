"""The rows of a GWAS, matched to the study's SNPs and turned to the alleles that those count."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from causeqtl.base.arrays import Columns, Floats, Indices, Mask
from causeqtl.base.errors import InputError, examples
from causeqtl.data.columns import joined, rows_of
from causeqtl.data.loci import blocks
from causeqtl.data.positions import unit_of
from causeqtl.formats.annotation.chromosomes import chromosome_names
from causeqtl.formats.summaries.statistics import Statistics, SummaryFile
from causeqtl.study import Study

SIGNIFICANT = 5.4513  # the z-score of p = 5e-8, the customary level for a million tests
BIN = 100_000  # base pairs, within which variants are counted
# Two arrays of different makers share about a fifth of their variants, and two builds none.
LEAST_OVERLAP = 0.1
_SPAN = 1 << 32  # a chromosome's share of the keys of places
_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_NO_ID = ("", ".", "NA", "#NA")


@dataclass(frozen=True)
class Matches:
    """These are the rows of a GWAS that are SNPs of the study, and what became of the others."""

    # `snp` is a row of the study. `z` and `frequency` are of its counted allele, unless the strand
    # leaves that `ambiguous`. There are also `error` and `size`.
    table: Columns
    tops: pd.DataFrame  # the strongest significant variant of each BIN, matched or not
    left_out: Counter[str]


class _Index:
    """An index finds all the study's SNPs that have a key."""

    def __init__(self, keys: np.ndarray) -> None:
        self._order = keys.argsort(kind="stable")
        self._keys = keys[self._order]

    def pairs(self, keys: np.ndarray, rows: Indices) -> tuple[Indices, Indices]:
        """Pairs these `rows` of a GWAS, which have the `keys`, with rows of the study."""
        firsts, ends = (self._keys.searchsorted(keys, side) for side in ("left", "right"))
        counts = ends - firsts
        steps = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        return rows.repeat(counts), self._order[firsts.repeat(counts) + steps]


class _Alleles:
    """These are the ways in which a GWAS may spell each SNP's counted and other allele."""

    def __init__(self, markers: pd.DataFrame) -> None:
        if not {"counted_allele", "other_allele"} <= set(markers):
            raise InputError(
                "A GWAS can be matched only to genotypes whose alleles are known. Give them as VCF "
                "or PLINK files, or give `markers` the columns counted_allele and other_allele."
            )
        own = [pd.Categorical(markers[name]) for name in ("counted_allele", "other_allele")]
        written = [str(name).upper() for name in (*own[0].categories, "", *own[1].categories, "")]
        self._codes = np.array(
            [
                own[0].codes % (len(own[0].categories) + 1),
                own[1].codes % (len(own[1].categories) + 1),
            ],
            np.int32,
        )
        self._codes[1] += len(own[0].categories) + 1
        other_strand = [name.translate(_COMPLEMENT) for name in written]
        spellings = [written, other_strand, [name[::-1] for name in other_strand]]
        numbers, words = pd.factorize(
            np.array(["I", "D", *(name for own in spellings for name in own)], object)
        )
        self._words, self._spellings = pa.array(words, pa.string()), numbers[2:].reshape(3, -1)
        self._lengths = np.array(list(map(len, written)))

    def orient(self, batch: Statistics, rows: Indices, snps: Indices) -> tuple[Mask, Mask]:
        """Marks the pairs whose effect allele may be the counted one, and may be the other."""
        letters = (own.take(rows) for own in (batch.effect_alleles, batch.other_alleles))
        given = np.array([pc.index_in(own, self._words).fill_null(-1) for own in letters])
        codes = self._codes[:, snps]
        # Some programs write an insertion as I, and its absence as D.
        longer = np.sign(self._lengths[codes] - self._lengths[codes[::-1]])
        spellings = np.array([*self._spellings[:, codes], np.array([1, -2, 0])[longer + 1]])
        same, swapped = ((spellings == own).all(axis=1).any(axis=0) for own in (given, given[::-1]))
        return same, swapped


@dataclass
class _Matcher:
    study: Study
    parts: list[Columns] = field(default_factory=list)
    tops: list[pd.DataFrame] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    moved: list[tuple[str, float, float]] = field(default_factory=list)  # a few examples
    counts: Counter[str] = field(default_factory=Counter)
    bins: Counter[int] = field(default_factory=Counter)
    seen: set[str] = field(default_factory=set)  # chromosomes

    def __post_init__(self) -> None:
        markers, ids = self.study.markers, self.study.snps
        self._alleles = _Alleles(markers)
        if unit_of(markers) != "bp":
            raise InputError("With a GWAS, the SNPs need positions in base pairs: give `markers`.")
        chromosomes = pd.Categorical(markers["chromosome"])
        self._numbers = {name: number for number, name in enumerate(chromosomes.categories)}
        for one, other in (("23", "X"), ("X", "23")):
            self._numbers = {one: self._numbers.get(other, -1)} | self._numbers
        self._places = _keys(chromosomes.codes, markers["position"].to_numpy(float))
        hashes = [_hashed(ids[block].to_numpy(object)) for block in blocks(len(ids), 16)]
        self._by_place, self._by_id = _Index(self._places), _Index(np.concatenate(hashes))

    def add(self, batch: Statistics) -> None:
        coded = pc.dictionary_encode(batch.chromosomes)
        names = chromosome_names(pd.Series(coded.dictionary.to_pylist(), dtype=object)).to_numpy(
            object
        )
        self.seen.update(name for name in names if isinstance(name, str))
        numbers = np.array([self._numbers.get(name, -1) for name in names], np.intp)[
            np.asarray(coded.indices)
        ]
        places, free = _keys(numbers, batch.positions), ~np.isnan(batch.z)
        unplaced = np.isnan(batch.positions) | pd.isna(names)[np.asarray(coded.indices)]
        self.bins.update(
            dict(zip(*np.unique(places[places >= 0] // BIN, return_counts=True), strict=True))
        )
        self.counts["unplaced"] += int(unplaced.sum())

        snp_of, differ = np.full(len(free), -1), np.zeros(len(free), bool)
        for is_by_id in (False, True):
            rows = np.flatnonzero(free & ((places >= 0) | (unplaced & is_by_id)))
            if is_by_id:
                rows = rows[~np.asarray(pc.is_in(batch.ids.take(rows), pa.array(_NO_ID)))]
                rows, snps = self._by_id.pairs(_hashed(np.asarray(batch.ids.take(rows))), rows)
            else:
                rows, snps = self._by_place.pairs(places[rows], rows)
            same, swapped = self._alleles.orient(batch, rows, snps)
            differ[rows], fits = True, same | swapped
            # An insertion and a deletion at one place can have the same two alleles.
            fits &= np.bincount(rows[fits], minlength=len(free))[rows] == 1
            rows, snps, same, swapped = rows[fits], snps[fits], same[fits], swapped[fits]
            self._keep(batch, rows, snps, same, swapped)
            free[rows], snp_of[rows] = False, snps
            if is_by_id:
                moved = (places[rows] >= 0) & (places[rows] != self._places[snps])
                self.counts["moved"] += int(moved.sum())
                for row, snp in zip(rows[moved][: 3 - len(self.moved)], snps[moved], strict=False):
                    self.moved.append(
                        (self.study.snps[snp], places[row] % _SPAN, self._places[snp] % _SPAN)
                    )
        self.left_out["with other alleles than the study's"] += int((free & differ).sum())
        self.left_out["not in the study"] += int((free & ~differ).sum())

        strong = np.flatnonzero((np.abs(batch.z) > SIGNIFICANT) & ~unplaced)
        columns = {
            "id": np.asarray(batch.ids.take(strong)),
            "chromosome": names[np.asarray(coded.indices)[strong]],
            "position": batch.positions[strong],
            "z": np.abs(batch.z[strong]),
            "snp": snp_of[strong],
            "on_map": numbers[strong],
        }
        self.tops.append(_strongest(pd.DataFrame(columns)))

    def _keep(
        self, batch: Statistics, rows: Indices, snps: Indices, same: Mask, swapped: Mask
    ) -> None:
        frequencies = batch.frequencies[rows]
        self.parts.append(
            {
                "snp": snps.astype(np.int32),
                "z": np.where(same, 1, -1) * batch.z[rows],
                "error": batch.errors[rows].astype(np.float32),
                "size": batch.sizes[rows].astype(np.float32),
                "frequency": np.where(same, frequencies, 1 - frequencies).astype(np.float32),
                "ambiguous": same & swapped,
            }
        )

    def require_overlap(self, matched: int, source: str) -> None:
        if 2 * self.counts["moved"] > matched:
            name, theirs, ours = self.moved[0]
            cause = (
                "positions that count from 0" if abs(theirs - ours) == 1 else "another genome build"
            )
            raise InputError(
                f"{source} seems to have {cause}: {name} lies at {theirs:,} there, and at {ours:,} "
                "in the study. Lift it over or, to match by ID alone, give cq.Table(…, "
                'roles={"position": ""}) (--read gwas.roles=position=).'
            )
        own = Counter(dict(zip(*np.unique(self._places // BIN, return_counts=True), strict=True)))
        possible = (own & self.bins).total() + min(self.counts["unplaced"], len(self._places))
        if matched and matched >= LEAST_OVERLAP * possible:
            return
        if not possible:
            names = self.study.markers["chromosome"].dropna().unique()
            raise InputError(
                f"{source} has no variant where the study has any. Its chromosomes are "
                f"{examples(sorted(self.seen))}, and the study's {examples(names)}."
            )
        cause = (
            "another genome build"
            if self.bins
            else f"IDs unlike the study's, {examples(self.study.snps, 3)}"
        )
        if self.left_out["with other alleles than the study's"] > possible / 2:
            cause = "alleles that are written in another way"
        raise InputError(
            f"{source} overlaps the study too little: {matched:,} variants match, where up to "
            f"{possible:,} could. The likeliest cause is {cause}."
        )


def match(file: SummaryFile, study: Study) -> Matches:
    """Matches by position and alleles, or else by ID and alleles. Row order plays no part."""
    matcher = _Matcher(study)
    for batch in file:
        matcher.add(batch)
    table = joined(matcher.parts)
    matcher.parts.clear()
    matcher.require_overlap(len(table["snp"]), file.source.name)
    table = rows_of(table, np.lexsort((table["size"], table["z"], table["snp"])))
    repeats = np.flatnonzero(np.diff(table["snp"]) == 0)
    disputed = np.isin(
        table["snp"],
        table["snp"][repeats[~np.isclose(table["z"][repeats], table["z"][repeats + 1])]],
    )
    kept = ~disputed
    kept[repeats] = False
    left_out = file.left_out + matcher.left_out
    left_out["listed twice with different results"] = int(disputed.sum())
    left_out["repeats of another row"] = int((~kept & ~disputed).sum())
    return Matches(rows_of(table, kept), _strongest(pd.concat(matcher.tops)), +left_out)


def _keys(chromosomes: np.ndarray, positions: Floats) -> Indices:
    """Gives each place one number, or -1 if it is unknown."""
    known = (chromosomes >= 0) & (positions >= 0) & (positions < _SPAN)
    return np.where(
        known,
        chromosomes.astype(np.int64) * _SPAN + np.where(known, positions, 0).astype(np.int64),
        -1,
    )


def _hashed(ids: np.ndarray) -> np.ndarray:
    return np.asarray(pd.util.hash_array(ids.astype(object), categorize=False))


def _strongest(variants: pd.DataFrame) -> pd.DataFrame:
    ordered = variants.sort_values(
        ["z", "snp", "position", "id"], ascending=False, ignore_index=True
    )
    return ordered[
        ~ordered.assign(bin=ordered["position"] // BIN).duplicated(["chromosome", "bin"])
    ]
