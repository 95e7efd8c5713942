"""Read annotation that has no header: GTF, GFF3, BED, and PLINK's bim and map."""

import re

import pandas as pd

from causeqtl.base.errors import InputError
from causeqtl.formats.tables.delimited import BLANKS, DelimitedFile, Lines

_FEATURE = re.compile(r"([^\t]+)\t[^\t]*\t([^\t]+)\t(\d+)\t(\d+)\t[^\t]*\t[-+.?]\t[.012]\t(.*)")
_ATTRIBUTE = re.compile(r'(?:^|;)\s*(gene_id|gene_name|ID|Name|gene)[ =]"?(?:gene[:-])?([^";]*)')
LONGEST_INTRON = 1.5e6  # the longest known in people is 1.2 Mb
_PLINK_COLUMNS = {
    3: ["chromosome", "id", "bp"],
    4: ["chromosome", "id", "cM", "bp"],
    6: ["chromosome", "id", "cM", "bp", "A1", "A2"],
}


def read(lines: Lines, name: str, source: str) -> pd.DataFrame | None:
    """Return the records as text with named columns, or None for any other format."""
    body = [line for line in lines if not line[1].startswith(("#", "track ", "browser "))]
    if body and _FEATURE.fullmatch(body[0][1]):
        return _genes(body, source)
    cells, suffix = body[0][1].split() if body else [], name.lower().removesuffix(".gz")[-4:]
    if suffix in (".bim", ".map") and len(cells) in _PLINK_COLUMNS:
        names = _PLINK_COLUMNS[len(cells)]
        if cells[names.index("bp")].lstrip("-").isdecimal():
            table = DelimitedFile(body, source, [], BLANKS, names).frame()
            for column in {"chromosome", "bp"}:  # PLINK's unknown is 0, and its excluded negative
                table[column] = table[column].mask(table[column].str.match("0$|-"), "")
            return table.drop(columns=[n for n in ("cM",) if n in table and table[n].nunique() < 2])
    if suffix == ".bed" and len(cells) > 3 and "".join(cells[1:3]).isdecimal():
        names = ["chromosome", "start", "end", "id", *map(str, range(4, len(cells)))]
        table = DelimitedFile(body, source, [], BLANKS, names).frame().iloc[:, :4]
        starts = [str(int(start) + 1) if start.isdecimal() else start for start in table["start"]]
        return table.assign(start=pd.Series(starts, dtype=object))  # BED counts from 0
    return None


def _genes(lines: Lines, source: str) -> pd.DataFrame:
    """Return a row for each gene of a GTF or GFF3 file.

    If the file has no gene features, a gene spans all the features with its gene_id.
    """
    has_genes, rows = any("gene\t" in line for _, line in lines), []
    for number, line in lines:
        if line.startswith(">"):  # GFF3 may end with the sequences
            break
        if not (found := _FEATURE.fullmatch(line)):
            raise InputError(f"{source}: line {number} lacks the nine columns of GTF and GFF3.")
        if found[2].endswith("gene") or not has_genes:
            fields = dict(_ATTRIBUTE.findall(found[5]))
            symbol = fields.get("gene_name") or fields.get("gene") or fields.get("Name", "")
            gene = fields.get("gene_id") or fields.get("ID", "")
            rows.append((gene, symbol, found[1], float(found[3]), float(found[4])))
    table = pd.DataFrame(rows, columns=["id", "symbol", "chromosome", "start", "end"])
    # A gene of the pseudo-autosomal region is on X first, and again on Y.
    table = table[table["chromosome"] == table.groupby("id")["chromosome"].transform("first")]
    # Features further apart than any intron is long are of two copies.
    table = table.sort_values(["id", "start"], kind="stable")
    gaps = table["start"] - table.groupby("id")["end"].cummax().shift()
    copies = ((table["id"] != table["id"].shift()) | (gaps > LONGEST_INTRON)).cumsum().sort_index()
    rules = {"id": "first", "symbol": "first", "chromosome": "first", "start": "min", "end": "max"}
    table = table.sort_index().groupby(copies, sort=False).agg(rules).reset_index(drop=True)
    return table.assign(name=table["symbol"]).astype(str).astype(object)
