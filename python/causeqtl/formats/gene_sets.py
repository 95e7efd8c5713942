"""Read gene sets from a GMT file, and find their members among a study's features."""

import csv

import pandas as pd

from causeqtl.base.errors import InputError, counted, examples
from causeqtl.base.settings import FilePath
from causeqtl.formats.sources import Provenance, Source
from causeqtl.formats.tables.delimited import read_lines

_WEIGHT = r",\d[\d.]*$"  # Enrichr writes one after a gene
_VERSION = r"(?<=^ens)([a-z]*\d+)\.\d+$"  # of an ID of Ensembl's, in lower case


def read_gene_sets(path: FilePath, features: pd.DataFrame, read: Provenance) -> pd.DataFrame:
    """Return a row with `gene_set`, `description` and `feature` for each member of the study.

    `features` is the annotation of what was measured. A member may be an ID or a symbol, in either
    case.
    """
    source = Source("gene_sets", path)
    members = _members(source)
    codes, names = pd.factorize(members["name"])
    keys = _keys(pd.Series(names, dtype=object).str.replace(_WEIGHT, "", regex=True))
    features_by_key = _features_by_key(features)
    is_measured = keys.isin(features_by_key["key"])
    if not is_measured.any():
        raise InputError(
            f"{source.name} names no measured gene. It has {examples(names, 3)}, and the study has "
            f"{examples(features.index, 3)}. Give sets of such IDs, or symbols in `genes`."
        )
    source.notes.append(f"{is_measured.sum():,} of its {counted(len(keys), 'gene')} were measured")
    read.add(source)
    matched = members.assign(key=keys.to_numpy()[codes]).merge(features_by_key, on="key")
    return matched[["gene_set", "description", "feature"]]


def _members(source: Source) -> pd.DataFrame:
    """Read the lines, each of which has a set's name, its description, and then its genes."""
    assert source.path is not None
    sets: dict[str, tuple[str, list[str]]] = {}
    for number, line in read_lines(source.path, source.name):
        if line.startswith("#"):
            continue
        (cells,) = csv.reader([line], delimiter="\t")
        if len(cells) < 2:
            raise InputError(
                f"{source.name}: line {number} has no tab. Each line of a GMT file has a set's "
                "name, a description and its genes, with tabs between them."
            )
        name, description, *genes = (cell.strip() for cell in cells)
        described_genes = (description, list(filter(None, genes)))
        if sets.setdefault(name, described_genes) != described_genes:
            raise InputError(f"{source.name}: line {number} has another set called {name!r}.")
    rows = [(name, about, gene) for name, (about, genes) in sets.items() for gene in genes]
    if not rows:
        raise InputError(f"{source.name} lists no genes. They start in the third cell of a line.")
    return pd.DataFrame(rows, columns=["gene_set", "description", "name"], dtype=object)


def _features_by_key(features: pd.DataFrame) -> pd.DataFrame:
    """Pair each feature with every name that it or its gene has."""
    names = features.filter(["gene_id", "symbol"]).assign(id=features.index)
    pairs = pd.concat([column.dropna().astype(object) for _, column in names.items()])
    return pd.DataFrame({"key": _keys(pairs), "feature": pairs.index}).drop_duplicates()


def _keys(names: pd.Series) -> pd.Series:
    """Reduce names to the form in which they are compared: lower case, and without a version."""
    return names.str.casefold().str.replace(_VERSION, r"\1", regex=True)
