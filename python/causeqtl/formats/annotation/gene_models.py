"""Gather the features of a GTF or GFF3 file into genes."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

import pandas as pd

from causeqtl.base.errors import InputError
from causeqtl.formats.tables.splitting import Lines

# The nine columns of GTF and GFF3. The source, score and phase are not captured.
FEATURE = re.compile(
    r"(?P<chromosome>[^\t]+)\t[^\t]*\t(?P<type>[^\t]+)\t(?P<start>\d+)\t(?P<end>\d+)"
    r"\t[^\t]*\t(?P<strand>[-+.?])\t[-.0-3](?:\t(?P<attributes>.*))?"
)
LONGEST_INTRON = 1.5e6  # the longest known in people is 1.2 Mb
_SYMBOL_KEYS = ("gene_name", "gene", "Name")
_BIOTYPE_KEYS = ("gene_biotype", "gene_type", "biotype", "locus_type")
_KEYS = "|".join(("gene_id", "locus_tag", "ID", "Parent", *_SYMBOL_KEYS, *_BIOTYPE_KEYS))
_ATTRIBUTE = re.compile(rf';\s*({_KEYS})[ =]+"?([^";]*)')
_OWNER = re.compile(r'(?:^gene_id "|Parent=)([^",;]+)')
_PARTS = ("exon", "CDS", "UTR", "utr", "codon")  # how the types of a transcript's parts end
_EXONIC = ("exon", "CDS")  # some files have only the second
_ID_PREFIX = r"(?i)^gene[:-]"  # Ensembl, RefSeq and WormBase put it before a gene's ID
_TRANSCRIBED = r"CDS|exon|.*transcript|.*RNA"


class _Feature(NamedTuple):
    chromosome: str
    type: str
    start: int
    end: int
    strand: str
    gene: str = ""  # the ID of its parent, or of its gene, or else its own
    id: str = ""
    locus_tag: str = ""
    symbol: str = ""
    biotype: str = ""


def read_genes(lines: Lines, source: str) -> pd.DataFrame:
    """Return a row of text for each gene, with all the names by which a table may list it.

    A gene without a feature of its own spans its transcripts and exons. The columns `biotype`,
    `coding_length` and `exons` are there only if the file has what they need.
    """
    features = pd.DataFrame(_features(lines, source), columns=_Feature._fields)
    features["gene"] = _ancestors(features)
    features = _of_genes(features, source)
    # A gene of the pseudo-autosomal region is on X first, and again on Y.
    first_chromosomes = features.groupby("gene")["chromosome"].transform("first")
    features = features[features["chromosome"] == first_chromosomes]

    is_gene = features["type"].str.endswith("gene")
    genes = _spans(features[is_gene | ~features["gene"].isin(features["gene"][is_gene])])
    genes.insert(0, "id", genes["gene"].str.replace(_ID_PREFIX, "", regex=True))
    genes["name"] = genes["symbol"]  # it may be the key, and `symbol` must then remain
    if (genes["biotype"] == "").all():
        del genes["biotype"]
    coding = features[features["type"] == "CDS"]
    if len(coding):
        genes["coding_length"] = _covered_bases(coding).reindex(genes["gene"], fill_value=0).array
    exons = features[features["type"].isin(_EXONIC)]
    if len(exons):
        genes["exons"] = _joined_stretches(exons).reindex(genes["gene"], fill_value="").array
    return genes.rename(columns={"gene": "id as written"}).astype(str).astype(object)


def _features(lines: Lines, source: str) -> Iterator[_Feature]:
    """Parse the lines, passing over the parts of a known transcript, unless they are exons."""
    spanned: set[str] = set()  # the genes and transcripts that have had a line of their own
    for number, line in lines:
        if line.startswith(">"):  # GFF3 may end with the sequences
            return
        match = FEATURE.fullmatch(line)
        if match is None:
            raise InputError(f"{source}: line {number} lacks the nine columns of GTF and GFF3.")
        chromosome, kind, start, end, strand, text = match.groups("")
        is_part = kind.endswith(_PARTS)
        # Most lines are such parts, and their other attributes would be slow to parse.
        owner = _OWNER.search(text) if is_part else None
        if owner and owner[1] in spanned:
            if kind in _EXONIC:
                yield _Feature(chromosome, kind, int(start), int(end), strand, gene=owner[1])
            continue
        feature = _named(_Feature(chromosome, kind, int(start), int(end), strand), text)
        if kind.endswith("gene"):
            spanned.add(feature.gene)
        if not is_part:
            spanned.add(feature.id)
        yield feature


def _named(feature: _Feature, text: str) -> _Feature:
    """Give a feature the names and the biotype that its attributes state."""
    attributes = {key: unquote(value.strip()) for key, value in _ATTRIBUTE.findall(";" + text)}
    parent = attributes.get("Parent", "").partition(",")[0]
    # A pseudogene's transcript may have that type too, whereas a gene's parent is an operon.
    is_gene = feature.type.endswith("gene") and not re.match(_ID_PREFIX, parent)
    gene = _first_of(attributes, ("gene_id", "ID", "locus_tag", *_SYMBOL_KEYS))
    type_as_biotype = feature.type if is_gene and feature.type != "gene" else ""
    return feature._replace(
        gene=parent if parent and not is_gene else gene,
        id=attributes.get("ID", ""),
        locus_tag=attributes.get("locus_tag", ""),
        symbol=_first_of(attributes, _SYMBOL_KEYS),
        biotype=_first_of(attributes, _BIOTYPE_KEYS) or type_as_biotype,
    )


def _first_of(attributes: dict[str, str], keys: tuple[str, ...]) -> str:
    return next((attributes[key] for key in keys if attributes.get(key)), "")


def _ancestors(features: pd.DataFrame) -> pd.Series:
    """Name each feature's gene. In GFF3, a CDS names only its transcript, which names the gene."""
    with_ids = features[features["id"] != ""].drop_duplicates("id")
    gene_of_id = dict(zip(with_ids["id"], with_ids["gene"], strict=True))
    genes = features["gene"]
    for _ in ("transcript", "gene"):
        genes = genes.map(lambda name: gene_of_id.get(name, name))
    # Older files tie a gene's features together only by its locus tag.
    is_gene = features["type"].str.endswith("gene")
    is_tagged = is_gene & (features["locus_tag"] != "")
    gene_of_tag = dict(zip(features["locus_tag"][is_tagged], genes[is_tagged], strict=True))
    by_tag = features["locus_tag"].map(gene_of_tag)
    return genes.where(genes.isin(genes[is_gene]) | by_tag.isna(), by_tag)


def _of_genes(features: pd.DataFrame, source: str) -> pd.DataFrame:
    """Leave out the features of what is no gene, such as a chromosome or a repeat."""
    types = pd.Series(features["type"].unique(), dtype=object)
    shows_a_gene = features["type"].isin(types[types.str.fullmatch(f".*gene|{_TRANSCRIBED}")])
    genes = features["gene"][shows_a_gene & (features["gene"] != "")]
    if genes.empty:
        raise InputError(
            f"{source} names no gene: no gene, transcript, exon or CDS has a gene_id, ID, "
            "locus_tag or Name."
        )
    return features[features["gene"].isin(genes)]


def _spans(features: pd.DataFrame) -> pd.DataFrame:
    """Join each gene's features into one row, or into one for each copy of the gene."""
    # Features that are further apart than the longest intron belong to two copies.
    gaps = features["start"] - _furthest_end_before(features)
    ordered = features.assign(starts_a_copy=~(gaps <= LONGEST_INTRON))
    ordered = ordered.sort_values(["gene", "start"], kind="stable")
    copy_numbers = ordered["starts_a_copy"].cumsum().sort_index()
    labels = ("gene", "locus_tag", "symbol", "biotype", "chromosome", "strand")
    rules = dict.fromkeys(labels, "first") | {"start": "min", "end": "max"}
    return features.groupby(copy_numbers, sort=False).agg(rules).reset_index(drop=True)


def _furthest_end_before(features: pd.DataFrame) -> pd.Series:
    """Give each feature the furthest end of those of its gene that start before it, or NaN."""
    ordered = features.sort_values("start", kind="stable")
    furthest_ends = ordered.groupby("gene")["end"].cummax()
    return furthest_ends.groupby(ordered["gene"]).shift().reindex(features.index)


def _covered_bases(features: pd.DataFrame) -> pd.Series:
    """Count, for each gene, the bases that lie in any of its features."""
    covered_up_to = _furthest_end_before(features).fillna(0).clip(lower=features["start"] - 1)
    new_bases = (features["end"] - covered_up_to).clip(lower=0)
    return new_bases.groupby(features["gene"]).sum().astype(int)


def _joined_stretches(features: pd.DataFrame) -> pd.Series:
    """Write, for each gene, the stretches that its features cover, as in 100-250,400-480."""
    distinct = features.drop_duplicates(["gene", "start", "end"])
    starts_a_stretch = ~(distinct["start"] <= _furthest_end_before(distinct))
    ordered = distinct.assign(is_first=starts_a_stretch).sort_values(
        ["gene", "start"], kind="stable"
    )
    rules = {"gene": "first", "start": "min", "end": "max"}
    stretches = ordered.groupby(ordered["is_first"].cumsum()).agg(rules)
    texts = stretches["start"].astype(str) + "-" + stretches["end"].astype(str)
    return texts.groupby(stretches["gene"]).agg(",".join)
