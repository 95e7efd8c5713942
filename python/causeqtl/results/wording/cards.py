"""A trait's loci as the findings of a report."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import pandas as pd

from causeqtl.base.errors import counted
from causeqtl.mediation.model import CALL
from causeqtl.results.parts import Card, Findings
from causeqtl.results.wording.loci import (
    WITHOUT_A_MEDIATOR,
    chance,
    gene_name,
    genome_wide,
    peak_location,
    share_in_words,
    span,
    strength,
)
from causeqtl.stats.error_rates import FWER_LEVEL

MOST_CARDS, GENES_LISTED = 12, 4
_NORMAL_QUANTILE = 1.96


def locus_findings(
    tables: Mapping[str, pd.DataFrame], counts: Mapping[str, Any], trait: str
) -> Findings:
    loci, threshold = tables["loci"], counts["lod_threshold"]
    if loci.empty:
        return Findings(
            [
                f"No locus for {trait} passes the genome-wide threshold of LOD {threshold:.1f}; "
                f"the highest is {counts['highest_lod']:.1f}. So there is nothing to mediate."
            ]
        )
    genes, passed = tables["mediators"].query("local"), (loci["p_fwer"] <= FWER_LEVEL).sum()
    called, unexplained = genes[genes["probability"] > CALL], (loci["p_none"] > CALL).sum()
    undecided = len(loci) - len(called) - unexplained
    opening = f"{trait} has {_loci(len(loci))} above the genome-wide threshold."
    if passed < len(loci):
        tested = "" if threshold is None else f", of which {passed} above the genome-wide threshold"
        opening = f"We judged {_loci(len(loci))} for {trait}{tested}."
    sentences = [
        opening,
        *(f"{gene_name(gene)} mediates locus {gene.locus}." for gene in called.itertuples()),
        f"No measured gene explains {_loci(unexplained)}." * bool(unexplained),
        f"At {_loci(undecided)}, the data cannot decide which gene, if any." * bool(undecided),
        f"The first {MOST_CARDS} are shown; the table has all." * (len(loci) > MOST_CARDS),
    ]
    cards = [
        _card(locus, genes[genes["locus"] == locus.locus], counts, trait)
        for locus in loci.head(MOST_CARDS).itertuples()
    ]
    return Findings(sentences, cards)


def _loci(count: int) -> str:
    return "1 locus" if count == 1 else f"{count} loci"


def _card(locus: Any, genes: pd.DataFrame, counts: Mapping[str, Any], trait: str) -> Card:
    unit, best = counts["unit"], next(genes.itertuples(), None)
    measure = f"the log odds of {trait}" if counts["cases"] else trait
    variants = counted(locus.variants, "variant")
    placed = not math.isnan(locus.start)
    within = f"The 95% interval is {span(locus.start, locus.end, unit)}. " if placed else ""
    untested = math.isnan(locus.p_fwer)
    tested = "not tested" if untested else genome_wide(locus.p_fwer, counts["trait_shuffles"])
    facts = {
        "Where": f"{within}The credible set has {variants}; {locus.snp} is nearest to the peak.",
        "How sure": f"{strength(locus)}; genome-wide {tested}.",
    }
    if not math.isnan(locus.effect):
        margin = _NORMAL_QUANTILE * locus.standard_error
        allele = getattr(locus, "counted_allele", "") or "the counted allele"
        size = interval(locus.effect, locus.effect - margin, locus.effect + margin)
        facts["The locus's effect"] = f"Each copy of {allele} changes {measure} by {size}."

    standing: Literal["found", "none", "undecided", "failed"]
    if best is not None and best.probability > CALL:
        standing, name = "found", gene_name(best)
        sentences = [f"{name} mediates this locus, with probability {chance(best.probability)}."]
        size = interval(best.effect, best.effect_low, best.effect_high)
        facts["The gene's effect"] = (
            f"One unit more of {name} changes {measure} by {size}. It carries "
            f"{share_in_words(best.share)} of the locus's effect."
        )
    elif best is None or locus.p_none > CALL:
        standing, sure = "none", f", with probability {chance(locus.p_none)}" * (best is not None)
        sentences = [f"No measured gene explains this locus{sure}.", WITHOUT_A_MEDIATOR]
    else:
        standing = "undecided"
        sentences = [
            "The data cannot decide which gene, if any, carries this locus.",
            f"The likeliest is {gene_name(best)}, with probability {chance(best.probability)}.",
        ]
    if locus.p_fwer > FWER_LEVEL:
        standing = "failed"
        sentences.insert(0, "This locus does not pass the genome-wide threshold: it may be chance.")
    rows = [
        [f"The likeliest of {counted(len(genes), 'candidate')}", "Probability", "Best explanation"],
        *(
            [gene_name(gene), chance(gene.probability), gene.verdict]
            for gene in genes.head(GENES_LISTED).itertuples()
        ),
        ["None of them", chance(locus.p_none), ""],
    ]
    title = f"Locus {locus.locus}: {peak_location(locus, unit)}"
    return Card(f"locus{locus.locus}", title, standing, sentences, facts, rows * bool(len(genes)))


def interval(value: float, low: float, high: float) -> str:
    ends = f"{low:.3g} to {high:.3g}" if math.isfinite(high - low) else "without ends"
    return f"{value:.3g} (95% interval {ends})"
