"""The layouts of eQTL statistics, which have a row for each feature and variant."""

from collections.abc import Sequence

from causeqtl.formats.summaries.layouts import Layout

# GTEx names a variant as chr1_13550_G_A_b38, and its effects are of the second allele. Other IDs
# give only a place, or nothing.
_PLACE_AND_ALLELES = (
    r"^(?P<chromosome>(?i:chr)?[0-9XYxy]+)[:_](?P<position>\d+)"
    r"(?:[:_](?P<other_allele>[ACGT]+)[:_](?P<effect_allele>[ACGT]+))?(?:[:_]|$)"
)

EQTL_LAYOUTS = (
    Layout(
        "the eQTL Catalogue",
        "molecular_trait_id ref alt",
        {
            "feature": "molecular_trait_id",
            "gene": "gene_id",
            "effect_allele": "alt",
            "other_allele": "ref",
            "allele_count": "ac",
            "allele_number": "an",
        },
    ),
    Layout(
        "GTEx and tensorQTL",
        "variant_id pval_nominal slope",
        {
            "feature": "phenotype_id gene_id",
            "gene": "gene_id",
            "id": "variant_id",
            "beta": "slope",
            "standard_error": "slope_se",
            "p": "pval_nominal",
            "frequency": "af",
        },
        in_id=_PLACE_AND_ALLELES,
    ),
    Layout(
        "QTLtools",
        "phe_id var_id nom_pval slope",
        {
            "feature": "phe_id",
            "id": "var_id",
            "chromosome": "var_chr",
            "position": "var_from",
            "beta": "slope",
            "standard_error": "slope_se",
            "p": "nom_pval",
        },
        in_id=_PLACE_AND_ALLELES,
    ),
    # Its user chose which allele to count, so alleles in an ID would say nothing.
    Layout(
        "Matrix eQTL",
        "gene",
        {"feature": "gene", "id": "SNP snps", "z": "t-stat statistic"},
        one_of="t-stat statistic",
        needs_alleles=False,
    ),
    # Any other table is read by the usual names of a GWAS's columns.
    Layout("", "", {"feature": "feature phenotype_id gene_id gene", "gene": "gene_id gene"}),
)

_QTLTOOLS_FIRST = (
    "phe_id phe_chr phe_from phe_to phe_strd n_var_in_cis dist_phe_var var_id var_chr var_from "
    "var_to nom_pval"
)
# The further columns of its nominal pass: up to version 1.2, since then, and with --std-err.
_QTLTOOLS_LAST = ("slope best_hit", "r_squared slope best_hit", "r_squared slope slope_se best_hit")


def unwritten_header(first_line: str) -> list[str] | None:
    """Return the header of QTLtools's nominal pass if this is a row of it, since it writes none."""
    cells = first_line.split()
    for last in _QTLTOOLS_LAST:
        header = f"{_QTLTOOLS_FIRST} {last}".split()
        if len(cells) == len(header) and _is_of_qtltools(header, cells):
            return header
    return None


def _is_of_qtltools(header: Sequence[str], cells: Sequence[str]) -> bool:
    row = dict(zip(header, cells, strict=True))
    has_places = all(row[name].isdecimal() for name in ("phe_from", "var_from", "var_to"))
    return has_places and row["phe_strd"] in ("+", "-") and row["best_hit"] in ("0", "1")
