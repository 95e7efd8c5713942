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
from causeqtl.formats.tables.grid import Grid, check_labels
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
    snp_names = _eqtl_column(records, "snp", "(snp|marker|variant)", source.name)
    gene_names = _eqtl_column(records, "gene", "(gene|phenotype)", source.name)
    if records.empty:
        raise InputError(f"{source.name} lists no eQTL.")
    snp_names = _with_aliases(snp_names, snps)
    listed = {"SNPs": (snp_names, snps), "genes": (gene_names, genes)}
    _require_known(f"{source.name} names", listed)
    return pd.DataFrame({"snp": snp_names, "gene": gene_names}, dtype=object).drop_duplicates()


def _eqtl_column(records: pd.DataFrame, name: str, synonyms: str, source: str) -> list[str]:
    """Read the one column that is called `name` or, failing that, by one of the `synonyms`."""
    heading = re.compile(f"{synonyms}s?[ _.]?(id)?", re.IGNORECASE)
    similar = [column for column in records if heading.fullmatch(column)]
    exact = [column for column in similar if column.lower() == name]
    candidates = exact or similar
    if len(candidates) != 1:
        raise InputError(
            f"{source} needs one column called 'snp' and one called 'gene'; it has "
            f"{examples(records.columns)}."
        )
    return list(records[candidates[0]])


def read_gene_weights(given: TableLike | None, genes: pd.DataFrame, read: Provenance) -> Floats:
    """Return a prior weight for each row of the gene annotation, from a table of IDs or symbols."""
    if given is None:
        return np.ones(len(genes))
    source = Source("gene_weights", pd.Series(given) if isinstance(given, dict) else given)
    symbols = pd.Index(genes.get("symbol", genes.index))
    grid = read_grid(source, genes.index.append(symbols.dropna()).unique())
    weights = _weight_column(grid, source.name)
    unknown = weights.index.difference(genes.index).difference(symbols.dropna())
    if len(unknown) == len(weights):
        raise InputError(
            f"{source.name} names no gene of the study: it has {examples(unknown, 3)}."
        )
    if len(unknown):
        source.notes.append(f"the study has no gene {examples(unknown, 3)}")
    read.add(source)
    by_id = weights.reindex(genes.index).to_numpy()
    by_symbol = weights.reindex(symbols).to_numpy()
    stated = np.where(np.isnan(by_id), by_symbol, by_id)
    return np.asarray(np.nan_to_num(stated, nan=1))


def _weight_column(grid: Grid, source: str) -> pd.Series:
    """Take the weights, by gene, from the column that is called so or from the only column."""
    named = np.flatnonzero(grid.columns.str.lower().str.contains("weight|prior"))
    if len(named):
        grid = grid.take_columns(named)
    check_labels(source, "gene", grid.rows)
    if len(grid.columns) == 1:
        weights = grid.only_numbers()[:, 0]
        if (weights >= 0).all():
            return pd.Series(weights, grid.rows)
    raise InputError(
        f"{source} needs a column of genes, and one called weight with a number of at "
        f"least 0 in every row; it has {examples(grid.columns)}."
    )


def _with_aliases(names: list[str], ids: pd.Index) -> list[str]:
    """Let the original name find a SNP that was renamed because a gene has the same name."""
    return [name + AS_SNP if name not in ids and name + AS_SNP in ids else name for name in names]


def _require_known(subject: str, listed: dict[str, tuple[list[str], pd.Index]]) -> None:
    """Refuse names that the study lacks. For each kind, `listed` has the names and its IDs."""
    problems = []
    for kind, (names, ids) in listed.items():
        unknown = [name for name in dict.fromkeys(names) if name not in ids]
        if unknown:
            problems.append(f"{kind} that are not in the study: {examples(unknown, 20)}")
    if problems:
        raise InputError(f"{subject} {'; and '.join(problems)}. Correct or remove them.")
