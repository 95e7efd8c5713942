"""Keep the alleles of a file that has no index, compressed, in bins along the genome."""

import pickle
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from operator import attrgetter

from causeqtl.formats.consequences.alleles import Allele

_BASES_IN_A_BIN = 50_000
_ALLELES_AT_A_TIME = 100_000


class StoredRegions:
    """StoredRegions take a file's alleles in one pass and in any order, with their chromosomes."""

    is_indexed = False

    def __init__(self, records: Iterable[tuple[str, Allele]]) -> None:
        self._bins: dict[str, dict[int, list[bytes]]] = {}
        remaining = iter(records)
        while batch := list(islice(remaining, _ALLELES_AT_A_TIME)):
            self._add(batch)
        self.chromosomes = list(self._bins)

    def _add(self, batch: list[tuple[str, Allele]]) -> None:
        by_bin = defaultdict(list)
        for chromosome, allele in batch:
            by_bin[chromosome, allele.position // _BASES_IN_A_BIN].append(allele)
        for (chromosome, number), alleles in by_bin.items():
            columns = list(zip(*alleles, strict=True))
            packed = zlib.compress(pickle.dumps(columns), level=1)
            self._bins.setdefault(chromosome, {}).setdefault(number, []).append(packed)

    def read(self, chromosome: str, start: int, end: int) -> Iterator[Allele]:
        bins = self._bins[chromosome]
        wanted = range(start // _BASES_IN_A_BIN, end // _BASES_IN_A_BIN + 1)
        for number in sorted(filter(wanted.__contains__, bins)):
            alleles: list[Allele] = []
            for packed in bins[number]:
                columns = pickle.loads(zlib.decompress(packed))
                alleles += map(Allele._make, zip(*columns, strict=True))
            alleles.sort(key=attrgetter("position"))
            yield from (allele for allele in alleles if start <= allele.position <= end)
