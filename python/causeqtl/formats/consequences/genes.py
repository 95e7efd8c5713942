"""Find the genes that a file of variants names among the rows of a study's annotation."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from causeqtl.data.positions import Spans
from causeqtl.formats.annotation.features import parent_genes

# What GFF3 puts before an ID, and the version after one of Ensembl's or RefSeq's.
_DECORATION = re.compile(r"^gene[:-]")
_VERSION = re.compile(r"^((?:ENS[A-Z]*|[NX][MRP]_)\d+)\.\d+$")


def _bare(name: str) -> str:
    return _VERSION.sub(r"\1", _DECORATION.sub("", name))


class GeneIndex:
    """A GeneIndex numbers the genes of an annotation, each of which may have several rows."""

    def __init__(self, annotation: pd.DataFrame) -> None:
        self.labels = annotation.index.to_numpy(object)
        numbers, _ = parent_genes(annotation).factorize()
        self.rows: list[list[int]] = [[] for _ in range(numbers.max() + 1)]
        for row, number in enumerate(numbers):
            self.rows[number].append(row)
        spans = Spans.of(annotation)
        chromosomes = pd.Series(spans.chromosomes).where(spans.placed)
        places = pd.DataFrame({"chromosome": chromosomes, "start": spans.starts, "end": spans.ends})
        by_gene = places.groupby(numbers).agg({"chromosome": "first", "start": "min", "end": "max"})
        self.spans = Spans(
            chromosomes=by_gene["chromosome"].to_numpy(object),
            starts=by_gene["start"].to_numpy(float),
            ends=by_gene["end"].to_numpy(float),
        )
        names = annotation.reindex(columns=["gene_id", "symbol"])
        self._by_id = _lookup([*self.labels, *names["gene_id"]], np.tile(numbers, 2))
        self._by_symbol = _lookup(names["symbol"], numbers)
        self._by_any_case: dict[str, list[int]] = {}
        for name, genes in [*self._by_id.items(), *self._by_symbol.items()]:
            self._by_any_case.setdefault(name.casefold(), []).extend(genes)

    def named(self, gene: str, symbol: str) -> list[int]:
        """List the genes that have this ID or, failing that, this symbol."""
        names = [_bare(name) for name in (gene, symbol) if name]
        for name in names:
            if genes := self._by_id.get(name) or self._by_symbol.get(name):
                return genes
        for name in names:
            if genes := self._by_any_case.get(name.casefold()):
                return sorted(set(genes))
        return []

    def nearest(self, genes: list[int], chromosome: object, position: int) -> int:
        """Choose among namesakes the one nearest to a variant."""
        if len(genes) == 1:
            return genes[0]
        spans = Spans(
            self.spans.chromosomes[genes], self.spans.starts[genes], self.spans.ends[genes]
        )
        distances = np.where(spans.on(chromosome), spans.distances(np.array(position)), np.inf)
        return genes[int(distances.argmin())]


def _lookup(names: Iterable[object], numbers: Iterable[int]) -> dict[str, list[int]]:
    genes_by_name: dict[str, list[int]] = {}
    for name, number in zip(names, numbers, strict=True):
        if isinstance(name, str):
            genes = genes_by_name.setdefault(_bare(name), [])
            if number not in genes:
                genes.append(int(number))
    return genes_by_name
