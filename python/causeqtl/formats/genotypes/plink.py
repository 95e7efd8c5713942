"""Read PLINK 1 (bed, bim, fam) and PLINK 2 (pgen, pvar, psam), leaving the genotypes on disk."""

import csv
import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from causeqtl.base.arrays import Indices
from causeqtl.base.errors import InputError, optional_library, reading
from causeqtl.data.loci import MISSING_CALL, Loci, Values, compact
from causeqtl.formats.annotation.columns import ALSO_IN_CM
from causeqtl.formats.genotypes.variants import (
    COMPACT_TEXT,
    FAILED,
    FIELDS,
    MANY_SNPS,
    MULTIALLELIC,
    QUALITY,
    QUALITY_KEYS,
    describe_variants,
    fails,
)
from causeqtl.formats.tables.delimited import read_lines
from causeqtl.formats.tables.plink import sample_ids, samples_file

_FILE_SETS = ((".bed", ".bim", ".fam"), (".pgen", ".pvar", ".psam"), (".pgen", ".bim", ".fam"))
_OPTIONAL_IN_PVAR = ["CM", "FILTER", "INFO"]
_QUALITY_IN_INFO = rf"(?:^|;)(?:{'|'.join(QUALITY_KEYS)})=([^;,]+)"


def plink_files(path: Path) -> list[Path]:
    """Return the three files of the PLINK set that `path` belongs to or is the prefix of.

    The list is empty if there is no such set.
    """
    if path.name.endswith(".pvar.zst"):
        path = path.with_suffix("")
    candidates = []
    for suffixes in _FILE_SETS:
        is_member = path.suffix in suffixes
        prefix = str(path.with_suffix("") if is_member else path)
        files = [Path(prefix + suffix) for suffix in suffixes]
        genotypes, variants, samples = files
        is_prefix = not path.is_file() and genotypes.is_file()
        if not is_member and not is_prefix:
            continue
        compressed = Path(f"{variants}.zst")
        if variants.suffix == ".pvar" and not variants.exists() and compressed.exists():
            variants = compressed
        candidates.append([genotypes, variants, samples])
    return max(candidates, key=lambda files: sum(map(Path.exists, files)), default=[])


class PlinkFiles:
    """PlinkFiles opens one set of PLINK files, reading its samples now and its SNPs in `load`."""

    def __init__(self, files: list[Path], source: str, notes: list[str]) -> None:
        self._genotypes, self._variants, samples = files
        self._source = source
        named = f"{source}: {samples.name}"
        file = samples_file(read_lines(samples, named), named, [], is_fam=True)
        assert file is not None
        records = file.frame()
        records = records.loc[:, ~records.columns.duplicated()]
        self.samples = sample_ids(records, named, notes)
        self.sex = records["SEX"].set_axis(self.samples) if "SEX" in records else None

    def load(self, columns: Indices) -> Loci:
        """Read the SNPs, and give a reader of the samples at the positions `columns`."""
        is_bim = self._variants.suffix == ".bim"
        with reading(f"{self._source}: {self._variants.name}"):
            records = _read_bim(self._variants) if is_bim else self._read_pvar()
        if ALSO_IN_CM in records and not (records[ALSO_IN_CM] > 0).any():  # PLINK's 0 is unknown
            del records[ALSO_IN_CM]
        shape = (len(self.samples), len(records))

        multiallelic = records["counted_allele"].str.contains(",", regex=False).to_numpy(dtype=bool)
        unusable = {}
        sites = np.empty(0, np.intp)
        if not is_bim and multiallelic.any():  # each ALT allele becomes a SNP
            records = records.assign(counted_allele=records["counted_allele"].str.split(","))
            records = records.explode("counted_allele")
            sites = records.index.to_numpy()
        else:
            unusable[MULTIALLELIC] = multiallelic
        excluded = (records["position"] < 0).to_numpy()
        unusable["with a negative position, which excludes it"] = excluded
        if FAILED in records:
            unusable[FAILED] = records.pop(FAILED).to_numpy(bool)
        records = records.reset_index(drop=True)
        variants, rows, dropped = describe_variants(records, unusable, self._source)

        reader = _Bed if self._genotypes.suffix == ".bed" else _Pgen
        path = self._genotypes.resolve()
        read = reader(path, _stamp(path), self._source, shape, rows, columns, sites)
        read(np.array([0, len(rows) - 1]))  # a truncated file is refused now, not in mid-run
        return Loci(variants, read, dropped)

    def _read_pvar(self) -> pd.DataFrame:
        """Read a pvar file's FIELDS, and any centimorgans, imputation quality and FILTER."""
        pgenlib = optional_library("pgenlib", self._source)
        with pgenlib.PvarReader(os.fsencode(self._variants)) as pvar:
            rows = (_pvar_fields(pvar, variant) for variant in range(pvar.get_variant_ct()))
            records = pd.DataFrame(rows, columns=FIELDS)
        optional = _optional_pvar_columns(self._variants)
        if optional is None:
            return records
        quality = optional["INFO"].str.extract(_QUALITY_IN_INFO)[0]
        records[ALSO_IN_CM] = pd.to_numeric(optional["CM"], "coerce")
        records[QUALITY] = pd.to_numeric(quality, "coerce")
        records[FAILED] = optional["FILTER"].map(fails)
        return records


def _read_bim(path: Path) -> pd.DataFrame:
    """Read a bim file in chunks. bed-reader would hold every field as a fixed-width string."""
    parsed_types = dict.fromkeys(FIELDS, object) | {"position": float, ALSO_IN_CM: float}
    stored_types = dict.fromkeys(FIELDS, COMPACT_TEXT) | {"position": int}
    parts = []
    with pd.read_csv(
        path,
        sep=r"\s+",
        names=["chromosome", "id", ALSO_IN_CM, "position", "counted_allele", "other_allele"],
        index_col=False,
        dtype=parsed_types,
        keep_default_na=False,
        na_values={ALSO_IN_CM: ["NA", ".", "nan", ""]},
        chunksize=MANY_SNPS,
    ) as chunks:
        for chunk in chunks:
            if (chunk["other_allele"] == "").any():
                raise ValueError("a line has fewer than six fields")
            parts.append(chunk[[*FIELDS, ALSO_IN_CM]].astype(stored_types))
    repetitive = dict.fromkeys(("chromosome", "counted_allele", "other_allele"), "category")
    return pd.concat(parts, ignore_index=True).astype(repetitive)


def _pvar_fields(pvar: Any, variant: int) -> tuple[str, str, int, str, str]:
    """Give the FIELDS of one variant, with its ALT alleles parted by commas."""
    codes = range(pvar.get_allele_ct(variant))
    reference, *alternatives = [pvar.get_allele_code(variant, code).decode() for code in codes]
    name = pvar.get_variant_id(variant).decode()
    chromosome = pvar.get_variant_chrom(variant).decode()
    return name, chromosome, pvar.get_variant_pos(variant), ",".join(alternatives), reference


def _optional_pvar_columns(path: Path) -> pd.DataFrame | None:
    """Read as text the columns of a pvar file that pgenlib skips, or return None if it has none."""
    with io.TextIOWrapper(pa.input_stream(path), errors="replace") as lines:
        header = next((line for line in lines if not line.startswith("##")), "").split()
        present = set(_OPTIONAL_IN_PVAR) & set(header)
        if header[:1] != ["#CHROM"] or not present:
            return None
        table = pd.read_csv(
            lines, sep=r"\s+", names=header, usecols=present, dtype=str, quoting=csv.QUOTE_NONE
        )
    return table.reindex(columns=_OPTIONAL_IN_PVAR).astype(object).replace(np.nan, ".")


def _stamp(path: Path) -> tuple[int, int]:
    """Give a file's size and time of change, by which a later change is noticed."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class _OnDisk:
    """An _OnDisk reads genotypes as (SNPs, samples) when called, unless the file has changed."""

    path: Path
    stamp: tuple[int, int]
    source: str
    shape: tuple[int, int]  # samples and variants in the file
    rows: Indices  # of the study's SNPs, among all ALT alleles in the file
    columns: Indices  # of the study's samples in the file
    sites: Indices  # the variant that holds each ALT allele; empty if no variant has several

    def __call__(self, snps: Indices) -> Values:
        if not self.path.exists() or _stamp(self.path) != self.stamp:
            raise InputError(f"{self.source} has changed or moved; make the Study again.")
        expected = f"{self.shape[0]:,} samples and {self.shape[1]:,} SNPs"
        with reading(f"{self.source}, which should hold {expected},"):
            return self._read(self.rows[snps])

    def _read(self, rows: Indices) -> Values:
        raise NotImplementedError


class _Bed(_OnDisk):
    def _read(self, rows: Indices) -> Values:
        from bed_reader import open_bed

        with open_bed(self.path, *self.shape, num_threads=1) as bed:
            calls = bed.read((self.columns, rows), dtype="int8", order="F").T
        # Missing is -127, the only value that is large when read without a sign.
        return np.asarray(np.minimum(calls.view(np.uint8), MISSING_CALL).view(np.int8), np.int8)


class _Pgen(_OnDisk):
    def _read(self, rows: Indices) -> Values:
        pgenlib = optional_library("pgenlib", self.source)
        sample_count, site_count = self.shape
        sites = self.sites if len(self.sites) else np.arange(site_count)
        first_rows = np.searchsorted(sites, np.arange(site_count + 1))  # of each site
        # Each site has REF, and an allele for each of its rows.
        allele_offsets = (first_rows + np.arange(len(first_rows))).astype(np.uintp)
        wanted_sites = sites[rows]
        biallelic = np.diff(first_rows)[wanted_sites] == 1
        dosages = np.empty((len(rows), sample_count), dtype=np.float32)
        calls = np.empty(sample_count, np.int8)
        with pgenlib.PgenReader(
            os.fsencode(self.path), sample_count, site_count, allele_idx_offsets=allele_offsets
        ) as pgen:
            if biallelic.any():
                buffer = dosages[biallelic]
                pgen.read_dosages_list(wanted_sites[biallelic].astype(np.uint32), buffer)
                dosages[biallelic] = buffer
            for snp in np.flatnonzero(~biallelic):
                site = wanted_sites[snp]
                pgen.read(site, calls, allele_idx=rows[snp] - first_rows[site] + 1)
                dosages[snp] = calls
        dosages = dosages.take(self.columns, axis=1)
        return compact(np.where(dosages < 0, np.nan, dosages))
