"""VCF and BCF. They cannot be read out of order, so their genotypes are copied once."""

import gzip
import os
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Indices
from causeqtl.base.errors import InputError, optional_library, reading
from causeqtl.base.limits import check_count
from causeqtl.data.loci import MISSING_CALL, Loci, Values, compact
from causeqtl.formats.genotypes.spool import Spool
from causeqtl.formats.genotypes.variants import FIELDS, MULTIALLELIC, describe_variants
from causeqtl.formats.grid import check_labels, text_index

VCF_SUFFIXES = (".vcf", ".vcf.gz", ".vcf.bgz", ".bcf", ".bcf.gz")
_BGZIP_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_VCF_START = b"##fileformat"
_NO_SECOND_ALLELE = -2
_MISSING_INTEGER = -(2**31)
_POLYPLOID = "more than two alleles in one sample"
_NO_GENOTYPES = "neither GT nor DS"


class VcfFile:
    sex = None  # the format has no field for it

    def __init__(self, path: Path, source: str) -> None:
        cyvcf2 = optional_library("cyvcf2", source)
        if hasattr(cyvcf2.cyvcf2, "set_htslib_log_level"):  # not in the releases for NumPy 1
            cyvcf2.cyvcf2.set_htslib_log_level(0)
        self._source = source
        with reading(source):
            self._count = _count_records(path, source)
            check_count(source, "SNPs", self._count or 0)
            # An absolute path, so that htslib cannot take the name for a URL.
            self._file = cyvcf2.VCF(str(path.resolve()))
            if not self._file.contains("DS"):
                declaration = {"ID": "DS", "Number": "A", "Type": "Float", "Description": "Dosage"}
                self._file.add_format_to_header(declaration)
        self.samples = text_index(self._file.samples)
        if self.samples.empty:
            raise InputError(f"{source} lists sites but no samples.")

    def load(self, columns: Indices) -> Loci:
        records: list[tuple[object, ...]] = []
        spool = Spool(len(columns))
        try:
            with reading(self._source):
                for record in islice(self._file, self._count):
                    values = self._values(record, columns)
                    problem = values if isinstance(values, str) else ""
                    if not isinstance(values, str):
                        spool.append(len(records), values)
                    alleles = ",".join(record.ALT) or ".", record.REF
                    records.append((record.ID or ".", record.CHROM, record.POS, *alleles, problem))
        finally:
            self._file.close()
        table = pd.DataFrame(records, columns=[*FIELDS, "problem"])
        problems = table.pop("problem").to_numpy()
        unusable = {name: problems == name for name in (MULTIALLELIC, _POLYPLOID, _NO_GENOTYPES)}
        variants, rows, dropped = describe_variants(table, unusable, self._source)
        return Loci(variants, spool.finish(rows), dropped)

    def _values(self, record: Any, columns: Indices) -> Values | str:
        """The record's counts of ALT, or why it has none."""
        if len(record.ALT) > 1:
            return MULTIALLELIC
        fields, calls = record.FORMAT, None
        if "GT" in fields:
            # gt_types would miscall triploids, and alleles that ALT does not list.
            alleles = record.genotype.array().take(columns, axis=0)[:, :-1]
            if alleles.shape[1] > 2 and (alleles[:, 2] != _NO_SECOND_ALLELE).any():
                return _POLYPLOID
            first, second = alleles[:, 0], alleles[:, min(alleles.shape[1], 2) - 1]
            second = np.where(second == _NO_SECOND_ALLELE, first, second)
            if alleles.max() > len(record.ALT):
                raise self._error(record, "has a GT that names an allele beyond ALT")
            called = (first | second) >= 0
            calls = np.where(called, first + second, MISSING_CALL).astype(np.int8)
            if "DS" not in fields or called.any():
                return calls
        if "DS" not in fields:
            return _NO_GENOTYPES
        stored = record.format("DS")
        if stored.dtype.kind not in "fi":
            raise self._error(record, "has a DS that the header does not declare as Type=Float")
        stored = stored[columns, 0]
        dosages = np.where(stored == _MISSING_INTEGER, np.nan, stored).astype(np.float32)
        if ((dosages < 0) | (dosages > 2)).any():
            raise self._error(record, "has a DS outside 0 to 2")
        return compact(dosages)

    def _error(self, record: Any, problem: str) -> InputError:
        return InputError(f"{self._source}: {record.CHROM}:{record.POS} {problem}. Correct it.")


def _count_records(path: Path, source: str) -> int | None:
    """Of a text file; nothing for BCF.

    htslib crashes on an empty line, and reads a file that was cut between blocks, or in its last
    cell, without complaint.
    """
    with path.open("rb") as stream:
        start = stream.read(len(_BGZIP_END))
        stream.seek(-len(start), os.SEEK_END)
        if start[:4] == _BGZIP_END[:4] and start[12:14] == b"BC" and stream.read() != _BGZIP_END:
            raise ValueError("bgzip's end marker is missing")
    with gzip.open(path) if start[:2] == _BGZIP_END[:2] else path.open("rb") as lines:
        first = lines.read(len(_VCF_START))
        if first.startswith(b"BCF"):
            return None
        if first != _VCF_START:
            raise ValueError("it does not start with ##fileformat (nothing may come before that)")
        records = tabs = empty = 0
        for number, line in enumerate(lines, 1):
            if number == 1 or (line.startswith(b"#") and not records):
                tabs = line.count(b"\t")
                if line.startswith(b"#CHROM") and tabs > 8:
                    check_labels(
                        source, "sample", text_index(line.decode().strip().split("\t")[9:])
                    )
            elif line.isspace():
                empty = empty or (number if tabs else 0)
            elif empty:
                raise ValueError(f"line {empty} is empty")
            elif line.count(b"\t") != tabs or not tabs or not line.endswith(b"\n"):
                raise ValueError(f"line {number} lacks a line break, or a tab for each column")
            else:
                records += 1
    return records
