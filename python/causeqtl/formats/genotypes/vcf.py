"""Read VCF and BCF in one pass, copying the genotypes to a temporary file for random access."""

import gzip
import math
import os
import re
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Calls, Indices, Mask
from causeqtl.base.errors import InputError, optional_library, reading
from causeqtl.base.limits import check_count
from causeqtl.data.loci import MISSING_CALL, Loci, as_dosages, compact
from causeqtl.formats.genotypes.ploidy import DIPLOID, HAPLOID, ROUNDING, UNKNOWN, HaploidDosages
from causeqtl.formats.genotypes.spool import Spool
from causeqtl.formats.genotypes.variants import (
    FAILED,
    FIELDS,
    QUALITY,
    QUALITY_KEYS,
    describe_variants,
    fails,
)
from causeqtl.formats.tables.grid import check_labels, text_index

VCF_SUFFIXES = (".vcf", ".vcf.gz", ".vcf.bgz", ".bcf", ".bcf.gz")
_BGZIP_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_VCF_START = b"##fileformat"
_NO_SECOND_ALLELE = -2
_MISSING_INTEGER = -(2**31)
_POLYPLOID = "more than two alleles in one sample"
_NO_GENOTYPES = "without GT, DS, HDS or GP"
_DOSAGE_FIELDS = {"DS": "A", "HDS": ".", "GP": "G"}  # by preference, each with its Number
_HAPLOID_IN_SOME = re.compile(r"(chr)?([XYZW]|MT?|23|24|26)", re.IGNORECASE)


class VcfFile:
    """A VcfFile opens a VCF or BCF file, reading its samples now and its records in `load`."""

    sex = None  # the format has no field for it

    def __init__(self, path: Path, source: str) -> None:
        cyvcf2 = optional_library("cyvcf2", source)
        if hasattr(cyvcf2.cyvcf2, "set_htslib_log_level"):  # not in the releases for NumPy 1
            cyvcf2.cyvcf2.set_htslib_log_level(0)
        self._source = source
        with reading(source):
            self._count, contigs = _survey(path, source)
            check_count(source, "SNPs", self._count or 0)
            # An absolute path, so that htslib cannot take the name for a URL.
            self._file = cyvcf2.VCF(str(path.resolve()))
            # cyvcf2 hands over a record that failed to parse, if its contig was not declared.
            for contig in contigs:
                self._file.add_to_header(f"##contig=<ID={contig}>")
            for name, number in _DOSAGE_FIELDS.items():
                if not self._file.contains(name):
                    declaration = {"ID": name, "Number": number, "Type": "Float", "Description": ""}
                    self._file.add_format_to_header(declaration)
        self.samples = text_index(self._file.samples)
        if self.samples.empty:
            raise InputError(f"{source} lists sites but no samples.")

    def load(self, columns: Indices) -> Loci:
        """Read the samples at the positions `columns`, with a SNP for each ALT allele of a site."""
        records: list[tuple[object, ...]] = []
        dosages, calls = Spool(len(columns)), Spool(len(columns))
        haploids = HaploidDosages(len(columns))
        try:
            with reading(self._source):
                for record, alleles in self._records(columns):
                    problem, first = _problem(record, alleles), len(records)
                    place, names = (record.CHROM, record.POS), record.ALT or ["."]
                    records += [
                        (record.ID or ".", *place, alt, record.REF, quality, problem)
                        for alt, quality in zip(names, _qualities(record), strict=False)
                    ]
                    if problem:
                        continue
                    imputed, ploidy, in_doubt = self._dosages(record, columns, alleles)
                    haploids.observe(record.CHROM, ploidy)
                    for number in range(len(names)):
                        row, called = first + number, _copies(alleles, number + 1)
                        own = None if imputed is None else imputed[number]
                        if own is not None and in_doubt.any():
                            haploids.hold(row, record.CHROM, called, own, ploidy, in_doubt)
                        else:
                            _append(row, called, own, dosages, calls)
        finally:
            self._file.close()
        for row, called, own in haploids.released():
            _append(row, called, own, dosages, calls)
        table = pd.DataFrame(records, columns=[*FIELDS, QUALITY, "problem"])
        problems = table.pop("problem").to_numpy()
        unusable = {name: problems == name for name in (FAILED, _POLYPLOID, _NO_GENOTYPES)}
        variants, rows, dropped = describe_variants(table, unusable, self._source)
        read = dosages.finish(rows)
        read_calls = calls.finish(rows, otherwise=read) if len(calls) else None
        return Loci(variants, read, dropped, read_calls)

    def _records(self, columns: Indices) -> Iterator[tuple[Any, np.ndarray | None]]:
        """Yield each record, and its GT as (samples, ploidy) or None."""
        for record in islice(self._file, self._count):
            alleles = None
            if "GT" in record.FORMAT:
                # gt_types would miscall triploids, and alleles that ALT does not list.
                alleles = record.genotype.array().take(columns, axis=0)[:, :-1]
                if alleles.max() > len(record.ALT):
                    raise self._error(record, "has a GT that names an allele beyond ALT")
            yield record, alleles

    def _dosages(
        self, record: Any, columns: Indices, alleles: np.ndarray | None
    ) -> tuple[np.ndarray | None, Calls, Mask]:
        """Return the dosages as (ALT alleles, samples), from DS, HDS or GP, or None without them.

        Also return each sample's ploidy, and a mask of the dosages that may yet need doubling.
        """
        ploidy, fields = _ploidy(alleles, len(columns)), self._fields(record, columns)
        dosages, values_ploidy = next(fields, (None, None))
        if dosages is None or values_ploidy is None:
            return None, ploidy, np.zeros(len(columns), dtype=bool)
        in_doubt = (values_ploidy != HAPLOID) & ~np.isnan(dosages).all(axis=0)
        if alleles is None:
            ploidy = values_ploidy
            if not _HAPLOID_IN_SOME.fullmatch(record.CHROM):
                return dosages, ploidy, np.zeros_like(in_doubt)
        if (ploidy == UNKNOWN).any():
            for own in (values_ploidy, *(own for _, own in fields)):
                ploidy = np.where(ploidy == UNKNOWN, own, ploidy)
        return dosages, ploidy, in_doubt & (ploidy != DIPLOID)

    def _fields(self, record: Any, columns: Indices) -> Iterator[tuple[np.ndarray, Calls]]:
        """Yield the dosages of each field that has any, and the ploidy that its length shows."""
        count = max(len(record.ALT), 1)
        for name in filter(record.FORMAT.__contains__, _DOSAGE_FIELDS):
            stored = record.format(name)
            if stored.dtype.kind not in "fi":
                raise self._error(
                    record, f"has a {name} that the header does not declare as Type=Float"
                )
            stored = stored[columns]
            stored = np.where(stored <= _MISSING_INTEGER + 1, np.nan, stored).astype(np.float32)
            if np.isnan(stored).all():
                continue
            # How many values a haploid and a diploid have.
            lengths = {"HDS": (count, 2 * count), "GP": (count + 1, math.comb(count + 2, 2))}
            if stored.shape[1] not in lengths.get(name, (count,)):
                raise self._error(record, f"has a {name} whose values do not match its alleles")
            dosages, ploidy = stored.T, np.full(len(columns), UNKNOWN, np.int8)
            if name in lengths:
                dosages = (_expected_copies if name == "GP" else _summed_haplotypes)(stored, count)
                listed = (~np.isnan(stored)).sum(axis=1)
                ploidy[listed == lengths[name][0]] = HAPLOID
                ploidy[listed == lengths[name][1]] = DIPLOID
            if ((dosages < 0) | (dosages > 2 + 2 * ROUNDING)).any():
                raise self._error(record, f"has a {name} that gives a dosage outside 0 to 2")
            yield np.minimum(dosages, 2), ploidy

    def _error(self, record: Any, problem: str) -> InputError:
        return InputError(f"{self._source}: {record.CHROM}:{record.POS} {problem}. Correct it.")


def _qualities(record: Any) -> Iterator[float]:
    """Yield the imputation's r² for each ALT allele, or NaN."""
    stated = next((own for own in map(record.INFO.get, QUALITY_KEYS) if own is not None), ())
    found = re.findall(r"\d[\d.]*(?:e-?\d+)?", str(stated))  # it is text if it was not declared
    return cycle([round(float(own), 6) for own in found] or [np.nan])


def _problem(record: Any, alleles: np.ndarray | None) -> str:
    if fails(record.FILTER):
        return FAILED
    if alleles is not None and alleles.shape[1] > 2 and (alleles[:, 2] != _NO_SECOND_ALLELE).any():
        return _POLYPLOID
    return "" if {"GT", *_DOSAGE_FIELDS} & set(record.FORMAT) else _NO_GENOTYPES


def _ploidy(alleles: np.ndarray | None, samples: int) -> Calls:
    """Read each sample's ploidy from its GT, in which a lone dot leaves it unknown."""
    if alleles is None:
        return np.full(samples, UNKNOWN, np.int8)
    paired = alleles[:, 1] != _NO_SECOND_ALLELE if alleles.shape[1] > 1 else False
    return np.where(paired, DIPLOID, np.where(alleles[:, 0] >= 0, HAPLOID, UNKNOWN)).astype(np.int8)


def _copies(alleles: np.ndarray | None, counted: int) -> Calls | None:
    """Count one allele for each sample in `alleles`, which is (samples, ploidy)."""
    if alleles is None:
        return None
    first, second = alleles[:, 0], alleles[:, min(alleles.shape[1], 2) - 1]
    second = np.where(second == _NO_SECOND_ALLELE, first, second)
    copies = (first == counted).astype(np.int8) + (second == counted)
    return np.where((first | second) >= 0, copies, MISSING_CALL).astype(np.int8)


def _summed_haplotypes(halves: np.ndarray, count: int) -> np.ndarray:
    """Convert HDS, (samples, haplotypes × ALT alleles), to dosages, (ALT alleles, samples).

    The one haplotype of a haploid counts twice.
    """
    first, second = halves[:, :count], halves[:, -count:]
    return np.asarray(first + np.where(np.isnan(second), first, second)).T


def _expected_copies(chances: np.ndarray, count: int) -> np.ndarray:
    """Convert genotype probabilities, (samples, genotypes), to dosages, (ALT alleles, samples).

    GP lists genotypes as 00, 01, 11, 02, 12, 22, and has one value for each allele in a haploid.
    """
    pairs = [(low, high) for high in range(count + 1) for low in range(high + 1)]
    if (chances > 1 + ROUNDING).any():  # phred-scaled, as before VCF 4.3
        chances = 10 ** (-chances / 10)
    shares = np.nan_to_num(chances) / np.maximum(np.nansum(chances, axis=1, keepdims=True), 1e-30)
    copies, listed = 2 * shares[:, 1 : count + 1], (~np.isnan(chances)).sum(axis=1)
    if chances.shape[1] == len(pairs):
        weights = np.array([[pair.count(allele + 1) for allele in range(count)] for pair in pairs])
        copies = np.where((listed == len(pairs))[:, np.newaxis], shares @ weights, copies)
    known = np.isin(listed, (len(pairs), count + 1)) & (np.nansum(chances, axis=1) > 0)
    return np.where(known, copies.T, np.nan).astype(np.float32)


def _append(
    row: int, called: Calls | None, imputed: np.ndarray | None, dosages: Spool, calls: Spool
) -> None:
    """Store one SNP's genotypes, each (samples,), filling missing dosages from the hard calls.

    The calls are stored separately only if the record has dosages too.
    """
    if imputed is None:
        dosages.append(
            row, np.full(dosages.samples, MISSING_CALL, np.int8) if called is None else called
        )
        return
    if called is not None and (called != MISSING_CALL).any():
        calls.append(row, called)
        imputed = np.where(np.isnan(imputed), as_dosages(called), imputed)
    dosages.append(row, compact(imputed))


def _survey(path: Path, source: str) -> tuple[int | None, list[str]]:
    """Check a VCF's structure, and return its number of records and its contigs.

    The number is None for BCF. The check is needed because htslib crashes on an empty line, and
    silently accepts a file that was cut between blocks or in its last cell.
    """
    with path.open("rb") as stream:
        start = stream.read(len(_BGZIP_END))
        stream.seek(-len(start), os.SEEK_END)
        if start[:4] == _BGZIP_END[:4] and start[12:14] == b"BC" and stream.read() != _BGZIP_END:
            raise ValueError("bgzip's end marker is missing")
    with gzip.open(path) if start[:2] == _BGZIP_END[:2] else path.open("rb") as lines:
        first = lines.read(len(_VCF_START))
        if first.startswith(b"BCF"):
            return None, []
        if first != _VCF_START:
            raise ValueError("it does not start with ##fileformat (nothing may come before that)")
        records = tabs = empty = 0
        contigs: dict[bytes, None] = {}
        for number, line in enumerate(lines, 1):
            if number == 1 or (line.startswith(b"#") and not records):
                tabs = line.count(b"\t")
                if line.startswith(b"#CHROM") and tabs > 8:
                    samples = line.decode().strip().split("\t")[9:]
                    check_labels(source, "sample", text_index(samples))
            elif line.isspace():
                empty = empty or (number if tabs else 0)
            elif empty:
                raise ValueError(f"line {empty} is empty")
            elif line.count(b"\t") != tabs or not tabs or not line.endswith(b"\n"):
                raise ValueError(f"line {number} lacks a line break, or a tab for each column")
            else:
                records, contigs[line[: line.index(b"\t")]] = records + 1, None
    if odd := [name for name in contigs if not re.fullmatch(rb'[^\s,<>="#\0][^\s,<>"\0]*', name)]:
        raise ValueError(f"{odd[0].decode(errors='replace')!r} is no name of a chromosome")
    return records, [name.decode() for name in contigs]
