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
        self._files, self._names, self.sex = files, names, files[0].sex
        self.samples = everyone = files[0].samples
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
        # Categories are joined as such, so that a million markers do not become strings.
        places = ["position", ALSO_IN_CM, QUALITY]
        variants = pd.concat([part.variants.filter(places) for part in parts])
        variants.index = id_index(variants.index)
        for name in parts[0].variants.columns.drop(places, errors="ignore"):
            variants[name] = _joined([part.variants[name] for part in parts])
        ends = np.cumsum([len(part.variants) for part in parts])
        if (repeats := np.flatnonzero(variants.index.duplicated())).size:
            raise InputError(
                f"{self._names[np.searchsorted(ends, repeats[0], 'right')]} repeats "
                f"{examples(variants.index[repeats], 3)} from an earlier file. Give each SNP once."
            )
        dropped: dict[str, list[str]] = {}
        for reason, ids in (item for part in parts for item in part.dropped.items()):
            dropped.setdefault(reason, []).extend(ids)
        calls = _Joined([part.read_calls or part.read for part in parts], ends, len(columns))
        has_calls = any(part.read_calls for part in parts)
        read = _Joined([part.read for part in parts], ends, len(columns))
        return Loci(variants, read, dropped, calls if has_calls else None)


def _joined(columns: list[pd.Series]) -> pd.Categorical:
    parts = [pd.Categorical(column) for column in columns]
    return pd.api.types.union_categoricals(
        [part.rename_categories(part.categories.astype(object)) for part in parts]
    )


@dataclass(frozen=True)
class _Joined:
    """A _Joined reads genotypes as (SNPs, samples), each SNP from the file that holds it."""

    readers: list[Reader]
    ends: Indices  # of each one's SNPs
    samples: int

    def __call__(self, snps: Indices) -> Values:
        owners, starts = np.searchsorted(self.ends, snps, "right"), np.r_[0, self.ends]
        parts = {
            owner: self.readers[owner](snps[owners == owner] - starts[owner])
            for owner in np.unique(owners)
        }
        hard = all(part.dtype == np.int8 for part in parts.values())
        values: Values = np.empty((len(snps), self.samples), np.int8 if hard else np.float32)
        for owner, part in parts.items():
            values[owners == owner] = part if hard else as_dosages(part)
        return values
