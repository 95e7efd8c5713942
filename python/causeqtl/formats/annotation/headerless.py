"""Read annotation that has no header: GTF, GFF3, BED, and PLINK's bim and map."""

import re

import pandas as pd

from causeqtl.base.errors import InputError
from causeqtl.formats.tables.delimited import BLANKS, DelimitedFile, Lines

# The nine columns of GTF and GFF3. The source, score, strand and phase are not captured.
_FEATURE = re.compile(
    r"(?P<chromosome>[^\t]+)\t[^\t]*\t(?P<type>[^\t]+)\t(?P<start>\d+)\t(?P<end>\d+)"
    r"\t[^\t]*\t[-+.?]\t[.012]\t(?P<attributes>.*)"
)
_ATTRIBUTE = re.compile(r'(?:^|;)\s*(gene_id|gene_name|ID|Name|gene)[ =]"?(?:gene[:-])?([^";]*)')
LONGEST_INTRON = 1.5e6  # the longest known in people is 1.2 Mb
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
    if _FEATURE.fullmatch(first_line):
        return _genes(body, source)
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


def _genes(lines: Lines, source: str) -> pd.DataFrame:
    """Return a row for each gene of a GTF or GFF3 file.

    If the file has no gene features, a gene spans all the features with its gene_id.
    """
    features = _features(lines, source)
    # A gene of the pseudo-autosomal region is on X first, and again on Y.
    first_chromosomes = features.groupby("id")["chromosome"].transform("first")
    features = features[features["chromosome"] == first_chromosomes]
    # Features that are further apart than the longest intron belong to two copies of a gene.
    ordered = features.sort_values(["id", "start"], kind="stable")
    gaps = ordered["start"] - ordered.groupby("id")["end"].cummax().shift()
    starts_a_copy = (ordered["id"] != ordered["id"].shift()) | (gaps > LONGEST_INTRON)
    copy_numbers = starts_a_copy.cumsum().sort_index()
    rules = {"id": "first", "symbol": "first", "chromosome": "first", "start": "min", "end": "max"}
    genes = features.groupby(copy_numbers, sort=False).agg(rules).reset_index(drop=True)
    return genes.assign(name=genes["symbol"]).astype(str).astype(object)


def _features(lines: Lines, source: str) -> pd.DataFrame:
    """Return the gene features of a GTF or GFF3 file or, if it has none, all of its features."""
    has_genes = any("gene\t" in line for _, line in lines)
    rows = []
    for number, line in lines:
        if line.startswith(">"):  # GFF3 may end with the sequences
            break
        if not (feature := _FEATURE.fullmatch(line)):
            raise InputError(f"{source}: line {number} lacks the nine columns of GTF and GFF3.")
        if has_genes and not feature["type"].endswith("gene"):
            continue
        attributes = dict(_ATTRIBUTE.findall(feature["attributes"]))
        gene_id = attributes.get("gene_id") or attributes.get("ID", "")
        symbol = attributes.get("gene_name") or attributes.get("gene") or attributes.get("Name", "")
        start = float(feature["start"])
        end = float(feature["end"])
        rows.append((gene_id, symbol, feature["chromosome"], start, end))
    return pd.DataFrame(rows, columns=["id", "symbol", "chromosome", "start", "end"])
