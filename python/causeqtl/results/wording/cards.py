"""A trait's loci as the findings of a report."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from causeqtl.base.constants import NORMAL_QUANTILE
from causeqtl.base.errors import counted
from causeqtl.results.parts import Card, Findings
from causeqtl.results.wording.genes import annotation_advice, gene_name
from causeqtl.results.wording.interactions import dependence_sentences
from causeqtl.results.wording.loci import (
    answer_at,
    counted_loci,
    genome_wide,
    in_log_odds,
    mediator_of,
    peak_location,
    share_in_words,
    span,
    strength,
    verdict_sentences,
)
from causeqtl.stats.error_rates import FWER_LEVEL

MOST_CARDS = 12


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
    passed = (loci["p_fwer"] <= FWER_LEVEL).sum()
    called = list(
        filter(None, (answer_at(tables, counts, locus).called for locus in loci["locus"]))
    )
    undecided = loci["p_none"].count() - len(called)
    opening = f"{trait} has {counted_loci(len(loci))} above the genome-wide threshold."
    if passed < len(loci):
        tested = "" if threshold is None else f", of which {passed} above the genome-wide threshold"
        opening = f"We judged {counted_loci(len(loci))} for {trait}{tested}."
    sentences = [
        opening,
        *(f"{gene_name(gene)} is behind locus {gene.locus}." for gene in called),
        f"At {counted_loci(undecided)}, the data leave a shortlist of genes." * bool(undecided),
        *annotation_advice(counts),
        f"The first {MOST_CARDS} are shown; the table has all." * (len(loci) > MOST_CARDS),
    ]
    cards = [
        locus_card(locus, tables, counts, trait) for locus in loci.head(MOST_CARDS).itertuples()
    ]
    return Findings(sentences, cards)


def locus_card(
    locus: Any, tables: Mapping[str, pd.DataFrame], counts: Mapping[str, Any], trait: str
) -> Card:
    unit, answer = counts["unit"], answer_at(tables, counts, locus.locus)
    measure = f"the log odds of {trait}" if in_log_odds(counts) else trait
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
        margin = NORMAL_QUANTILE * locus.standard_error
        allele = getattr(locus, "counted_allele", "") or "the counted allele"
        size = interval(locus.effect, locus.effect - margin, locus.effect + margin)
        facts["The locus's effect"] = f"Each copy of {allele} changes {measure} by {size}."

    if depends := dependence_sentences(tables, locus.locus):
        facts["By group"] = " ".join(depends)

    if answer.mediator and (best := mediator_of(tables, locus.locus)):
        layer = f" ({best.layer})" if "layer" in best._fields else ""
        size = interval(best.effect, best.effect_low, best.effect_high)
        facts["The gene's effect"] = (
            f"One unit more of {gene_name(best)}{layer} changes {measure} by {size}. "
            f"{share_in_words(best.share)}"
        ).strip()
    sentences = verdict_sentences(locus, answer) + answer.unplaced()
    if failed := locus.p_fwer > FWER_LEVEL:
        sentences.insert(0, "This locus does not pass the genome-wide threshold: it may be chance.")
    title, standing = f"Locus {locus.locus}: {peak_location(locus, unit)}", answer.standing
    return Card(
        f"locus{locus.locus}",
        title,
        "failed" if failed else standing,
        sentences,
        facts,
        answer.rows(),
    )


def interval(value: float, low: float, high: float) -> str:
    ends = f"{low:.3g} to {high:.3g}" if math.isfinite(high - low) else "without ends"
    return f"{value:.3g} (95% interval {ends})"
