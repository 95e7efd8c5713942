"""Recognise the columns of an annotation table by name, and standardise their units."""

import re

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats
from causeqtl.base.errors import InputError, examples
from causeqtl.data import positions
from causeqtl.formats.annotation.chromosomes import chromosome_names
from causeqtl.formats.samples.matching import mismatch_cause
from causeqtl.formats.tables.delimited import NUMBER
from causeqtl.formats.tables.grid import ANY_MISSING, text_index
from causeqtl.formats.tables.identifiers import MATCHING, UNNAMED, are_whole

# Column names, in lower case and without punctuation, in order of preference.
_CHROMOSOME = (
    "chromosome",
    "chr",
    "chrom",
    "chromosomename",
    "chromosomescaffoldname",
    "seqname",
    "seqnames",
    "seqid",
)
_SYMBOL = (
    "symbol",
    "genesymbol",
    "genename",
    "hgncsymbol",
    "mgisymbol",
    "externalgenename",
    "genesymbols",
    "featurename",
    "ucscrefgenename",
)
_GENE_ID = ("geneid", "ensemblgeneid", "genestableid", "gene")  # that a probe or protein is of
_END = ("end", "right", "stop", "endposition", "s2")
_START = (
    "position",
    "pos",
    "start",
    "left",
    "startposition",
    "tss",
    "transcriptionstartsitetss",
    "s1",
    "mapinfo",
    "begin",
)
# What BioMart, the eQTL Catalogue and UCSC put before those.
_WHOSE = re.compile(
    r"^(gene|phenotype|feature|snp|marker|variant|chrom|tx|physical|genetic)(?=chr|start|end|stop|pos)"
)
_WITH_UNIT = {
    "bp": ("bp", 1.0),
    "": ("", 1.0),
    "kb": ("bp", 1e3),
    "mb": ("bp", 1e6),
    "kbp": ("bp", 1e3),
    "mbp": ("bp", 1e6),
    "cm": ("cM", 1.0),
}
_PLACE = ["chromosome", "position", "end", "unit"]
_ALLELES = ["counted_allele", "other_allele"]
LONGEST_MB = 1e4  # no chromosome is longer
ALSO_IN_CM = "also in cM"
_ABOUT_A_PLACE = re.compile(r"chr|start|stop|end$|pos|coord|loc(ation)?$|^[kmc][bm]$|bp|tss")


def read_annotation(
    records: pd.DataFrame, ids: pd.Index, source: str, id_column: str | None = None
) -> pd.DataFrame:
    """Return the standardised annotation of those `ids` that the table lists; some may repeat."""
    if ids.isin(records.columns[:4]).any() and any(map(NUMBER.fullmatch, records.columns)):
        raise InputError(
            f"{source} has no header. Add a line that names its columns, such as: id, "
            "chromosome, position."
        )
    key, listed = _key(records, ids, source, id_column)
    wanted = listed.isin(ids)
    fields = records.iloc[wanted, np.arange(records.shape[1]) != key].set_axis(listed[wanted])
    table = standardise(fields, source)
    unread = [name for name in fields if _ABOUT_A_PLACE.search(_plain(name))]
    if "chromosome" in table:  # a column of many numbers may be the position, by any name
        numbers = (pd.to_numeric(column, "coerce") for _, column in fields.items())
        unread += [
            own.name
            for own in numbers
            if own.nunique() > 0.9 * len(own)
            and own.max() > 30
            and not _plain(own.name).endswith("id")
            and _plain(own.name) not in _CHROMOSOME
        ]
    placed = "position" in table and table["position"].notna().any()
    if table.shape[1] == 0 or (not placed and len(set(unread)) > ("chromosome" in table)):
        raise InputError(
            f"{source} gives no position. It needs columns called chromosome and position (or bp, "
            f"Mb, cM), with values; or symbol. It has {examples(fields.columns, 8)}. Rename them, "
            'or give cq.Table(…, roles={"bp": "COLUMN"}) (--read "INPUT.roles=bp=COLUMN").'
        )
    return table[~table.reset_index().duplicated().to_numpy()]


def other_genes(
    records: pd.DataFrame, ids: pd.Index, source: str, id_column: str | None
) -> pd.DataFrame:
    """Return the standardised annotation of the genes that have a place, but are not among `ids`.

    Of a gene that is listed twice, the first row counts.
    """
    key, listed = _key(records, ids, source, id_column)
    wanted = ~listed.isin([*ids, *ANY_MISSING]) & ~listed.duplicated()
    fields = records.iloc[wanted, np.arange(records.shape[1]) != key].set_axis(listed[wanted])
    table = standardise(fields, source)
    return table[
        positions.is_placed(table) | table.get(ALSO_IN_CM, pd.Series(np.nan, table.index)).notna()
    ]


def _key(
    records: pd.DataFrame, ids: pd.Index, source: str, chosen: str | None
) -> tuple[int, pd.Index]:
    """Return the position and the labels of the column that lists most of `ids`.

    Row numbers and positions may match a few IDs by chance, so row numbers have to win clearly.
    """
    columns = [text_index(column) for _, column in records.items()] or [text_index([])]
    if chosen is not None and chosen not in records:
        raise InputError(f"{source} has no column {chosen!r}; it has {examples(records.columns)}.")
    matches = [
        ids.isin(own).sum() * (chosen in (None, name))
        for own, name in zip(columns, [*records, ""], strict=False)
    ]
    if len(matches) > 1 and records.columns[0] in UNNAMED and are_whole(columns[0]):
        matches[0] *= MATCHING * matches[0] > max(matches[1:])
    if not max(matches):
        raise InputError(
            f"{source} describes nothing in the study. Its first column has "
            f"{examples(columns[0], 3)}; the study has {examples(ids, 3)}."
            f"{mismatch_cause(columns[0], ids)}"
        )
    return (key := int(np.argmax(matches))), columns[key]


def _plain(name: str) -> str:
    return _WHOSE.sub("", re.sub(r"[\W_]", "", name).lower())


def overridden(own: pd.DataFrame, given: pd.DataFrame) -> pd.DataFrame:
    """Replace the columns of a data file's `own` annotation with those of the `given` table.

    Its alleles stay, since its values count them.
    """
    given = given.drop(columns=own.columns.intersection(_ALLELES), errors="ignore")
    replaced = [*given.columns, *(_PLACE[1:] if "position" in given else [])]
    kept = own.drop(columns=replaced, errors="ignore")
    if positions.unit_of(own) == "cM" and "position" in given and ALSO_IN_CM not in given:
        kept = kept.assign(**{ALSO_IN_CM: own["position"]})
    added = given.reindex(own.index).reset_index(drop=True)  # a gene's name may repeat
    return pd.concat([kept.reset_index(drop=True), added], axis=1).set_axis(own.index)


def standardise(records: pd.DataFrame, source: str) -> pd.DataFrame:
    """Convert text records to the columns chromosome, symbol, gene_id, position, end and unit.

    Physical positions are converted to base pairs. A genetic map beside them is kept in a further
    column, for `in_a_shared_unit`.
    """
    named = {_plain(name): i for i, name in reversed(list(enumerate(records.columns)))}
    # A Study's own annotation states its unit in a column.
    units = set(records.iloc[:, named["unit"]]) - {""} if "unit" in named else set()
    if "position" in named and len(units) == 1 and (unit := _plain(*units)) in _WITH_UNIT:
        named |= {name + unit: named.pop(name) for name in ("position", "end") if name in named}

    def find(*names: str) -> pd.Series | None:
        return next((records.iloc[:, named[name]] for name in names if name in named), None)

    table = pd.DataFrame(index=records.index)
    if (chromosome := find(*_CHROMOSOME)) is not None:
        table["chromosome"] = chromosome_names(chromosome)
    if (symbol := find(*_SYMBOL)) is not None:
        first_symbol = symbol.str.replace(";.*", "", regex=True)
        table["symbol"] = first_symbol.mask(symbol.isin(["", "NA"]))
    if (gene := find(*_GENE_ID)) is not None:
        table["gene_id"] = gene.mask(gene.isin(["", "NA"]))
    for allele in _ALLELES:
        if (letters := find(allele.replace("_", ""))) is not None:
            table[allele] = letters.mask(letters.isin(["", "NA"]))
    places: dict[str, pd.DataFrame] = {}
    for word, (unit, factor) in _WITH_UNIT.items():
        names = [word, *(f"{start}{word}" for start in _START)] if word else _START
        if (start := find(*names)) is None or (unit != "cM" and "bp" in places):
            continue
        if (position := _positions(start, source)).isna().all() and word and len(position):
            continue
        if factor == 1e6 and position.max() > LONGEST_MB:  # as qtl2 allows in its pmap
            if position.max() < 1e6 or (position.dropna() % 1).any():
                raise InputError(
                    f"{source}: {position.max():,.0f} is too far for Mb. Call the column bp or kb."
                )
            factor = 1
        # A position without a unit is in base pairs if it is whole; otherwise it could be either.
        unit = unit or ("bp" if (position.dropna() % 1 == 0).all() else "unknown")
        place = pd.DataFrame({"position": (position * factor).round() if factor > 1 else position})
        ends = [f"{end}{word}" for end in _END]
        unitless = _END if factor == 1 and unit != "cM" else ()
        if (end := find(*ends, *unitless)) is not None:
            place["end"] = _positions(end, source) * factor
        places[unit] = place.assign(unit=unit)
    if len(places) > 1:
        places.pop("unknown", None)
    for name, column in next(iter(places.values()), pd.DataFrame()).items():
        table[name] = column
    if len(places) > 1:
        table[ALSO_IN_CM] = places["cM"]["position"]
    return table


def genetic_positions(table: pd.DataFrame) -> Floats:
    """Return each row's position in centimorgans, or NaN where the table gives none."""
    known = table.reindex(columns=["position", "unit", ALSO_IN_CM])
    own = known["position"].where(known["unit"] == "cM").astype(float)
    return np.asarray(own.where(own.notna(), known[ALSO_IN_CM].to_numpy(float)))


def in_a_shared_unit(markers: pd.DataFrame, genes: pd.DataFrame) -> list[pd.DataFrame]:
    """Choose between the physical and the genetic map, for a table that has both.

    The genetic map is used if the other table has only that, or if the physical one places nothing.
    """
    tables = []
    for table, other in ((markers, genes), (genes, markers)):
        if ALSO_IN_CM in table and (
            positions.unit_of(other) == "cM" or not positions.is_placed(table).any()
        ):
            table = table.drop(columns="end", errors="ignore")
            table = table.assign(position=table[ALSO_IN_CM], unit="cM")
        tables.append(table.drop(columns=ALSO_IN_CM) if ALSO_IN_CM in table else table)
    return tables


def _positions(column: pd.Series, source: str) -> pd.Series:
    blank = column.str.casefold().isin(ANY_MISSING)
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
