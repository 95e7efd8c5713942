"""A trait's loci as the findings of a report."""

import math
import sys
from collections.abc import Mapping
from typing import Any

import pandas as pd

from causeqtl.base.constants import NORMAL_QUANTILE
from causeqtl.base.errors import counted
from causeqtl.results.parts import Card, Findings
from causeqtl.results.wording.genes import annotation_advice, gene_name
from causeqtl.results.wording.gwas import lead_name, published_p
from causeqtl.results.wording.interactions import dependence_sentences
from causeqtl.results.wording.loci import (
    answer_at,
    counted_loci,
    genome_wide,
    in_log_odds,
    mediator_of,
    peak_location,
    share_in_words,
    shortlist_count,
    span,
    strength,
    verdict_sentences,
)
from causeqtl.stats.error_rates import FWER_LEVEL

MOST_CARDS = 12  # a report has a card for each of this many loci


def locus_findings(
    tables: Mapping[str, pd.DataFrame], counts: Mapping[str, Any], trait: str
) -> Findings:
    """Gives the opening sentences of a report, and a card for each locus."""
    loci = tables["loci"]
    threshold = counts["lod_threshold"]
    if loci.empty:
        return Findings(
            [
                f"No locus for {trait} passes the genome-wide threshold of LOD {threshold:.1f}; "
                f"the highest is {counts['highest_lod']:.1f}. So no gene was judged."
            ]
        )
    answers = [answer_at(tables, counts, locus) for locus in loci["locus"]]
    called = [answer.called for answer in answers if answer.called]
    sentences = [_opening(loci, threshold, trait)]
    sentences += [f"{gene_name(gene)} is behind locus {gene.locus}." for gene in called]
    sentences += shortlist_count(loci, len(called))
    sentences += annotation_advice(counts)
    if len(loci) > MOST_CARDS:
        sentences.append(f"The first {MOST_CARDS} are shown; the table has all.")
    cards = [
        locus_card(locus, tables, counts, trait) for locus in loci.head(MOST_CARDS).itertuples()
    ]
    return Findings(sentences, cards)


def _opening(loci: pd.DataFrame, threshold: float | None, trait: str) -> str:
    passed = (loci["p_fwer"] <= FWER_LEVEL).sum()
    if passed == len(loci):
        return f"{trait} has {counted_loci(len(loci))} above the genome-wide threshold."
    tested = "" if threshold is None else f", of which {passed} above the genome-wide threshold"
    return f"We judged {counted_loci(len(loci))} for {trait}{tested}."


def locus_card(
    locus: Any, tables: Mapping[str, pd.DataFrame], counts: Mapping[str, Any], trait: str
) -> Card:
    """Presents one locus, given as its row of the table `loci`."""
    answer = answer_at(tables, counts, locus.locus)
    sentences = verdict_sentences(locus, answer) + answer.unplaced()
    fails = locus.p_fwer > FWER_LEVEL
    if fails:
        sentences.insert(0, "This locus does not pass the genome-wide threshold: it may be chance.")

    measure = f"the log odds of {trait}" if in_log_odds(counts) else trait
    facts = {
        "Where": _where(locus, counts["unit"]),
        "How sure": _how_sure(locus, counts),
    }
    if not math.isnan(locus.effect):
        facts["The locus's effect"] = _locus_effect(locus, measure)
    if dependences := dependence_sentences(tables, locus.locus):
        facts["By group"] = " ".join(dependences)
    mediator = mediator_of(tables, locus.locus) if answer.mediator else None
    if mediator is not None:
        facts["The gene's effect"] = _gene_effect(mediator, measure)

    return Card(
        key=f"locus{locus.locus}",
        title=f"Locus {locus.locus}: {peak_location(locus, counts['unit'])}",
        standing="failed" if fails else answer.standing,
        sentences=sentences,
        facts=facts,
        rows=answer.rows(),
    )


def _where(locus: Any, unit: str | None) -> str:
    variants = counted(locus.variants, "variant")
    credible_set = f"The credible set has {variants}; {lead_name(locus)} is nearest to the peak."
    if math.isnan(locus.start):
        return credible_set
    return f"The 95% interval is {span(locus.start, locus.end, unit)}. {credible_set}"


def _how_sure(locus: Any, counts: Mapping[str, Any]) -> str:
    if published := published_p(locus):
        relation = "≤" if locus.p_fwer <= sys.float_info.min else "="  # it can be no smaller
        return (
            f"{lead_name(locus)} has {published}; {strength(locus)}. Beyond any other loci, and "
            f"allowing for a million tests, p {relation} {locus.p_fwer:.2g}."
        )
    if math.isnan(locus.p_fwer):
        return f"{strength(locus)}; genome-wide not tested."
    return f"{strength(locus)}; genome-wide {genome_wide(locus.p_fwer, counts['trait_shuffles'])}."


def _locus_effect(locus: Any, measure: str) -> str:
    margin = NORMAL_QUANTILE * locus.standard_error
    allele = getattr(locus, "counted_allele", "") or "the counted allele"
    size = interval(locus.effect, locus.effect - margin, locus.effect + margin)
    return f"Each copy of {allele} changes {measure} by {size}."


def _gene_effect(mediator: Any, measure: str) -> str:
    layer = f" ({mediator.layer})" if "layer" in mediator._fields else ""
    size = interval(mediator.effect, mediator.effect_low, mediator.effect_high)
    effect = f"One unit more of {gene_name(mediator)}{layer} changes {measure} by {size}."
    return f"{effect} {share_in_words(mediator.share)}".strip()


def interval(value: float, low: float, high: float) -> str:
    """Words an estimate with its 95% interval, which may be unbounded."""
    ends = f"{low:.3g} to {high:.3g}" if math.isfinite(high - low) else "without ends"
    return f"{value:.3g} (95% interval {ends})"
