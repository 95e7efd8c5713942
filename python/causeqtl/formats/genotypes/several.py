"""Read genotypes that are split over several files, such as one for each chromosome."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Indices
from causeqtl.base.errors import InputError, examples
from causeqtl.data.loci import Loci, Reader, Values, as_dosages
from causeqtl.formats.annotation.columns import ALSO_IN_CM
from causeqtl.formats.genotypes.variants import QUALITY, id_index
from causeqtl.formats.tables.grid import check_labels


class GenotypeFile(Protocol):
    """A GenotypeFile knows its samples once it is opened, and loads genotypes on request.

    `load` takes the positions, in `samples`, of the samples that are wanted.
    """

    @property
    def samples(self) -> pd.Index: ...
    @property
    def sex(self) -> pd.Series | None: ...
    def load(self, columns: Indices) -> Loci: ...


class SeveralFiles:
    """SeveralFiles joins the SNPs of its files, on the samples that all of them have."""

    def __init__(self, files: Sequence[GenotypeFile], names: Sequence[str]) -> None:
        self._files = files
        self._names = names
        self.sex = files[0].sex
        self.samples = files[0].samples
        everyone = files[0].samples
        for file, name in zip(files, names, strict=True):
            check_labels(name, "sample", file.samples)
            self.samples = self.samples[self.samples.isin(file.samples)]
            everyone = everyone.union(file.samples)
            if self.samples.empty:
                raise InputError(f"{name} shares no sample with the files before it.")
        self.incomplete = list(everyone.difference(self.samples))

    def load(self, columns: Indices) -> Loci:
        parts = [file.load(file.samples.get_indexer(self.samples[columns])) for file in self._files]
        if any(part.coding.by_founder for part in parts):
            raise InputError("Give founder probabilities as one file, with all its chromosomes.")
        variants = _joined_variants([part.variants for part in parts])
        ends = np.cumsum([len(part.variants) for part in parts])
        repeats = np.flatnonzero(variants.index.duplicated())
        if repeats.size:
            raise InputError(
                f"{self._names[np.searchsorted(ends, repeats[0], 'right')]} repeats "
                f"{examples(variants.index[repeats], 3)} from an earlier file. Give each SNP once."
            )
        dropped: dict[str, list[str]] = {}
        for part in parts:
            for reason, ids in part.dropped.items():
                dropped.setdefault(reason, []).extend(ids)
        read = _Joined([part.read for part in parts], ends, len(columns))
        read_calls = None
        if any(part.read_calls for part in parts):
            call_readers = [part.read_calls or part.read for part in parts]
            read_calls = _Joined(call_readers, ends, len(columns))
        return Loci(variants, read, dropped, read_calls)


def _joined_variants(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Stack the files' tables of variants.

    Text is joined as categories, so that a million markers do not become strings.
    """
    numeric = ["position", ALSO_IN_CM, QUALITY]
    variants = pd.concat([table.filter(numeric) for table in tables])
    variants.index = id_index(variants.index)
    for name in tables[0].columns.drop(numeric, errors="ignore"):
        parts = [pd.Categorical(table[name]) for table in tables]
        alike = [part.rename_categories(part.categories.astype(object)) for part in parts]
        variants[name] = pd.api.types.union_categoricals(alike)
    return variants


@dataclass(frozen=True)
class _Joined:
    """A _Joined reads genotypes as (SNPs, samples), each SNP from the file that holds it."""

    readers: list[Reader]
    ends: Indices  # one past each file's last SNP
    samples: int

    def __call__(self, snps: Indices) -> Values:
        file_of_snp = np.searchsorted(self.ends, snps, "right")
        starts = np.r_[0, self.ends]
        parts = {
            file: self.readers[file](snps[file_of_snp == file] - starts[file])
            for file in np.unique(file_of_snp)
        }
        all_calls = all(part.dtype == np.int8 for part in parts.values())
        values: Values = np.empty((len(snps), self.samples), np.int8 if all_calls else np.float32)
        for file, part in parts.items():
            values[file_of_snp == file] = part if all_calls else as_dosages(part)
        return values
