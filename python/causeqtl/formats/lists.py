"""Read the lists of names that go with a study: chosen genes or SNPs, and known eQTLs."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd

from causeqtl.base import checks
from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.errors import InputError, examples
from causeqtl.base.settings import FilePath, Names
from causeqtl.data.loci import AS_SNP
from causeqtl.formats.readers import read_grid, read_records
from causeqtl.formats.sources import Provenance, Source, TableLike
from causeqtl.formats.tables.delimited import read_lines
from causeqtl.formats.tables.grid import check_labels
from causeqtl.formats.tables.identifiers import ID_COLUMN


def chosen(role: str, given: Names | FilePath | None, ids: pd.Index) -> Indices:
    """Return the sorted positions in `ids` of the names given, or of all if none are given.

    `given` may also be a file with one name on each line.
    """
    if given is None:
        return np.arange(len(ids))
    names = checks.names(given)
    if len(names) == 1 and names[0] not in ids and os.path.isfile(names[0]):  # noqa: PTH113
        lines = read_lines(Path(names[0]), f"The list of {role} {names[0]}")
        names = [line.strip(' \t,;"') for _, line in lines]
        if names and names[0] not in ids and ID_COLUMN.fullmatch(names[0]):
            names = names[1:]
    if not names:
        raise InputError(f"The choice of {role} is empty.")
    names = _with_aliases(names, ids)
    _require_known(f"The choice of {role} names", {role: (names, ids)})
    return np.unique(ids.get_indexer(names))


def read_eqtls(source: Source, snps: pd.Index, genes: pd.Index) -> pd.DataFrame:
    """Read known eQTLs into a table of distinct pairs, with the columns `snp` and `gene`."""
    records = read_records(source)
    pairs = {}
    for name, pattern in (("snp", "(snp|marker|variant)"), ("gene", "(gene|phenotype)")):
        found = [c for c in records if re.fullmatch(f"{pattern}s?[ _.]?(id)?", c, re.IGNORECASE)]
        found = [column for column in found if column.lower() == name] or found
        if len(found) != 1:
            raise InputError(
                f"{source.name} needs one column called 'snp' and one called 'gene'; it has "
                f"{examples(records.columns)}."
            )
        pairs[name] = list(records[found[0]])
    if records.empty:
        raise InputError(f"{source.name} lists no eQTL.")
    pairs["snp"] = _with_aliases(pairs["snp"], snps)
    listed = {"SNPs": (pairs["snp"], snps), "genes": (pairs["gene"], genes)}
    _require_known(f"{source.name} names", listed)
    return pd.DataFrame(pairs, dtype=object).drop_duplicates()


def read_gene_weights(given: TableLike | None, genes: pd.DataFrame, read: Provenance) -> Floats:
    """Return a prior weight for each row of the gene annotation, from a table of IDs or symbols."""
    if given is None:
        return np.ones(len(genes))
    source = Source("gene_weights", pd.Series(given) if isinstance(given, dict) else given)
    symbols = pd.Index(genes.get("symbol", genes.index))
    grid = read_grid(source, genes.index.append(symbols.dropna()).unique())
    named = np.flatnonzero(grid.columns.str.lower().str.contains("weight|prior"))
    grid = grid.take_columns(named) if len(named) else grid
    check_labels(source.name, "gene", grid.rows)
    if len(grid.columns) != 1 or not ((values := grid.only_numbers()[:, 0]) >= 0).all():
        raise InputError(
            f"{source.name} needs a column of genes, and one called weight with a number of at "
            f"least 0 in every row; it has {examples(grid.columns)}."
        )
    weights = pd.Series(values, grid.rows)
    unknown = grid.rows.difference(genes.index).difference(symbols.dropna())
    if len(unknown) == len(weights):
        raise InputError(
            f"{source.name} names no gene of the study: it has {examples(unknown, 3)}."
        )
    if len(unknown):
        source.notes.append(f"the study has no gene {examples(unknown, 3)}")
    read.add(source)
    by_id, by_symbol = (weights.reindex(names).to_numpy() for names in (genes.index, symbols))
    return np.asarray(np.nan_to_num(np.where(np.isnan(by_id), by_symbol, by_id), nan=1))


def _with_aliases(names: list[str], ids: pd.Index) -> list[str]:
    """Let the original name find a SNP that was renamed because a gene has the same name."""
    return [name + AS_SNP if name not in ids and name + AS_SNP in ids else name for name in names]


def _require_known(subject: str, listed: dict[str, tuple[list[str], pd.Index]]) -> None:
    problems = [
        f"{kind} that are not in the study: {examples(unknown, 20)}"
        for kind, (names, ids) in listed.items()
        if (unknown := [name for name in dict.fromkeys(names) if name not in ids])
    ]
    if problems:
        raise InputError(f"{subject} {'; and '.join(problems)}. Correct or remove them.")
