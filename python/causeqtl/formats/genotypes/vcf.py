"""Read VCF and BCF in one pass, copying the genotypes to a temporary file for random access."""

import math
import re
from collections.abc import Iterator
from itertools import cycle, islice, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Calls, Indices, Mask
from causeqtl.base.errors import InputError, optional_library, reading
from causeqtl.base.limits import check_count
from causeqtl.data.loci import MISSING_CALL, Loci, Reader, as_dosages, compact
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
from causeqtl.formats.genotypes.vcf_structure import survey
from causeqtl.formats.tables.grid import text_index

VCF_SUFFIXES = (".vcf", ".vcf.gz", ".vcf.bgz", ".bcf", ".bcf.gz")
_NO_SECOND_ALLELE = -2  # how cyvcf2 pads the GT of a sample that has fewer alleles than others
_MISSING_INTEGER = -(2**31)  # htslib's code; the next integer pads a short list of values
_POLYPLOID = "more than two alleles in one sample"
_NO_GENOTYPES = "without GT, DS, HDS or GP"
_DOSAGE_FIELDS = {"DS": "A", "HDS": ".", "GP": "G"}  # by preference, each with its Number
_HAPLOID_IN_SOME = re.compile(r"(chr)?([XYZW]|MT?|23|24|26)", re.IGNORECASE)


class _Imputed(NamedTuple):
    """A record's dosages come with what is needed to put haploid samples on the scale of 0 to 2."""

    dosages: np.ndarray | None  # (ALT alleles, samples); None if the record has only calls
    ploidy: Calls  # of each sample
    in_doubt: Mask  # the samples whose dosages may yet need doubling


class _Store:
    """A _Store keeps the genotypes of each SNP as the file is read."""

    def __init__(self, samples: int) -> None:
        self._dosages = Spool(samples)
        self._calls = Spool(samples)  # only of the SNPs that have both calls and dosages
        self._haploids = HaploidDosages(samples)

    def add_record(
        self, record: Any, first_row: int, alleles: np.ndarray | None, imputed: _Imputed
    ) -> None:
        """Store a SNP for each ALT allele of a record, in consecutive rows."""
        chromosome = record.CHROM
        self._haploids.observe(chromosome, imputed.ploidy)
        for alternative in range(_snp_count(record)):
            row = first_row + alternative
            called = _copies(alleles, alternative + 1)
            dosages = None if imputed.dosages is None else imputed.dosages[alternative]
            if dosages is not None and imputed.in_doubt.any():
                self._haploids.hold(
                    row, chromosome, called, dosages, imputed.ploidy, imputed.in_doubt
                )
            else:
                self._add_snp(row, called, dosages)

    def _add_snp(self, row: int, called: Calls | None, dosages: np.ndarray | None) -> None:
        """Store one SNP's genotypes, each (samples,), filling missing dosages from the calls."""
        if dosages is None:
            if called is None:
                called = np.full(self._dosages.samples, MISSING_CALL, np.int8)
            self._dosages.append(row, called)
            return
        if called is not None and (called != MISSING_CALL).any():
            self._calls.append(row, called)
            dosages = np.where(np.isnan(dosages), as_dosages(called), dosages)
        self._dosages.append(row, compact(dosages))

    def finish(self, rows: Indices) -> tuple[Reader, Reader | None]:
        """Return a reader of these rows' dosages, and one of their calls if those are separate."""
        for row, called, dosages in self._haploids.released():
            self._add_snp(row, called, dosages)
        read = self._dosages.finish(rows)
        read_calls = self._calls.finish(rows, otherwise=read) if len(self._calls) else None
        return read, read_calls


class VcfFile:
    """A VcfFile opens a VCF or BCF file, reading its samples now and its records in `load`."""

    sex = None  # the format has no field for it

    def __init__(self, path: Path, source: str) -> None:
        cyvcf2 = optional_library("cyvcf2", source)
        if hasattr(cyvcf2.cyvcf2, "set_htslib_log_level"):  # not in the releases for NumPy 1
            cyvcf2.cyvcf2.set_htslib_log_level(0)
        self._source = source
        with reading(source):
            self._count, contigs = survey(path, source)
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
        snps: list[tuple[object, ...]] = []
        store = _Store(len(columns))
        try:
            with reading(self._source):
                for record, alleles in self._records(columns):
                    first_row = len(snps)
                    problem = _problem(record, alleles)
                    snps += _describe(record, problem)
                    if not problem:
                        imputed = self._imputed(record, columns, alleles)
                        store.add_record(record, first_row, alleles, imputed)
        finally:
            self._file.close()
        table = pd.DataFrame(snps, columns=[*FIELDS, QUALITY, "problem"])
        problems = table.pop("problem").to_numpy()
        unusable = {name: problems == name for name in (FAILED, _POLYPLOID, _NO_GENOTYPES)}
        variants, rows, dropped = describe_variants(table, unusable, self._source)
        read, read_calls = store.finish(rows)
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

    def _imputed(self, record: Any, columns: Indices, alleles: np.ndarray | None) -> _Imputed:
        """Read a record's dosages from the first of DS, HDS and GP that has any."""
        ploidy = _ploidy(alleles, len(columns))
        fields = self._dosage_fields(record, columns)
        preferred = next(fields, None)
        if preferred is None:
            return _Imputed(None, ploidy, np.zeros(len(columns), dtype=bool))
        dosages, field_ploidy = preferred
        # Where a field itself shows a sample to be haploid, its dosage is already doubled.
        in_doubt = (field_ploidy != HAPLOID) & ~np.isnan(dosages).all(axis=0)
        if alleles is None:
            ploidy = field_ploidy
            if not _HAPLOID_IN_SOME.fullmatch(record.CHROM):
                return _Imputed(dosages, ploidy, np.zeros_like(in_doubt))
        if (ploidy == UNKNOWN).any():
            ploidy = np.where(ploidy == UNKNOWN, field_ploidy, ploidy)
            for _, later_ploidy in fields:
                ploidy = np.where(ploidy == UNKNOWN, later_ploidy, ploidy)
        return _Imputed(dosages, ploidy, in_doubt & (ploidy != DIPLOID))

    def _dosage_fields(self, record: Any, columns: Indices) -> Iterator[tuple[np.ndarray, Calls]]:
        """Yield the dosages of each field that has any, and the ploidy that its length shows."""
        present = record.FORMAT
        for name in _DOSAGE_FIELDS:
            if name not in present:
                continue
            stored = record.format(name)
            if stored.dtype.kind not in "fi":
                raise self._error(
                    record, f"has a {name} that the header does not declare as Type=Float"
                )
            stored = stored[columns]
            values = np.where(stored <= _MISSING_INTEGER + 1, np.nan, stored).astype(np.float32)
            if not np.isnan(values).all():
                yield self._as_dosages(record, name, values)

    def _as_dosages(self, record: Any, name: str, values: np.ndarray) -> tuple[np.ndarray, Calls]:
        """Convert one field, (samples, values), to (ALT alleles, samples) and a ploidy each."""
        alternatives = _snp_count(record)
        haploid_length, diploid_length = _field_lengths(name, alternatives)
        if values.shape[1] not in (haploid_length, diploid_length):
            raise self._error(record, f"has a {name} whose values do not match its alleles")
        ploidy = np.full(len(values), UNKNOWN, np.int8)
        if name == "DS":
            dosages = values.T
        else:
            convert = _expected_copies if name == "GP" else _summed_haplotypes
            dosages = convert(values, alternatives)
            lengths = (~np.isnan(values)).sum(axis=1)
            ploidy[lengths == haploid_length] = HAPLOID
            ploidy[lengths == diploid_length] = DIPLOID
        if ((dosages < 0) | (dosages > 2 + 2 * ROUNDING)).any():
            raise self._error(record, f"has a {name} that gives a dosage outside 0 to 2")
        return np.minimum(dosages, 2), ploidy

    def _error(self, record: Any, problem: str) -> InputError:
        return InputError(f"{self._source}: {record.CHROM}:{record.POS} {problem}. Correct it.")


def _snp_count(record: Any) -> int:
    """Count a record's ALT alleles. A site without any still gives one SNP."""
    return max(len(record.ALT), 1)


def _field_lengths(name: str, alternatives: int) -> tuple[int, int]:
    """Say how many values a haploid and a diploid sample have in DS, HDS or GP."""
    if name == "HDS":
        return alternatives, 2 * alternatives
    if name == "GP":
        return alternatives + 1, math.comb(alternatives + 2, 2)
    return alternatives, alternatives


def _describe(record: Any, problem: str) -> list[tuple[object, ...]]:
    """List the FIELDS, the quality and the problem of each of a record's ALT alleles."""
    name = record.ID or "."
    return [
        (name, record.CHROM, record.POS, alternative, record.REF, quality, problem)
        for alternative, quality in zip(record.ALT or ["."], _qualities(record), strict=False)
    ]


def _qualities(record: Any) -> Iterator[float]:
    """Yield the imputation's r² for each ALT allele, or NaN."""
    for key in QUALITY_KEYS:
        stated = record.INFO.get(key)
        if stated is not None:
            # It is text if the header does not declare it.
            numbers = re.findall(r"\d[\d.]*(?:e-?\d+)?", str(stated))
            return cycle([round(float(number), 6) for number in numbers] or [np.nan])
    return repeat(np.nan)


def _problem(record: Any, alleles: np.ndarray | None) -> str:
    """Give the reason why a record cannot be used, or an empty string."""
    if fails(record.FILTER):
        return FAILED
    if alleles is not None and alleles.shape[1] > 2 and (alleles[:, 2] != _NO_SECOND_ALLELE).any():
        return _POLYPLOID
    return "" if {"GT", *_DOSAGE_FIELDS} & set(record.FORMAT) else _NO_GENOTYPES


def _ploidy(alleles: np.ndarray | None, samples: int) -> Calls:
    """Read each sample's ploidy from its GT, in which a lone dot leaves it unknown."""
    if alleles is None:
        return np.full(samples, UNKNOWN, np.int8)
    ploidy = np.where(alleles[:, 0] >= 0, HAPLOID, UNKNOWN).astype(np.int8)
    if alleles.shape[1] > 1:
        ploidy[alleles[:, 1] != _NO_SECOND_ALLELE] = DIPLOID
    return ploidy


def _copies(alleles: np.ndarray | None, counted: int) -> Calls | None:
    """Count one allele for each sample in `alleles`, (samples, ploidy), doubling a haploid's."""
    if alleles is None:
        return None
    first = alleles[:, 0]
    second = alleles[:, 1] if alleles.shape[1] > 1 else first
    second = np.where(second == _NO_SECOND_ALLELE, first, second)
    copies = (first == counted).astype(np.int8) + (second == counted)
    is_called = (first >= 0) & (second >= 0)
    return np.where(is_called, copies, MISSING_CALL).astype(np.int8)


def _summed_haplotypes(halves: np.ndarray, alternatives: int) -> np.ndarray:
    """Convert HDS, (samples, haplotypes × ALT alleles), to dosages, (ALT alleles, samples).

    The one haplotype of a haploid counts twice.
    """
    first = halves[:, :alternatives]
    second = halves[:, -alternatives:]
    return np.asarray(first + np.where(np.isnan(second), first, second)).T


def _expected_copies(probabilities: np.ndarray, alternatives: int) -> np.ndarray:
    """Convert genotype probabilities, (samples, genotypes), to dosages, (ALT alleles, samples).

    GP lists genotypes as 00, 01, 11, 02, 12, 22, and has one value for each allele in a haploid.
    """
    allele_count = alternatives + 1
    genotypes = [(low, high) for high in range(allele_count) for low in range(high + 1)]
    if (probabilities > 1 + ROUNDING).any():  # phred-scaled, as before VCF 4.3
        probabilities = 10 ** (-probabilities / 10)
    totals = np.nansum(probabilities, axis=1, keepdims=True)
    # A sample whose probabilities are all zero or missing has no total, and gets no dosage.
    has_total = totals > 0
    shares = np.zeros_like(probabilities)
    np.divide(np.nan_to_num(probabilities), totals, out=shares, where=has_total)
    lengths = (~np.isnan(probabilities)).sum(axis=1)
    is_haploid = lengths == allele_count
    is_diploid = lengths == len(genotypes)

    copies = 2 * shares[:, 1:allele_count]  # of a haploid
    if probabilities.shape[1] == len(genotypes):
        counted = range(1, allele_count)
        weights = np.array([[pair.count(allele) for allele in counted] for pair in genotypes])
        copies = np.where(is_diploid[:, np.newaxis], shares @ weights, copies)
    known = (is_haploid | is_diploid) & has_total[:, 0]
    return np.where(known, copies.T, np.nan).astype(np.float32)
