"""What is particular to a trait that is given as summary statistics, in words."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from causeqtl.base.errors import counted
from causeqtl.data.layers import EQTL_STATISTICS

_WITHOUT_LD = (
    "Without genotypes for LD, each locus and each gene was taken to have one signal. A second one "
    "can hide a shared variant, and no gene can be shown to mediate."
)


def matching_sentences(account: Mapping[str, Any]) -> list[str]:
    """Says how a GWAS was read and matched to the study."""
    layout = f", in the layout of {account['layout']}," if account["layout"] else ""
    usage = (
        f"Of the GWAS's {counted(account['rows'], 'row')}{layout} {account['used']:,} were used."
    )
    losses = [
        f"{count:,} {reason.removeprefix('in the GWAS ')}"
        for reason, count in account["left_out"].items()
    ]
    if losses:
        usage += f" Left out: {'; '.join(losses)}."
    if not account["has_ld"]:
        ancestry = _WITHOUT_LD
    elif account["fst"] is None:
        ancestry = "It has no allele frequencies, so only its signs could show another ancestry."
    else:
        ancestry = (
            f"Its allele frequencies differ from the study's by an Fst of {account['fst']:.4f}."
        )
    return [usage, *account["remarks"], ancestry, *map(tissue_sentence, account["tissues"])]


def tissue_sentence(account: Mapping[str, Any]) -> str:
    """Says how one file of eQTL statistics was read and matched."""
    name = "" if account["name"] == EQTL_STATISTICS else f" of {account['name']}"
    layout = f", in the layout of {account['layout']}," if account["layout"] else ""
    found = " near the loci" if account["is_indexed"] else ""
    sentence = (
        f"Of the {counted(account['rows'], 'row')} of eQTL statistics{name}{found}{layout} "
        f"{account['used']:,} were used at the loci."
    )
    for kind in ("variants", "rows"):
        losses = [f"{count:,} {reason}" for reason, count in account[f"{kind}_left_out"].items()]
        if losses:
            sentence += f" {kind.capitalize()} left out there: {'; '.join(losses)}."
    if not account["is_signed"]:
        sentence += (
            " They name no alleles, so no effect is given, and a feature has one eQTL unless their "
            "signs fit the LD of the genotypes."
        )
    return sentence


def has_tissues(counts: Mapping[str, Any]) -> bool:
    """Says whether a result's eQTLs were given as statistics."""
    return bool(counts.get("eqtl_layers"))


def lead_name(locus: Any) -> str:
    """Names a locus's lead as its GWAS does, if it has one that does, or else as the study does."""
    return str(getattr(locus, "gwas_id", "") or locus.snp)


def published_p(locus: Any) -> str:
    """Words the GWAS's own p-value of a lead, however small it is. Other loci give no words."""
    if not hasattr(locus, "gwas_log10_p"):
        return ""
    return f"p = {Decimal(10) ** Decimal(-locus.gwas_log10_p):.2g} in the GWAS"


def cautions(locus: Any) -> list[str]:
    """Says what makes a locus of a GWAS less sure. Other loci have no such columns."""
    lines = []
    if missing := getattr(locus, "missing_lead", ""):
        lines.append(
            f"The GWAS's lead variant here, {missing}, is missing from the study or could not be "
            "used. Its proxies stand in for it."
        )
    if getattr(locus, "mhc", False):
        lines.append("It lies in the MHC, whose LD is too long and too varied to trust any gene.")
    return lines


def gwas_methods(account: Mapping[str, Any], near: str) -> list[str]:
    signals = "were split into signals with the study's LD"
    if not account.get("has_ld", True):
        signals = "were led by the best variant within 500 kb"
    return [
        "Summary statistics were matched by position and alleles, or else by ID. Loci passed "
        f"p < 5e-8, and {signals}.",
        f"All annotated genes {near} competed in a Bayesian model: by whether their eQTLs fall on "
        "those signals and move the trait in one ratio, or else by their position. How often each "
        "happens was learnt from all loci.",
    ]
