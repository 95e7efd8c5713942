"""Loci and their mediators in words."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from causeqtl.base.errors import counted
from causeqtl.data.positions import place, place_in_words, unit_name
from causeqtl.mediation.priors import CALL
from causeqtl.results.wording.genes import (
    Answer,
    annotation_advice,
    gene_name,
    has_expression,
    model_sentences,
)
from causeqtl.results.wording.gwas import (
    cautions,
    gwas_methods,
    has_tissues,
    lead_name,
    published_p,
)
from causeqtl.results.wording.interactions import dependence_sentences, model_in_words
from causeqtl.stats.error_rates import FWER_LEVEL

LOCI_SHOWN = 10  # a summary describes this many loci


def counted_loci(count: int) -> str:
    return "1 locus" if count == 1 else f"{count:,} loci"


def was_judged(loci: Any) -> Any:
    """Marks the loci whose genes were judged, in the table `loci` or in one row of it."""
    return pd.notna(loci.p_none) | (getattr(loci, "shortlist", 0) > 0)


def location(row: Any, unit: str | None) -> str:
    """Says where the SNP of a table's row lies."""
    where = place_in_words(row, unit)
    return f"{where} ({row.snp})" if where else str(row.snp)


def peak_location(locus: Any, unit: str | None) -> str:
    """Says where a locus peaks, which in a cross may be between markers."""
    where = place_in_words(locus, unit)
    if published_p(locus):
        return f"{where} ({lead_name(locus)})"
    return f"{where} (nearest marker {locus.snp})" if where else str(locus.snp)


def span(start: float, end: float, unit: str | None) -> str:
    """Words a range of positions, or one position if its ends round to the same."""
    low = place(start, unit)
    high = place(end, unit)
    ends = low if low == high else f"{low}–{high}"
    return f"{ends} {unit_name(unit)}"


def extent(start: float, end: float, unit: str | None) -> str:
    where = span(start, end, unit)
    return f"{'within' if '–' in where else 'at'} {where}"


def stated_lods(locus: Any) -> list[float]:
    """Gives a locus's LOD and, if it rounds to another, the LOD by which it was tested."""
    lod_tested = getattr(locus, "lod_tested", locus.lod)
    return [locus.lod] if round(lod_tested, 1) == round(locus.lod, 1) else [locus.lod, lod_tested]


def strength(locus: Any) -> str:
    lod, *as_tested = stated_lods(locus)
    return " ".join([f"LOD {lod:.1f}", *(f"({tested:.1f} as tested)" for tested in as_tested)])


def genome_wide(p_fwer: float, shuffles: int) -> str:
    """Words a p-value from shuffles. The smallest possible, 1 / (shuffles + 1), is only a bound."""
    is_smallest = bool(shuffles) and p_fwer * (shuffles + 1) < 1.5
    return f"p ≤ {p_fwer:.2g}" if is_smallest else f"p = {p_fwer:.2g}"


def share_in_words(share: float) -> str:
    """Says how much of a locus's effect a gene carries, or nothing if that is unknown."""
    if pd.isna(share):
        return ""
    part = "about all" if share > 0.9 else f"at least about {max(share, 0):.0%}"
    return f"It carries {part} of the effect. "


def in_log_odds(counts: Mapping[str, Any]) -> bool:
    return bool(counts["cases"] or counts.get("gwas", {}).get("log_odds"))


def answer_at(tables: Mapping[str, pd.DataFrame], counts: Mapping[str, Any], locus: int) -> Answer:
    """Gathers the candidates of a locus. A result without `genes` has them in `mediators`."""
    genes = tables.get("genes")
    if genes is None:
        genes = tables["mediators"].query("local").rename(columns={"probability": "p_expression"})
    variants = tables.get("variants")
    if variants is not None:
        variants = variants[variants["locus"] == locus]
    mediators = tables.get("mediators")
    if mediators is not None:
        mediators = mediators[mediators["locus"] == locus]
    return Answer(genes[genes["locus"] == locus], tables["dropped"], counts, variants, mediators)


def mediator_of(tables: Mapping[str, pd.DataFrame], locus: int) -> Any:
    """Gives the row of a locus's likeliest mediator, or None if it has no one effect to report.

    That needs samples with both measurements, and a slope that does not cancel between groups.
    """
    mediators = tables["mediators"]
    best = next(mediators[mediators["locus"] == locus].itertuples())
    if pd.isna(best.effect):
        return None
    groups = tables.get("interactions")
    differs_by_group = groups is not None and groups.loc[groups["locus"] == locus, "differs"].any()
    if differs_by_group and not best.share_low > 0:
        return None
    return best


def verdict_sentences(locus: Any, answer: Answer) -> list[str]:
    """Says which gene is behind a locus, and how, unless it is local and was not judged."""
    sentences = []
    if getattr(locus, "local", False):
        sentences.append("It is local: the trait's own gene lies here.")
    if was_judged(locus):
        sentences += answer.which() + answer.protein_changes() + answer.how()
        sentences += other_targets(locus)
    return sentences + cautions(locus)


def other_targets(locus: Any) -> list[str]:
    """Says how many features share a locus, and whether the trait seems to have their cause."""
    count = getattr(locus, "targets", 0)  # results of formats 1 to 3 have no such column
    if not count:
        return []
    sharing = f"It is shared by {counted(count, 'distant feature')}"
    if locus.p_same_cause > CALL:
        return [f"{sharing}, and the trait seems to have the same cause."]
    if locus.p_same_cause < 1 - CALL:
        return [f"{sharing}, but the trait seems to have a cause of its own."]
    return [f"{sharing}. Whether the trait has the same cause is undecided."]


def describe_loci(tables: Mapping[str, pd.DataFrame], counts: Mapping[str, Any]) -> list[str]:
    """Gives the lines of a summary: each locus with its gene, its shortlist and its route."""
    loci = tables["loci"]
    threshold = counts["lod_threshold"]
    if loci.empty:
        return [
            f"No locus passes the genome-wide threshold of LOD {threshold:.1f} (the highest is "
            f"{counts['highest_lod']:.1f}), so no gene was judged."
        ]
    answers = [answer_at(tables, counts, locus) for locus in loci["locus"]]
    called = dict.fromkeys(gene_name(answer.called) for answer in answers if answer.called)
    opening = counted_loci(len(loci))
    if threshold is not None:
        passed = (loci["p_fwer"] <= FWER_LEVEL).sum()
        opening += f"; {passed} above the genome-wide threshold of LOD {threshold:.1f}"
    lines = [f"{opening}. Genes called: {', '.join(called) or 'none'}."]
    for locus in loci.head(LOCI_SHOWN).itertuples():
        lines += describe_locus(locus, tables, counts)
    return lines + loci_not_shown(len(loci) - LOCI_SHOWN) + annotation_advice(counts)


def describe_locus(
    locus: Any, tables: Mapping[str, pd.DataFrame], counts: Mapping[str, Any]
) -> list[str]:
    """Gives a locus's lines of a summary. The tables and counts are those of its trait alone.

    `locus` is its row of the table `loci`, whether that is of one trait or of many.
    """
    answer = answer_at(tables, counts, locus.locus)
    sentences = _locus_sentences(locus, answer, tables, counts)
    heading = _heading(locus, counts["unit"], tables["credible_sets"])
    return [f"  {heading}", *(f"    {sentence}" for sentence in sentences)]


def loci_not_shown(count: int) -> list[str]:
    return [f"  The table `loci` has {count:,} more."] if count > 0 else []


def shortlist_count(loci: pd.DataFrame, called: int) -> list[str]:
    """Counts the loci that have candidates, but are not among so many with a `called` gene."""
    # Results of formats 1 and 2 have no shortlists, and a `p_none` wherever there are candidates.
    with_candidates = (loci.get("shortlist", loci["p_none"].notna()) > 0).sum()
    if with_candidates <= called:
        return []
    return [f"At {counted_loci(with_candidates - called)}, the data leave a shortlist of genes."]


def study_size(counts: Mapping[str, Any], samples: str) -> str:
    """Says how much was scanned. `samples` words their number."""
    genes = f", with {counted(counts['genes'], 'gene')}," if has_expression(counts) else ""
    if has_tissues(counts):
        genes = ", with eQTL statistics,"
    on_samples = f" on {samples} samples" if counts["samples"] else ""
    return f"Scanned {counted(counts['snps'], 'marker')}{genes}{on_samples}".rstrip(",") + "."


def _locus_sentences(
    locus: Any, answer: Answer, tables: Mapping[str, pd.DataFrame], counts: Mapping[str, Any]
) -> list[str]:
    sentences = verdict_sentences(locus, answer)
    mediator = mediator_of(tables, locus.locus) if answer.mediator else None
    if mediator is not None:
        changes = "the log odds change" if in_log_odds(counts) else "the trait changes"
        sentences.append(
            f"{share_in_words(mediator.share)}Per unit of it, {changes} by {mediator.effect:.3g} "
            f"({mediator.effect_low:.3g} to {mediator.effect_high:.3g})."
        )
    return sentences + dependence_sentences(tables, locus.locus) + answer.unplaced()


def _heading(locus: Any, unit: str | None, credible_sets: pd.DataFrame) -> str:
    places = credible_sets.loc[credible_sets["snp"] == locus.snp, "position"]
    is_inside = pd.isna(locus.start) or places.between(locus.start, locus.end).any()
    # A peak may lie between markers, but that of a GWAS never does.
    marker = lead_name(locus) if is_inside or published_p(locus) else f"near {locus.snp}"
    where = f", chromosome {locus.chromosome}" if locus.chromosome else ""
    if not pd.isna(locus.start):
        where += f", {span(locus.start, locus.end, unit)}"
    p_value = "" if pd.isna(locus.p_fwer) else f", p_fwer {locus.p_fwer:.2g}"
    if published := published_p(locus):
        p_value = f", {published}"
    if pd.notna(getattr(locus, "q_value", None)):
        p_value += f", q {locus.q_value:.2g}"
    of_trait = f" of {locus.trait}" if hasattr(locus, "trait") else ""
    return f"Locus {locus.locus}{of_trait} ({marker}{where}): {strength(locus)}{p_value}"


def method_sentences(counts: Mapping[str, Any], cited: int) -> list[str]:
    """Describes the scan and the model. `cited` is the number of the reference for shuffles."""
    unit = counts["unit"]
    if counts["reach"] is None:
        near = "with an eQTL there"
    else:
        near = f"within {place(counts['reach'], unit)} {unit_name(unit)} of it"
    if "gwas" in counts:
        # A GWAS has its own version of the model's first sentence.
        return gwas_methods(counts["gwas"], near) + model_sentences(counts, near)[1:]

    scan = f"The trait was scanned with {model_in_words(counts.get('terms', []))}"
    if shuffles := counts["trait_shuffles"]:
        scan += f", and its genome-wide threshold came from {shuffles} permutations [{cited}]"
    sentences = [
        f"{scan}. Each locus was judged with the others held fixed, and given a 95% interval."
    ]
    if counts["cases"]:
        sentences.append("The scan used the score test, and effects are log odds.")
    return sentences + model_sentences(counts, near)
