"""Where SNPs and genes lie, and what genes are called."""

import re

import numpy as np
import pandas as pd

from causeqtl.errors import InputError, examples
from causeqtl.inputs.grid import MISSING_AMONG_NUMBERS, MISSING_SPELLINGS, text_index
from causeqtl.inputs.sources import Source

# Column names, in lower case and without punctuation, in order of preference.
_CHROMOSOME = ("chromosome", "chr", "chrom", "chromosomename", "seqname", "seqnames")
_SYMBOL = ("symbol", "genesymbol", "genename", "hgncsymbol", "mgisymbol", "externalgenename")
_END = ("end", "right", "stop", "endposition", "endbp")
_START = ("position", "pos", "start", "left", "startposition", "tss")
_WITH_UNIT = {"bp": ("bp", 1.0), "kb": ("bp", 1e3), "mb": ("bp", 1e6), "cm": ("cM", 1.0)}


def no_annotation(ids: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(index=ids)


def read_annotation(source: Source, ids: pd.Index) -> pd.DataFrame:
    """Any of chromosome, position, end, unit and symbol, with a row for each of `ids`."""
    records = source.records()
    listed = text_index(records.iloc[:, 0]) if records.shape[1] else text_index([])
    wanted = listed.isin(ids)
    if not wanted.any():
        raise InputError(
            f"{source.name} describes none of the study's {source.role}. Its first column has "
            f"{examples(listed, 3)}; the study has {examples(ids, 3)}."
        )
    table = standardise(records[wanted].iloc[:, 1:].set_axis(listed[wanted]), source.name)
    table = table[~table.reset_index().duplicated().to_numpy()]
    if table.index.has_duplicates:
        raise InputError(
            f"{source.name} describes {table.index[table.index.duplicated()][0]!r} twice, "
            "differently. Keep one row for each ID."
        )
    if len(table) < len(ids):
        source.notes.append(f"no row for {examples(ids.difference(table.index), 3)}")
    return table.reindex(ids)


def standardise(records: pd.DataFrame, source: str) -> pd.DataFrame:
    named = {re.sub(r"[\W_]", "", name).lower(): i for i, name in enumerate(records.columns)}

    def find(*names: str) -> pd.Series | None:
        return next((records.iloc[:, named[name]] for name in names if name in named), None)

    table = pd.DataFrame(index=records.index)
    if (chromosome := find(*_CHROMOSOME)) is not None:
        table["chromosome"] = chromosome_names(chromosome)
    if (symbol := find(*_SYMBOL)) is not None:
        table["symbol"] = symbol.mask(symbol.isin(["", "NA"]))
    for word, (unit, factor) in {"": ("", 1.0), **_WITH_UNIT}.items():
        names = [word, *(f"{start}{word}" for start in _START)] if word else _START
        if (start := find(*names)) is None:
            continue
        position = _positions(start, source)
        # A position without a unit is in base pairs if it is whole; otherwise it could be either.
        unit = unit or ("bp" if (position.dropna() % 1 == 0).all() else "unknown")
        table["position"] = (position * factor).round() if factor > 1 else position
        if (end := find(f"end{word}", *(_END if factor == 1 and unit != "cM" else ()))) is not None:
            table["end"] = _positions(end, source) * factor
        table["unit"] = unit
        break
    if table.shape[1] == 0:
        raise InputError(
            f"{source} has no column called chromosome, position (or bp, Mb, cM) or symbol; "
            f"it has {examples(records.columns)}."
        )
    return table


def chromosome_names(column: pd.Series) -> pd.Series:
    """chr1, Chr01 and 1 are the same chromosome."""
    names = {
        name: None
        if name.casefold() in MISSING_SPELLINGS
        else re.sub(r"^(chr(om(osome)?)?[_ ]?)?(0+(?=\d))?", "", name, flags=re.IGNORECASE).upper()
        for name in column.unique()
    }
    return column.map(names).astype(object)


def _positions(column: pd.Series, source: str) -> pd.Series:
    blank = column.str.casefold().isin(MISSING_SPELLINGS | MISSING_AMONG_NUMBERS)
    text = column.mask(blank, "")
    with_commas = text[text.str.contains(",", regex=False)]
    if not with_commas.str.fullmatch(r"[1-9]\d{0,2}(,\d{3})+").all():
        text = text.str.replace(",", ".", regex=False)
    elif (with_commas.str.count(",") > 1).any():
        text = text.str.replace(",", "", regex=False)
    values = pd.to_numeric(text, errors="coerce").astype(float)
    if (wrong := ~np.isfinite(values) & ~blank).any():
        raise InputError(
            f"{source}: {column.name!r} of {column.index[wrong][0]!r} is "
            f"{column[wrong].iloc[0]!r}, which is not a plain number."
        )
    return values
