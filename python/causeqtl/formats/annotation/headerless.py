"""Read annotation that has no header: GTF, GFF3, BED, and PLINK's bim and map."""

import pandas as pd

from causeqtl.formats.annotation.gene_models import FEATURE, read_genes
from causeqtl.formats.tables.delimited import DelimitedFile
from causeqtl.formats.tables.splitting import BLANKS, Lines

_REMARKS = ("#", "track ", "browser ")
# The columns of a map or bim file, by their number.
_PLINK_COLUMNS = {
    3: ["chromosome", "id", "bp"],
    4: ["chromosome", "id", "cM", "bp"],
    6: ["chromosome", "id", "cM", "bp", "A1", "A2"],
}


def read(lines: Lines, name: str, source: str) -> pd.DataFrame | None:
    """Return the records as text with named columns, or None for any other format."""
    body = [(number, line) for number, line in lines if not line.startswith(_REMARKS)]
    if not body:
        return None
    _, first_line = body[0]
    if FEATURE.fullmatch(first_line):
        return read_genes(body, source)
    cells = first_line.split()
    file_name = name.lower().removesuffix(".gz")
    if file_name.endswith((".bim", ".map")) and len(cells) in _PLINK_COLUMNS:
        columns = _PLINK_COLUMNS[len(cells)]
        if cells[columns.index("bp")].lstrip("-").isdecimal():
            return _plink_map(body, columns, source)
    if file_name.endswith(".bed") and len(cells) > 3 and (cells[1] + cells[2]).isdecimal():
        return _bed(body, len(cells), source)
    return None


def _plink_map(lines: Lines, columns: list[str], source: str) -> pd.DataFrame:
    table = DelimitedFile(lines, source, [], BLANKS, columns).frame()
    # PLINK writes 0 for what is unknown, and a negative position for a SNP that is excluded.
    for column in ("chromosome", "bp"):
        table[column] = table[column].mask(table[column].str.match("0$|-"), "")
    if "cM" in table and table["cM"].nunique() < 2:
        return table.drop(columns="cM")
    return table


def _bed(lines: Lines, width: int, source: str) -> pd.DataFrame:
    columns = ["chromosome", "start", "end", "id", *map(str, range(4, width))]
    table = DelimitedFile(lines, source, [], BLANKS, columns).frame().iloc[:, :4]
    starts = [str(int(start) + 1) if start.isdecimal() else start for start in table["start"]]
    return table.assign(start=pd.Series(starts, dtype=object))  # BED counts from 0
