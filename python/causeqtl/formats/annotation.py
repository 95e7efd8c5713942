"""Where SNPs and genes lie, and what genes are called."""

import re

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError, examples
from causeqtl.data import positions
from causeqtl.formats.grid import MISSING_AMONG_NUMBERS, MISSING_SPELLINGS, text_index
from causeqtl.formats.samples import mismatch_cause

# Column names, in lower case and without punctuation, in order of preference.
_CHROMOSOME = ("chromosome", "chr", "chrom", "chromosomename", "seqname", "seqnames")
_SYMBOL = (
    "symbol",
    "genesymbol",
    "genename",
    "hgncsymbol",
    "mgisymbol",
    "externalgenename",
    "genesymbols",
    "featurename",
)
_END = ("end", "right", "stop", "endposition", "endbp")
_START = ("position", "pos", "start", "left", "startposition", "tss")
_WITH_UNIT = {"bp": ("bp", 1.0), "kb": ("bp", 1e3), "mb": ("bp", 1e6), "cm": ("cM", 1.0)}
_PLACE = ["chromosome", "position", "end", "unit"]
_ALSO_IN_CM = "also in cM"
_PLINK_CHROMOSOMES = {"23": "X", "24": "Y", "26": "MT"}


def read_annotation(records: pd.DataFrame, ids: pd.Index, source: str) -> pd.DataFrame:
    """Any of chromosome, position, end, unit and symbol, for those of `ids` that are listed."""
    candidates = [text_index(column) for _, column in records.items()] or [text_index([])]
    key = next((i for i, listed in enumerate(candidates) if listed.isin(ids).any()), None)
    if key is None:
        raise InputError(
            f"{source} describes nothing in the study. Its first column has "
            f"{examples(candidates[0], 3)}; the study has {examples(ids, 3)}."
            f"{mismatch_cause(candidates[0], ids)}"
        )
    # The first column may be row numbers or chromosomes that happen to match a few IDs.
    key = max(range(key, len(candidates)), key=lambda i: ids.isin(candidates[i]).sum())
    wanted = candidates[key].isin(ids)
    fields = records.iloc[wanted, np.arange(records.shape[1]) != key]
    table = standardise(fields.set_axis(candidates[key][wanted]), source)
    if table.shape[1] == 0:
        raise InputError(
            f"{source} has no column called chromosome, position (or bp, Mb, cM) or symbol; "
            f"it has {examples(fields.columns)}."
        )
    table = table[~table.reset_index().duplicated().to_numpy()]
    if table.index.has_duplicates:
        raise InputError(
            f"{source} describes {table.index[table.index.duplicated()][0]!r} twice, "
            "differently. Keep one row for each ID."
        )
    return table


def overridden(own: pd.DataFrame, given: pd.DataFrame) -> pd.DataFrame:
    """What a data file says, with the columns of an annotation table in place of its own."""
    replaced = [*given.columns, *(_PLACE[1:] if "position" in given else [])]
    kept = own.drop(columns=replaced, errors="ignore")
    if positions.unit_of(own) == "cM" and "position" in given and _ALSO_IN_CM not in given:
        kept = kept.assign(**{_ALSO_IN_CM: own["position"]})
    return pd.concat([kept, given.reindex(own.index)], axis=1)


def with_named_sex_chromosomes(markers: pd.DataFrame, genes: pd.DataFrame) -> pd.DataFrame:
    """PLINK numbers the human X, Y and MT. The genes show whether 23 is an autosome instead."""
    if "chromosome" not in markers or "chromosome" not in genes:
        return markers
    of_genes, of_markers = set(genes["chromosome"].unique()), set(markers["chromosome"].unique())
    names = {
        number: name
        for number, name in _PLINK_CHROMOSOMES.items()
        if number in of_markers - of_genes and name in of_genes - of_markers
    }
    if not names:
        return markers
    return markers.assign(chromosome=markers["chromosome"].astype(object).replace(names))


def standardise(records: pd.DataFrame, source: str) -> pd.DataFrame:
    named = {re.sub(r"[\W_]", "", name).lower(): i for i, name in enumerate(records.columns)}

    def find(*names: str) -> pd.Series | None:
        return next((records.iloc[:, named[name]] for name in names if name in named), None)

    table = pd.DataFrame(index=records.index)
    if (chromosome := find(*_CHROMOSOME)) is not None:
        table["chromosome"] = chromosome_names(chromosome)
    if (symbol := find(*_SYMBOL)) is not None:
        table["symbol"] = symbol.mask(symbol.isin(["", "NA"]))
    places: dict[str, pd.DataFrame] = {}
    for word, (unit, factor) in {"": ("", 1.0), **_WITH_UNIT}.items():
        names = [word, *(f"{start}{word}" for start in _START)] if word else _START
        if (start := find(*names)) is None or (places and (unit == "cM") == ("cM" in places)):
            continue
        position = _positions(start, source)
        # A position without a unit is in base pairs if it is whole; otherwise it could be either.
        unit = unit or ("bp" if (position.dropna() % 1 == 0).all() else "unknown")
        place = pd.DataFrame({"position": (position * factor).round() if factor > 1 else position})
        if (end := find(f"end{word}", *(_END if factor == 1 and unit != "cM" else ()))) is not None:
            place["end"] = _positions(end, source) * factor
        places.setdefault(unit, place.assign(unit=unit))
    for name, column in next(iter(places.values()), pd.DataFrame()).items():
        table[name] = column
    if len(places) > 1:
        table[_ALSO_IN_CM] = places["cM"]["position"]
    return table


def in_a_shared_unit(markers: pd.DataFrame, genes: pd.DataFrame) -> list[pd.DataFrame]:
    """A table with both maps uses its genetic one if the other table has only that."""
    tables = []
    for table, other in ((markers, genes), (genes, markers)):
        if _ALSO_IN_CM in table and (
            positions.unit_of(other) == "cM" or not positions.is_placed(table).any()
        ):
            table = table.drop(columns="end", errors="ignore").assign(
                position=table[_ALSO_IN_CM], unit="cM"
            )
        tables.append(table.drop(columns=_ALSO_IN_CM) if _ALSO_IN_CM in table else table)
    return tables


def chromosome_names(column: pd.Series) -> pd.Series:
    """chr1, Chr01 and 1 are the same chromosome, as are chrM and MT."""
    codes, written = pd.factorize(column)
    prefix = re.compile(r"^(chr(om(osome)?)?[_ ]?)?(0+(?=\d))?", re.IGNORECASE)
    names = [
        None if n.casefold() in MISSING_SPELLINGS else prefix.sub("", n).upper() for n in written
    ]
    plain = pd.Categorical([*("MT" if name == "M" else name for name in names), None])
    return pd.Series(plain.take(codes), index=column.index)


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
