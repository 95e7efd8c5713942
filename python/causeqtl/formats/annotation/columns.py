"""Recognise the columns of an annotation table by name, and standardise their units."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Mask
from causeqtl.base.errors import InputError, examples
from causeqtl.data import positions
from causeqtl.formats.annotation.chromosomes import chromosome_names
from causeqtl.formats.samples.matching import mismatch_cause
from causeqtl.formats.tables.delimited import NUMBER
from causeqtl.formats.tables.grid import ANY_MISSING, text_index
from causeqtl.formats.tables.identifiers import MATCHING, UNNAMED, are_whole, column_position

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
_GENE_ID = ("geneid", "ensemblgeneid", "genestableid", "gene")  # the gene of a probe or protein
_BIOTYPE = ("biotype", "genebiotype", "genetype")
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
# BioMart, the eQTL Catalogue and UCSC put words before those names, as in gene_start and txEnd.
_PREFIX = re.compile(
    r"^(gene|phenotype|feature|snp|marker|variant|chrom|tx|physical|genetic)(?=chr|start|end|stop|pos)"
)
_SUGGESTS_A_PLACE = re.compile(r"chr|start|stop|end$|pos|coord|loc(ation)?$|^[kmc][bm]$|bp|tss")


class _Scale(NamedTuple):
    unit: str  # in which the positions are kept; empty if the column's name does not say
    factor: float  # converts the column's numbers to that unit


_BASES_IN_MB = 1e6
# By the suffix of a column's name, in order of preference.
_SCALES = {
    "bp": _Scale("bp", 1.0),
    "": _Scale("", 1.0),
    "kb": _Scale("bp", 1e3),
    "mb": _Scale("bp", _BASES_IN_MB),
    "kbp": _Scale("bp", 1e3),
    "mbp": _Scale("bp", _BASES_IN_MB),
    "cm": _Scale("cM", 1.0),
}
_ALLELES = ["counted_allele", "other_allele"]
_STRANDS = {"+": "+", "1": "+", "+1": "+", "-": "-", "-1": "-"}  # BioMart writes numbers
_BLANK = ["", "NA"]  # as a symbol, an ID or an allele
LONGEST_MB = 1e4  # no chromosome is longer
ALSO_IN_CM = "also in cM"  # the column for a genetic map that comes beside a physical one


def read_annotation(
    records: pd.DataFrame, ids: pd.Index, source: str, id_column: str | None = None
) -> pd.DataFrame:
    """Return the standardised annotation of those `ids` that the table lists; some may repeat."""
    if ids.isin(records.columns[:4]).any() and any(map(NUMBER.fullmatch, records.columns)):
        raise InputError(
            f"{source} has no header. Add a line that names its columns, such as: id, "
            "chromosome, position."
        )
    key = _key_column(records, ids, source, id_column)
    fields = _fields_of_rows(records, key, key.labels.isin(ids))
    table = standardise(fields, source)
    if table.shape[1] == 0 or _has_unread_positions(fields, table):
        raise InputError(
            f"{source} gives no position. It needs columns called chromosome and position (or bp, "
            f"Mb, cM), with values; or symbol. It has {examples(fields.columns, 8)}. Rename them, "
            'or give cq.Table(…, roles={"bp": "COLUMN"}) (--read "INPUT.roles=bp=COLUMN").'
        )
    return table[~table.reset_index().duplicated().to_numpy()]


def _has_unread_positions(fields: pd.DataFrame, table: pd.DataFrame) -> bool:
    """Say whether the standardised table has no position, though the fields seem to give one."""
    if "position" in table and table["position"].notna().any():
        return False
    about_places = {name for name in fields if _SUGGESTS_A_PLACE.search(_plain(name))}
    if "chromosome" not in table:
        return len(about_places) > 0
    about_places |= {name for name, column in fields.items() if _may_be_positions(name, column)}
    return len(about_places) > 1  # the chromosome accounts for one


def _may_be_positions(name: str, column: pd.Series) -> bool:
    """Say whether a column holds mostly distinct numbers, which are neither IDs nor chromosomes."""
    if _plain(name).endswith("id") or _plain(name) in _CHROMOSOME:
        return False
    numbers = pd.to_numeric(column, "coerce")
    return bool(numbers.nunique() > 0.9 * len(numbers) and numbers.max() > 30)


def other_genes(
    records: pd.DataFrame, ids: pd.Index, source: str, id_column: str | None
) -> pd.DataFrame:
    """Return the standardised annotation of the genes that have a place, but are not among `ids`.

    Of a gene that is listed twice, the first row counts.
    """
    key = _key_column(records, ids, source, id_column)
    is_other = ~key.labels.isin([*ids, *ANY_MISSING]) & ~key.labels.duplicated()
    table = standardise(_fields_of_rows(records, key, is_other), source)
    has_place = positions.is_placed(table)
    if ALSO_IN_CM in table:
        has_place = has_place | table[ALSO_IN_CM].notna()
    return table[has_place]


def listed_genes(records: pd.DataFrame, source: str, id_column: str | None) -> pd.Index:
    """List the genes of an annotation once each, by the chosen column or else the likeliest.

    That is the column of gene IDs, or else the first that holds neither row numbers nor places.
    """
    if id_column is not None:
        return _distinct_labels(records.iloc[:, column_position(list(records), id_column, source)])
    gene_ids = _Columns(records).find(_GENE_ID)
    if gene_ids is not None:
        return _distinct_labels(gene_ids)
    for name, column in records.items():
        has_row_numbers = name in UNNAMED and are_whole(text_index(column))
        if not has_row_numbers and not _SUGGESTS_A_PLACE.search(_plain(str(name))):
            return _distinct_labels(column)
    raise InputError(f"{source} has no column that names the genes. Add one, called gene.")


def _distinct_labels(column: pd.Series) -> pd.Index:
    return text_index(column[~column.str.casefold().isin(ANY_MISSING)]).unique()


class _KeyColumn(NamedTuple):
    """A _KeyColumn is the column by which an annotation table names its SNPs or genes."""

    position: int
    labels: pd.Index


def _key_column(
    records: pd.DataFrame, ids: pd.Index, source: str, chosen: str | None
) -> _KeyColumn:
    """Return the `chosen` column, or else the one that lists most of `ids`."""
    columns = [text_index(column) for _, column in records.items()]
    if chosen is not None and chosen not in records:
        raise InputError(f"{source} has no column {chosen!r}; it has {examples(records.columns)}.")
    matches = [
        ids.isin(labels).sum() if chosen in (None, name) else 0
        for name, labels in zip(records.columns, columns, strict=True)
    ]
    # Row numbers may match some numeric IDs by chance, so they count only if they win clearly.
    has_row_numbers = len(columns) > 1 and records.columns[0] in UNNAMED and are_whole(columns[0])
    if has_row_numbers and MATCHING * matches[0] <= max(matches[1:]):
        matches[0] = 0
    if not any(matches):
        first_column = columns[0] if columns else text_index([])
        raise InputError(
            f"{source} describes nothing in the study. Its first column has "
            f"{examples(first_column, 3)}; the study has {examples(ids, 3)}."
            f"{mismatch_cause(first_column, ids)}"
        )
    best = int(np.argmax(matches))
    return _KeyColumn(best, columns[best])


def _fields_of_rows(records: pd.DataFrame, key: _KeyColumn, rows: Mask) -> pd.DataFrame:
    """Take these rows of the records, with the key column as their index."""
    other_columns = np.arange(records.shape[1]) != key.position
    return records.iloc[rows, other_columns].set_axis(key.labels[rows])


def _plain(name: str) -> str:
    """Reduce a column's name to lower case, without punctuation or a prefix such as gene."""
    return _PREFIX.sub("", re.sub(r"[\W_]", "", name).lower())


def overridden(from_data: pd.DataFrame, given: pd.DataFrame) -> pd.DataFrame:
    """Replace the columns of the annotation that came with the data by those of the `given` table.

    The data's alleles stay, since its values count them.
    """
    given = given.drop(columns=from_data.columns.intersection(_ALLELES), errors="ignore")
    replaced = list(given.columns)
    if "position" in given:
        replaced += ["end", "unit"]
    kept = from_data.drop(columns=replaced, errors="ignore")
    if positions.unit_of(from_data) == "cM" and "position" in given and ALSO_IN_CM not in given:
        kept = kept.assign(**{ALSO_IN_CM: from_data["position"]})
    # The two are joined by row number, because a gene's name may repeat.
    added = given.reindex(from_data.index).reset_index(drop=True)
    return pd.concat([kept.reset_index(drop=True), added], axis=1).set_axis(from_data.index)


class _Columns:
    """_Columns finds the columns of a table by plain name. Of namesakes, the first counts."""

    def __init__(self, records: pd.DataFrame) -> None:
        self._records = records
        self._positions: dict[str, int] = {}
        for position, name in enumerate(records.columns):
            self._positions.setdefault(_plain(name), position)
        self._append_stated_unit()

    def find(self, names: Iterable[str]) -> pd.Series | None:
        """Return the column with the first of these names that the table has, or None."""
        for name in names:
            if name in self._positions:
                return self._records.iloc[:, self._positions[name]]
        return None

    def _append_stated_unit(self) -> None:
        """Add the unit to the names position and end, if a column states it, as a Study's does."""
        unit_column = self.find(["unit"])
        if unit_column is None or "position" not in self._positions:
            return
        units = set(unit_column) - {""}
        if len(units) != 1:
            return
        suffix = _plain(units.pop())
        for name in ("position", "end"):
            if suffix in _SCALES and name in self._positions:
                self._positions[name + suffix] = self._positions.pop(name)


def standardise(records: pd.DataFrame, source: str) -> pd.DataFrame:
    """Convert text records to the columns chromosome, symbol, gene_id, position, end and unit.

    A gene may also have a biotype, a coding_length, a strand and exons.

    Physical positions are converted to base pairs. A genetic map beside them is kept in a further
    column, for `in_a_shared_unit`.
    """
    columns = _Columns(records)
    table = pd.DataFrame(index=records.index)
    if (chromosomes := columns.find(_CHROMOSOME)) is not None:
        table["chromosome"] = chromosome_names(chromosomes)
    if (symbols := columns.find(_SYMBOL)) is not None:
        first_symbols = symbols.str.replace(";.*", "", regex=True)
        table["symbol"] = first_symbols.mask(symbols.isin(_BLANK))
    if (gene_ids := columns.find(_GENE_ID)) is not None:
        table["gene_id"] = gene_ids.mask(gene_ids.isin(_BLANK))
    if (biotypes := columns.find(_BIOTYPE)) is not None:
        table["biotype"] = biotypes.mask(biotypes.isin(_BLANK))
    if (coding_lengths := columns.find(["codinglength"])) is not None:
        table["coding_length"] = _positions(coding_lengths, source)
    for allele in _ALLELES:
        if (letters := columns.find([_plain(allele)])) is not None:
            table[allele] = letters.mask(letters.isin(_BLANK))
    maps = _maps_by_unit(columns, source)
    if maps:
        preferred = next(iter(maps.values()))
        for name, column in preferred.items():
            table[name] = column
    if len(maps) > 1:
        table[ALSO_IN_CM] = maps["cM"]["position"]
    if "end" in table:  # which a gene has, and a marker has not
        table = table.assign(**_gene_structure(columns))
    return table


def _gene_structure(columns: _Columns) -> dict[str, pd.Series]:
    """Read what only a figure needs: the strand as + or -, and exons such as 100-250,400-480."""
    structure = {}
    if (strands := columns.find(["strand"])) is not None:
        structure["strand"] = strands.map(_STRANDS).astype(object)
    if (exons := columns.find(["exons"])) is not None:
        structure["exons"] = exons.where(exons.str.fullmatch(r"\d+-\d+(,\d+-\d+)*"))
    return structure


def _maps_by_unit(columns: _Columns, source: str) -> dict[str, pd.DataFrame]:
    """Read a table's physical map and then its genetic map, as far as it has them.

    Each has the columns position, unit and perhaps end. A map of unknown unit counts only if there
    is no other.
    """
    maps: dict[str, pd.DataFrame] = {}
    for suffix, (unit, factor) in _SCALES.items():
        if unit != "cM" and "bp" in maps:
            continue
        start_names = [suffix, *(name + suffix for name in _START)] if suffix else _START
        start_column = columns.find(start_names)
        if start_column is None:
            continue
        starts = _positions(start_column, source)
        if suffix and len(starts) > 0 and starts.isna().all():
            continue
        if factor == _BASES_IN_MB and _are_base_pairs(starts, source):
            factor = 1
        if not unit:  # fractions could be of Mb or of cM
            unit = "bp" if (starts.dropna() % 1 == 0).all() else "unknown"
        places = pd.DataFrame({"position": (starts * factor).round() if factor > 1 else starts})
        end_names = [name + suffix for name in _END]
        if factor == 1 and unit != "cM":  # then the end need not repeat the unit
            end_names += _END
        if (end_column := columns.find(end_names)) is not None:
            places["end"] = _positions(end_column, source) * factor
        maps[unit] = places.assign(unit=unit)
    if len(maps) > 1:
        maps.pop("unknown", None)
    return maps


def _are_base_pairs(megabases: pd.Series, source: str) -> bool:
    """Say whether positions that are called Mb are in base pairs, as qtl2 allows in its pmap.

    Positions that fit neither unit are refused.
    """
    furthest = megabases.max()
    is_too_far = furthest > LONGEST_MB
    if is_too_far and (furthest < _BASES_IN_MB or (megabases.dropna() % 1).any()):
        raise InputError(f"{source}: {furthest:,.0f} is too far for Mb. Call the column bp or kb.")
    return bool(is_too_far)


def genetic_positions(table: pd.DataFrame) -> Floats:
    """Return each row's position in centimorgans, or NaN where the table gives none."""
    places = table.reindex(columns=["position", "unit", ALSO_IN_CM])
    centimorgans = places["position"].where(places["unit"] == "cM").astype(float)
    return np.asarray(centimorgans.where(centimorgans.notna(), places[ALSO_IN_CM].to_numpy(float)))


def in_a_shared_unit(markers: pd.DataFrame, genes: pd.DataFrame) -> list[pd.DataFrame]:
    """Choose between the physical and the genetic map, for a table that has both.

    The genetic map is used if the other table has only that, or if the physical one places nothing.
    """
    return [_with_one_map(markers, other=genes), _with_one_map(genes, other=markers)]


def _with_one_map(table: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    if ALSO_IN_CM not in table:
        return table
    if positions.unit_of(other) == "cM" or not positions.is_placed(table).any():
        table = table.drop(columns="end", errors="ignore")
        if positions.unit_of(table) == "bp":
            table[positions.BASE_PAIRS] = table["position"]
        table = table.assign(position=table[ALSO_IN_CM], unit="cM")
    return table.drop(columns=ALSO_IN_CM)


def _positions(column: pd.Series, source: str) -> pd.Series:
    """Parse a column of positions, in which commas may mark decimals or thousands.

    If every comma could be either, as in 1,234, the column is refused.
    """
    is_blank = column.str.casefold().isin(ANY_MISSING)
    text = column.mask(is_blank, "")
    with_commas = text[text.str.contains(",", regex=False)]
    if not with_commas.str.fullmatch(r"[1-9]\d{0,2}(,\d{3})+").all():
        text = text.str.replace(",", ".", regex=False)
    elif (with_commas.str.count(",") > 1).any():
        text = text.str.replace(",", "", regex=False)
    values = pd.to_numeric(text, errors="coerce").astype(float)
    is_wrong = ~np.isfinite(values) & ~is_blank
    if is_wrong.any():
        raise InputError(
            f"{source}: {column.name!r} of {column.index[is_wrong][0]!r} is "
            f"{column[is_wrong].iloc[0]!r}, which is not a plain number."
        )
    return values


def columns_by_role(header: Iterable[str]) -> dict[str, list[int]]:
    """List the columns that may hold the chromosome, a physical position or the symbol, best first.

    A start comes after a position in any unit, since it may be that of a gene beside a variant.
    """
    units = [suffix for suffix, scale in _SCALES.items() if scale.unit != "cM"]
    places = [name + unit for name in ("", *_START) for unit in units if name + unit]
    plain = [_plain(name) for name in header]
    roles = {"chromosome": _CHROMOSOME, "position": places, "symbol": _SYMBOL}
    return {
        role: [plain.index(name) for name in names if name in plain]
        for role, names in roles.items()
    }
