"""Loci and their mediators in words."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from causeqtl.base.errors import counted
from causeqtl.base.text import short_probability
from causeqtl.data.positions import place, place_in_words, unit_name
from causeqtl.mediation.model import CALL
from causeqtl.stats.error_rates import FWER_LEVEL

LOCI_SHOWN = 10
WORTH_NAMING = 0.1
WITHOUT_A_MEDIATOR = (
    "A locus without a mediator may act through a gene that was not measured, a change in a "
    "protein, or another tissue."
)


def gene_name(row: Any) -> str:
    symbol = getattr(row, "symbol", "")
    return f"{symbol} ({row.gene})" if symbol and symbol != row.gene else str(row.gene)


def location(row: Any, unit: str | None) -> str:
    """Says where the SNP of a table's row lies."""
    where = place_in_words(row, unit)
    return f"{where} ({row.snp})" if where else str(row.snp)


def peak_location(locus: Any, unit: str | None) -> str:
    """Says where a locus peaks, which in a cross may be between markers."""
    where = place_in_words(locus, unit)
    return f"{where} (nearest marker {locus.snp})" if where else str(locus.snp)


def span(start: float, end: float, unit: str | None) -> str:
    return f"{'–'.join(dict.fromkeys((place(start, unit), place(end, unit))))} {unit_name(unit)}"


def extent(start: float, end: float, unit: str | None) -> str:
    where = span(start, end, unit)
    return f"{'within' if '–' in where else 'at'} {where}"


def strength(locus: Any) -> str:
    own, tested = (f"{lod:.1f}" for lod in (locus.lod, getattr(locus, "lod_tested", locus.lod)))
    return f"LOD {own}" + f" ({tested} beyond the earlier loci)" * (tested != own)


def genome_wide(p_fwer: float, shuffles: int) -> str:
    """Words a p-value from shuffles, the smallest of which is only a bound."""
    return f"p {'≤' if p_fwer * (shuffles + 1) < 1.5 else '='} {p_fwer:.2g}"


def share_in_words(share: float) -> str:
    return "about all" if share > 0.9 else f"at least about {max(share, 0):.0%}"


def describe_loci(tables: Mapping[str, pd.DataFrame], counts: Mapping[str, Any]) -> list[str]:
    loci, mediators, threshold = tables["loci"], tables["mediators"], counts["lod_threshold"]
    if loci.empty:
        return [
            f"No locus passes the genome-wide threshold of LOD {threshold:.1f} (the highest is "
            f"{counts['highest_lod']:.1f}), so there is nothing to mediate."
        ]
    called = mediators[mediators["probability"] > CALL]
    passed = int((loci["p_fwer"] <= FWER_LEVEL).sum())
    significance = (
        ""
        if threshold is None
        else f"; {passed} above the genome-wide threshold of LOD {threshold:.1f}"
    )
    lines = [
        f"{len(loci)} {'locus' if len(loci) == 1 else 'loci'}{significance}. Mediators: "
        f"{', '.join(dict.fromkeys(map(gene_name, called.itertuples()))) or 'none called'}."
    ]
    for locus in loci.head(LOCI_SHOWN).itertuples():
        genes = mediators[(mediators["locus"] == locus.locus) & mediators["local"]]
        changes = "the log odds change" if counts["cases"] else "the trait changes"
        lines.append(_heading(locus, counts["unit"]))
        lines += [f"    {line}" for line in _verdict(locus, genes, changes)]
    if len(loci) > LOCI_SHOWN:
        lines.append(f"  The other {len(loci) - LOCI_SHOWN} are in the table `loci`.")
    if (loci["p_none"] > CALL).any():
        lines.append(WITHOUT_A_MEDIATOR)
    if counts["reach"] is None:
        lines.append(
            "Any gene could be a candidate: positions of SNPs and genes would sharpen the answer."
        )
    return lines


def _heading(locus: Any, unit: str | None) -> str:
    where = f", chromosome {locus.chromosome}" if locus.chromosome else ""
    if not pd.isna(locus.start):
        where += f", {span(locus.start, locus.end, unit)}"
    sure = "" if pd.isna(locus.p_fwer) else f", p_fwer {locus.p_fwer:.2g}"
    return f"  Locus {locus.locus} ({locus.snp}{where}): {strength(locus)}{sure}"


def _verdict(locus: Any, genes: pd.DataFrame, changes: str) -> list[str]:
    if genes.empty:
        return ["No measured gene is a candidate here."]
    best, among = next(genes.itertuples()), counted(len(genes), "candidate")
    if best.probability > CALL:
        interval = f"{best.effect_low:.3g} to {best.effect_high:.3g}"
        return [
            f"{gene_name(best)} mediates it: probability {chance(best.probability)} ({among}).",
            f"It carries {share_in_words(best.share)} of the effect. Per unit of it, {changes} by "
            f"{best.effect:.3g} ({interval}).",
        ]
    named = genes[genes["probability"] >= WORTH_NAMING].head(3)
    listed = "".join(f", {gene_name(row)} {row.probability:.2f}" for row in named.itertuples())
    opening = "No measured gene explains it" if locus.p_none > CALL else "Undecided"
    return [f"{opening} ({among}). Probabilities: none {chance(locus.p_none)}{listed}."]


def chance(probability: float) -> str:
    return short_probability(probability).replace("<", "under ").replace(">", "over ")


def method_sentences(counts: Mapping[str, Any], cited: int) -> list[str]:
    """Describes the scan and the model. `cited` is the number of the reference for shuffles."""
    reach, unit = counts["reach"], counts["unit"]
    near = (
        "with an eQTL there"
        if reach is None
        else f"within {place(reach, unit)} {unit_name(unit)} of it"
    )
    shuffles = counts["trait_shuffles"]
    return [
        "The trait was scanned with an additive model"
        + f", and its genome-wide threshold came from {shuffles} permutations [{cited}]"
        * bool(shuffles)
        + ". Each locus was judged with the others held fixed, and given a 95% interval.",
        "The scan used the score test, and effects are log odds." * bool(counts["cases"]),
        f"Genes {near} were compared in a Bayesian model in which each is a mediator, a bystander "
        "on the same variant, a gene with a linked eQTL or with none, or a response to the trait. "
        "The correlations of all genes with the trait set the confounding to be expected.",
        f"The prior that no candidate mediates was one half, and a gene was called above {CALL}.",
    ]
