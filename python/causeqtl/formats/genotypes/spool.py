"""Keep genotypes in an anonymous temporary file, so that they take no memory until read."""

import mmap
from array import array
from dataclasses import dataclass
from typing import Any

import numpy as np

from causeqtl.base.arrays import Indices
from causeqtl.base.files import TemporaryFile
from causeqtl.data.loci import Reader, Values, as_calls, as_dosages

ROWS_PER_MAP = 256


class Spool:
    """A Spool stores a row of genotypes for each SNP, and reads them back as (SNPs, samples)."""

    def __init__(self, samples: int) -> None:
        self.samples = samples
        self._file = TemporaryFile()
        self._appended = array("q")  # the record, offset and item size of each row
        self._places = np.empty((0, 2), dtype=np.int64)  # offset and item size, once finished

    def append(self, record: int, values: Values) -> None:
        self._appended.extend((record, self._file.size, values.itemsize))
        self._file.append(values.tobytes())

    def __len__(self) -> int:
        return len(self._appended) // 3 + len(self._places)

    def finish(self, records: Indices, otherwise: Reader | None = None) -> Reader:
        """Keep only these `records`, and return a reader that numbers them from 0.

        For a record that was never appended, the reader rounds the dosages of `otherwise` to calls.
        """
        appended = np.array(self._appended).reshape(-1, 3)
        appended = appended[np.argsort(appended[:, 0], kind="stable")]
        is_stored = np.isin(records, appended[:, 0])
        self._places = appended[np.searchsorted(appended[:, 0], records[is_stored]), 1:]
        self._appended = array("q")
        if otherwise is None:
            return self
        stored_rows = np.where(is_stored, np.cumsum(is_stored) - 1, -1)
        return _Either(self, otherwise, stored_rows)

    def __call__(self, snps: Indices) -> Values:
        places = self._places[snps]
        all_calls = bool((places[:, 1] == 1).all())  # a hard call takes one byte
        values: Values = np.empty((len(snps), self.samples), np.int8 if all_calls else np.float32)
        # Mapped, because threads and forked processes would share the file's position. Mapped pages
        # count as memory, so the map is renewed often.
        for first in range(0, len(snps), ROWS_PER_MAP):
            rows = slice(first, first + ROWS_PER_MAP)
            with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
                for row, (offset, size) in zip(values[rows], places[rows].tolist(), strict=True):
                    data = mapped[offset : offset + size * self.samples]
                    stored: Any = np.frombuffer(data, np.int8 if size == 1 else np.float32)
                    row[:] = stored if size == values.itemsize else as_dosages(stored)
        return values

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the genotypes themselves, because another process cannot open the file."""
        genotypes = self(np.arange(len(self._places)))
        return getattr, (genotypes, "__getitem__")


@dataclass(frozen=True)
class _Either:
    """An _Either reads hard calls as (SNPs, samples), rounding the dosages of SNPs without any."""

    calls: Spool
    dosages: Reader
    rows: Indices  # of each record among the calls; -1 if it has none

    def __call__(self, snps: Indices) -> Values:
        has_calls = self.rows[snps] >= 0
        calls = np.empty((len(snps), self.calls.samples), np.int8)
        calls[has_calls] = self.calls(self.rows[snps[has_calls]])
        calls[~has_calls] = as_calls(self.dosages(snps[~has_calls]))
        return calls
