"""Read PLINK 1 (bed, bim, fam) and PLINK 2 (pgen, pvar, psam), leaving the genotypes on disk."""

import io
import os
from dataclasses import dataclass
from pathlib import Path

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


def plink_files(path: Path) -> list[Path]:
    """Return the three files of the PLINK set that `path` belongs to or is the prefix of.

    The list is empty if there is no such set.
    """
    path = path.with_suffix("") if path.name.endswith(".pvar.zst") else path
    sets = []
    for suffixes in _FILE_SETS:
        prefix = str(path.with_suffix("") if path.suffix in suffixes else path)
        files = [Path(prefix + suffix) for suffix in suffixes]
        if path.suffix in suffixes or (not path.is_file() and files[0].is_file()):
            compressed = Path(f"{files[1]}.zst")
            if files[1].suffix == ".pvar" and not files[1].exists() and compressed.exists():
                files[1] = compressed
            sets.append(files)
    return max(sets, key=lambda files: sum(map(Path.exists, files)), default=[])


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
        with reading(f"{self._source}: {self._variants.name}"):
            records = self._read_bim() if self._variants.suffix == ".bim" else self._read_pvar()
        if ALSO_IN_CM in records and not (records[ALSO_IN_CM] > 0).any():  # PLINK's 0 is unknown
            del records[ALSO_IN_CM]
        shape = len(self.samples), len(records)
        listed = records["counted_allele"].str.contains(",", regex=False).to_numpy(dtype=bool)
        unusable, sites = {MULTIALLELIC: listed}, np.empty(0, np.intp)
        if self._variants.suffix != ".bim" and listed.any():  # a SNP for each ALT allele
            records = records.assign(counted_allele=records["counted_allele"].str.split(","))
            records = records.explode("counted_allele")
            unusable, sites = {}, records.index.to_numpy()
        excluded = (records["position"] < 0).to_numpy()
        unusable["with a negative position, which excludes it"] = excluded
        unusable |= {FAILED: records.pop(FAILED).to_numpy(bool)} if FAILED in records else {}
        records = records.reset_index(drop=True)
        variants, rows, dropped = describe_variants(records, unusable, self._source)
        reader = _Bed if self._genotypes.suffix == ".bed" else _Pgen
        path = self._genotypes.resolve()
        read = reader(path, _stamp(path), self._source, shape, rows, columns, sites)
        read(np.array([0, len(rows) - 1]))  # a truncated file is refused now, not in mid-run
        return Loci(variants, read, dropped)

    def _read_bim(self) -> pd.DataFrame:
        # bed-reader would hold every field as a fixed-width string.
        types = dict.fromkeys(FIELDS, object) | {"position": float, ALSO_IN_CM: float}
        names = ["chromosome", "id", ALSO_IN_CM, *FIELDS[2:]]
        options = {"names": names, "index_col": False, "dtype": types}
        options |= {"keep_default_na": False, "na_values": {ALSO_IN_CM: ["NA", ".", "nan", ""]}}
        parts = []
        with pd.read_csv(self._variants, sep=r"\s+", chunksize=MANY_SNPS, **options) as chunks:
            for chunk in chunks:
                if (chunk["other_allele"] == "").any():
                    raise ValueError("a line has fewer than six fields")
                layout = dict.fromkeys(FIELDS, COMPACT_TEXT) | {"position": int}
                parts.append(chunk[[*FIELDS, ALSO_IN_CM]].astype(layout))
        repeated = dict.fromkeys(("chromosome", *FIELDS[3:]), "category")
        return pd.concat(parts, ignore_index=True).astype(repeated)

    def _read_pvar(self) -> pd.DataFrame:
        pgenlib = optional_library("pgenlib", self._source)
        with pgenlib.PvarReader(os.fsencode(self._variants)) as pvar:

            def fields(i: int) -> tuple[str, str, int, str, str]:
                codes = (pvar.get_allele_code(i, k) for k in range(pvar.get_allele_ct(i)))
                reference, *others = map(bytes.decode, codes)
                name, chromosome = pvar.get_variant_id(i), pvar.get_variant_chrom(i)
                place = chromosome.decode(), pvar.get_variant_pos(i)
                return name.decode(), *place, ",".join(others), reference

            records = pd.DataFrame(map(fields, range(pvar.get_variant_ct())), columns=FIELDS)
        # pgenlib passes over the other columns.
        with io.TextIOWrapper(pa.input_stream(self._variants), errors="replace") as lines:
            header = next((line for line in lines if not line.startswith("##")), "").split()
            if header[:1] != ["#CHROM"] or not (wanted := {"CM", "FILTER", "INFO"} & set(header)):
                return records
            other = pd.read_csv(
                lines, sep=r"\s+", names=header, usecols=wanted, dtype=str, quoting=3
            )
        other = other.reindex(columns=["CM", "FILTER", "INFO"]).astype(object).replace(np.nan, ".")
        stated = other["INFO"].str.extract(rf"(?:^|;)(?:{'|'.join(QUALITY_KEYS)})=([^;,]+)")[0]
        numbers = {
            ALSO_IN_CM: pd.to_numeric(other["CM"], "coerce"),
            QUALITY: pd.to_numeric(stated, "coerce"),
        }
        return records.assign(**numbers, **{FAILED: other["FILTER"].map(fails)})


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class _OnDisk:
    """An _OnDisk reads genotypes as (SNPs, samples) when called, unless the file has changed."""

    path: Path
    stamp: tuple[int, int]
    source: str
    shape: tuple[int, int]  # samples and variants in the file
    rows: Indices
    columns: Indices
    sites: Indices  # of each row in the file, if some hold several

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
        dosages = np.empty((len(rows), self.shape[0]), dtype=np.float32)
        sites = self.sites if len(self.sites) else np.arange(self.shape[1])
        # Each site has REF, and an allele for each of its rows.
        firsts = np.searchsorted(sites, np.arange(self.shape[1] + 1))
        offsets = (firsts + np.arange(len(firsts))).astype(np.uintp)
        wanted, calls = sites[rows], np.empty(self.shape[0], np.int8)
        with pgenlib.PgenReader(
            os.fsencode(self.path), *self.shape, allele_idx_offsets=offsets
        ) as pgen:
            plain = np.diff(firsts)[wanted] == 1
            if plain.any():
                some = dosages[plain]
                pgen.read_dosages_list(wanted[plain].astype(np.uint32), some)
                dosages[plain] = some
            for row in np.flatnonzero(~plain):
                pgen.read(wanted[row], calls, allele_idx=rows[row] - firsts[wanted[row]] + 1)
                dosages[row] = calls
        dosages = dosages.take(self.columns, axis=1)
        return compact(np.where(dosages < 0, np.nan, dosages))
