"""The rows of a GWAS, matched to the study's SNPs and turned to the alleles that those count."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from causeqtl.base.arrays import Columns, Floats, Indices, Mask
from causeqtl.base.errors import InputError, examples
from causeqtl.data.columns import joined, rows_of
from causeqtl.data.loci import GWAS_FREQUENCY, blocks
from causeqtl.data.positions import unit_of
from causeqtl.formats.annotation.chromosomes import chromosome_names
from causeqtl.formats.sources import Source
from causeqtl.formats.summaries.columns import call_with
from causeqtl.formats.summaries.statistics import Statistics, SummaryFile
from causeqtl.formats.summaries.streaming import Stretch
from causeqtl.mapping.gwas.alleles import Alleles, Orientation
from causeqtl.study import Study

# The z-score of p = 5e-8, the customary level for a million tests.
SIGNIFICANT = 5.4513
# Variants are counted, and the strongest is kept, in bins of so many base pairs.
BIN = 100_000
# Two arrays of different makers share about a fifth of their variants, and two builds none.
LEAST_OVERLAP = 0.1
# Of a GWAS that is said to be on the forward strand, at most this share may fit only the other. A
# few do by chance, where a site has a third allele and the file names only one.
MOST_ON_OTHER_STRAND = 0.05
# The key of a place is its chromosome's code times this, plus its position.
_KEYS_PER_CHROMOSOME = 1 << 32
_NO_ID = ("", ".", "NA", "#NA")
NOT_IN_STUDY = "not in the study"
_OTHER_ALLELES = "with other alleles than the study's"


@dataclass(frozen=True)
class Matches:
    """The rows of a GWAS that are SNPs of the study, and what became of the others."""

    # `snp` is a row of the study. `z`, `effect` and `frequency` are of its counted allele, unless
    # the strand leaves that `ambiguous`. There are also `error`, `size`, `is_bound`, and `row`,
    # which counts the rows as they were read.
    table: Columns
    ids: pa.ChunkedArray  # of those rows, as the file has them; empty where they were not matched
    # The strongest significant variant of each BIN, matched or not, the strongest first. It has its
    # `id`, `chromosome`, `position` and absolute `z`. `snp` is its row of the study, and `on_map`
    # the code of its chromosome there; either is -1 if the study lacks it.
    tops: pd.DataFrame
    chromosome_codes: np.ndarray  # of each SNP of the study, numbered as `on_map` is
    left_out: Counter[str]  # the numbers of rows, by reason


def match(file: SummaryFile, study: Study) -> Matches:
    """Matches by position and alleles, or else by ID and alleles. Row order plays no part."""
    matches = Matcher(study.markers, file.source).matches(file)
    return replace(matches, left_out=file.left_out + matches.left_out)


def repeats(keys: np.ndarray, z: Floats, source: str) -> tuple[Mask, Mask]:
    """Marks all but the last row of each key, and all rows of a key whose z-scores disagree.

    The keys must be sorted. A table in which most rows disagree is refused.
    """
    repeated = np.flatnonzero(np.diff(keys) == 0)
    is_repeat = np.zeros(len(keys), bool)
    is_repeat[repeated] = True
    agrees_with_next = np.isclose(z[repeated], z[repeated + 1])
    is_disputed = np.isin(keys, keys[repeated[~agrees_with_next]])
    if 2 * is_disputed.sum() > len(is_disputed):
        raise InputError(
            f"{source} lists most variants twice or more, with different results. It may "
            "hold several traits or tests: give the rows of one."
        )
    return is_repeat, is_disputed


class _Pairs(NamedTuple):
    """Rows of a batch of the GWAS, each with a row of the study that it may be."""

    rows: Indices
    snps: Indices


class _Index:
    """Finds all the study's SNPs that have a given key, such as a place or the hash of an ID."""

    def __init__(self, keys: np.ndarray) -> None:
        self._order = keys.argsort(kind="stable")
        self._sorted_keys = keys[self._order]

    def pairs(self, keys: np.ndarray, rows: Indices) -> _Pairs:
        """Pairs each of these `rows` of a GWAS with every SNP of the study that has its key."""
        by_key = keys.argsort()  # keys in order are found several times faster
        firsts = np.empty(len(keys), np.intp)
        counts = np.empty(len(keys), np.intp)
        firsts[by_key] = self._sorted_keys.searchsorted(keys[by_key], "left")
        counts[by_key] = self._sorted_keys.searchsorted(keys[by_key], "right") - firsts[by_key]
        pairs_before = counts.cumsum() - counts
        number_within_row = np.arange(counts.sum()) - pairs_before.repeat(counts)
        return _Pairs(rows.repeat(counts), self._order[firsts.repeat(counts) + number_within_row])


class _Places(NamedTuple):
    """Where the rows of a batch lie."""

    names: np.ndarray  # the distinct chromosomes of the batch, spelt as the study would
    name_of_row: np.ndarray  # an index into those
    chromosome_codes: Indices  # the study's code of each row's chromosome, or -1
    keys: Indices  # of each row's place, or -1 if that is unknown or not on the study's map
    is_unplaced: Mask  # the row lacks a chromosome or a position


class _Moved(NamedTuple):
    """A variant that was matched by its ID, and that the GWAS puts elsewhere than the study."""

    name: str
    in_gwas: int
    in_study: int


class Matcher:
    """Matches a GWAS a batch at a time, and keeps the counts that explain a poor overlap."""

    def __init__(self, markers: pd.DataFrame, source: Source) -> None:
        self._markers = markers
        self._source = source
        # The markers of a study without genotypes are a GWAS's own rows, and so on its strand.
        is_own = source.role == "gwas" and GWAS_FREQUENCY in markers
        self._is_forward = is_own or source.choices.strand == "forward"
        self._alleles = Alleles(markers, self._is_forward)
        if unit_of(markers) != "bp":
            raise InputError(
                "With summary statistics, the SNPs need positions in base pairs: give `markers`."
            )

        chromosomes = pd.Categorical(markers["chromosome"])
        self.chromosome_codes = chromosomes.codes
        self._code_of = {name: code for code, name in enumerate(chromosomes.categories)}
        # The human X is often written as 23.
        self._code_of.setdefault("23", self._code_of.get("X", -1))
        self._code_of.setdefault("X", self._code_of["23"])

        self._study_keys = _place_keys(self.chromosome_codes, markers["position"].to_numpy(float))
        self._by_place = _Index(self._study_keys)
        ids = markers.index
        hashes = [_hashed(ids[block].to_numpy(object)) for block in blocks(len(ids), 16)]
        self._by_id = _Index(np.concatenate(hashes))

        self.tables: list[Columns] = []
        self.ids: list[pa.Array] = []
        self.tops: list[pd.DataFrame] = []
        self._rows_before = 0
        self.left_out: Counter[str] = Counter()
        self._gwas_chromosomes: set[str] = set()
        self._gwas_bins: Counter[int] = Counter()
        self._unplaced_count = 0
        self._other_strand_count = 0
        self._moved_count = 0
        self._first_moved: _Moved | None = None

    def marks(self, ids: pa.Array, chromosomes: pa.Array, positions: Floats) -> Mask:
        """Marks the rows that lie near a SNP or have the ID of one, which is quick to see."""
        keys = self._places_of(chromosomes, positions).keys
        is_near = np.isin(keys // BIN, self._bins) & (keys >= 0)
        return np.asarray(is_near | np.asarray(pc.is_in(ids, self._id_array)))

    def stretches(self, chromosomes: Sequence[str]) -> Iterator[Stretch]:
        """Lists the stretches around the SNPs, by the names that a file has for chromosomes."""
        names = pa.array(chromosomes, pa.string())
        codes = self._places_of(names, np.zeros(len(names))).chromosome_codes
        keys = np.sort(self._study_keys[self._study_keys >= 0])
        for chromosome, code in zip(chromosomes, codes, strict=True):
            positions = keys[keys // _KEYS_PER_CHROMOSOME == code] % _KEYS_PER_CHROMOSOME
            for run in np.split(positions, np.flatnonzero(np.diff(positions) > 3 * BIN) + 1):
                if len(run):  # it reaches as far as `marks` does
                    yield Stretch(chromosome, max(int(run[0]) - BIN, 1), int(run[-1]) + BIN)

    @cached_property
    def _bins(self) -> Indices:
        return np.unique(self._study_keys // BIN)

    @cached_property
    def _id_array(self) -> pa.Array:
        return pa.array(self._markers.index.to_numpy(object), pa.string())

    def matches(self, batches: Iterable[Statistics], has_alleles: bool = True) -> Matches:
        """Matches all rows of a file. Without alleles, a row fits any SNP of its place or ID."""
        for batch in batches:
            self._add(batch, has_alleles)
        table = joined(self.tables)
        self.tables.clear()  # so that the rows are not held twice
        self._require_overlap(len(table["snp"]), self._source)
        self._require_stated_strand(len(table["snp"]), self._source.name)

        table = rows_of(table, np.lexsort((table["size"], table["z"], table["snp"])))
        is_repeat, is_disputed = repeats(table["snp"], table["z"], self._source.name)
        self.left_out["listed twice with different results"] = int(is_disputed.sum())
        self.left_out["repeats of another row"] = int((is_repeat & ~is_disputed).sum())
        return Matches(
            table=rows_of(table, ~is_repeat & ~is_disputed),
            ids=pa.chunked_array(self.ids, pa.string()),
            tops=_strongest_by_bin(pd.concat(self.tops)),
            chromosome_codes=self.chromosome_codes,
            left_out=+self.left_out,  # without the reasons that no row had
        )

    def _add(self, batch: Statistics, has_alleles: bool) -> None:
        """Matches one batch of rows: first by place, and then the others by ID."""
        places = self._places_of(batch.chromosomes, batch.positions)
        is_on_map = places.keys >= 0
        self._gwas_chromosomes.update(name for name in places.names if isinstance(name, str))
        self._gwas_bins.update(_count_by_bin(places.keys[is_on_map]))
        self._unplaced_count += int(places.is_unplaced.sum())

        has_z = ~np.isnan(batch.z)
        snp_of_row = np.full(len(batch.z), -1)
        placed_rows = np.flatnonzero(has_z & is_on_map)
        same_place = self._by_place.pairs(places.keys[placed_rows], placed_rows)
        by_place = self._keep_fitting(batch, same_place, has_alleles)
        snp_of_row[by_place.rows] = by_place.snps

        other_rows = np.flatnonzero(has_z & (snp_of_row < 0) & (is_on_map | places.is_unplaced))
        same_id = self._pairs_by_id(batch, other_rows)
        by_id = self._keep_fitting(batch, same_id, has_alleles)
        snp_of_row[by_id.rows] = by_id.snps
        self._count_moved(by_id, places)

        is_unmatched = has_z & (snp_of_row < 0)
        had_candidate = np.zeros(len(batch.z), bool)
        had_candidate[same_place.rows] = True
        had_candidate[same_id.rows] = True
        self.left_out[_OTHER_ALLELES] += int((is_unmatched & had_candidate).sum())
        self.left_out[NOT_IN_STUDY] += int((is_unmatched & ~had_candidate).sum())
        self.tops.append(_tops_of(batch, places, snp_of_row))
        self.ids.append(pc.if_else((snp_of_row >= 0) & has_id(batch.ids), batch.ids, ""))
        self._rows_before += len(batch.z)

    def _require_stated_strand(self, matched: int, source: str) -> None:
        if self._is_forward and self._other_strand_count > MOST_ON_OTHER_STRAND * matched:
            raise InputError(
                f"{source} is said to be on the forward strand, but {self._other_strand_count:,} "
                f"of {matched:,} variants have the study's alleles only on the other. Leave out "
                "its strand."
            )

    def _require_overlap(self, matched: int, gwas: Source) -> None:
        """Refuses a GWAS that fits the study's variants too poorly, naming the likeliest cause."""
        source = gwas.name
        if self._first_moved is not None and 2 * self._moved_count > matched:
            name, in_gwas, in_study = self._first_moved
            is_off_by_one = abs(in_gwas - in_study) == 1
            cause = "positions that count from 0" if is_off_by_one else "another genome build"
            raise InputError(
                f"{source} seems to have {cause}: {name} lies at {in_gwas:,} there, and at "
                f"{in_study:,} in the study. Lift it over or, to match by ID alone, give it as"
                f"{call_with(gwas, {'position': ''})}"
            )
        # In each bin, no more variants can match than the sparser of the two has.
        possible_by_place = (_count_by_bin(self._study_keys) & self._gwas_bins).total()
        possible = possible_by_place + min(self._unplaced_count, len(self._study_keys))
        if matched and matched >= LEAST_OVERLAP * possible:
            return
        if not possible:
            study_chromosomes = self._markers["chromosome"].dropna().unique()
            raise InputError(
                f"{source} has no variant where the study has any. Its chromosomes are "
                f"{examples(sorted(self._gwas_chromosomes))}, and the study's "
                f"{examples(study_chromosomes)}."
            )
        if self.left_out[_OTHER_ALLELES] > possible / 2:
            cause = "alleles that are written in another way"
        elif self._gwas_bins:
            cause = "another genome build"
        else:
            cause = f"IDs unlike the study's, {examples(self._markers.index, 3)}"
        raise InputError(
            f"{source} overlaps the study too little: {matched:,} variants match, where up to "
            f"{possible:,} could. The likeliest cause is {cause}."
        )

    def _places_of(self, chromosomes: pa.Array, positions: Floats) -> _Places:
        encoded = pc.dictionary_encode(chromosomes)
        written_names = pd.Series(encoded.dictionary.to_pylist(), dtype=object)
        names = chromosome_names(written_names).to_numpy(object)
        name_of_row = np.asarray(encoded.indices)
        codes_of_names = np.array([self._code_of.get(name, -1) for name in names], np.intp)
        codes = codes_of_names[name_of_row]
        is_unplaced = np.isnan(positions) | pd.isna(names)[name_of_row]
        return _Places(names, name_of_row, codes, _place_keys(codes, positions), is_unplaced)

    def _pairs_by_id(self, batch: Statistics, rows: Indices) -> _Pairs:
        named_rows = rows[has_id(batch.ids.take(rows))]
        return self._by_id.pairs(_hashed(np.asarray(batch.ids.take(named_rows))), named_rows)

    def _keep_fitting(self, batch: Statistics, candidates: _Pairs, has_alleles: bool) -> _Pairs:
        """Stores and returns the pairs whose alleles fit, turned to the counted allele."""
        if has_alleles:
            orientation = self._alleles.orient(batch, candidates.rows, candidates.snps)
        else:
            orientation = Orientation.as_they_are(len(candidates.rows))
        fits = orientation.may_be_same | orientation.may_be_swapped
        # An insertion and a deletion at one place can have the same two alleles. A row that fits
        # several SNPs is matched to none.
        fits_by_row = np.bincount(candidates.rows[fits], minlength=len(batch.z))
        fits &= fits_by_row[candidates.rows] == 1

        rows = candidates.rows[fits]
        snps = candidates.snps[fits]
        self._other_strand_count += int(orientation.needs_other_strand[fits].sum())
        is_same = orientation.may_be_same[fits]
        frequencies = batch.frequencies[rows]
        self.tables.append(
            {
                "snp": snps.astype(np.int32),
                "row": (self._rows_before + rows).astype(np.int32),
                "z": np.where(is_same, 1, -1) * batch.z[rows],
                "effect": (np.where(is_same, 1, -1) * batch.effects[rows]).astype(np.float32),
                "error": batch.errors[rows].astype(np.float32),
                "size": batch.sizes[rows].astype(np.float32),
                "frequency": np.where(is_same, frequencies, 1 - frequencies).astype(np.float32),
                "ambiguous": is_same & orientation.may_be_swapped[fits],
                "is_bound": batch.is_bound[rows],
            }
        )
        return _Pairs(rows, snps)

    def _count_moved(self, matched: _Pairs, places: _Places) -> None:
        """Counts the matches whose two places differ, and keeps the first as an example."""
        gwas_keys = places.keys[matched.rows]
        study_keys = self._study_keys[matched.snps]
        moved = np.flatnonzero((gwas_keys >= 0) & (gwas_keys != study_keys))
        self._moved_count += len(moved)
        if len(moved) and self._first_moved is None:
            first = moved[0]
            self._first_moved = _Moved(
                name=self._markers.index[matched.snps[first]],
                in_gwas=gwas_keys[first] % _KEYS_PER_CHROMOSOME,
                in_study=study_keys[first] % _KEYS_PER_CHROMOSOME,
            )


def _place_keys(chromosome_codes: np.ndarray, positions: Floats) -> Indices:
    """Gives each place one number, or -1 if it is unknown."""
    is_known = (chromosome_codes >= 0) & (positions >= 0) & (positions < _KEYS_PER_CHROMOSOME)
    whole_positions = np.where(is_known, positions, 0).astype(np.int64)
    keys = chromosome_codes.astype(np.int64) * _KEYS_PER_CHROMOSOME + whole_positions
    return np.where(is_known, keys, -1)


def _count_by_bin(place_keys: Indices) -> Counter[int]:
    bins, counts = np.unique(place_keys // BIN, return_counts=True)
    return Counter(dict(zip(bins, counts, strict=True)))


def has_id(ids: pa.Array) -> Mask:
    return ~np.asarray(pc.is_in(ids, pa.array(_NO_ID)))


def _hashed(ids: np.ndarray) -> np.ndarray:
    return np.asarray(pd.util.hash_array(ids.astype(object), categorize=False))


def _tops_of(batch: Statistics, places: _Places, snp_of_row: Indices) -> pd.DataFrame:
    """Gives a batch's part of `Matches.tops`."""
    significant = np.flatnonzero((np.abs(batch.z) > SIGNIFICANT) & ~places.is_unplaced)
    columns = {
        "id": np.asarray(batch.ids.take(significant)),
        "chromosome": places.names[places.name_of_row[significant]],
        "position": batch.positions[significant],
        "z": np.abs(batch.z[significant]),
        "snp": snp_of_row[significant],
        "on_map": places.chromosome_codes[significant],
    }
    return _strongest_by_bin(pd.DataFrame(columns))


def _strongest_by_bin(variants: pd.DataFrame) -> pd.DataFrame:
    """Keeps the strongest variant of each bin. Ties are broken without regard to row order."""
    ordered = variants.sort_values(
        ["z", "snp", "position", "id"], ascending=False, ignore_index=True
    )
    binned = ordered.assign(bin=ordered["position"] // BIN)
    return ordered[~binned.duplicated(["chromosome", "bin"])]
