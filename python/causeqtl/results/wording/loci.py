"""Loci and their mediators in words."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from causeqtl.data.positions import place, place_in_words, unit_name
from causeqtl.results.wording.genes import Answer, annotation_advice, gene_name, model_sentences
from causeqtl.results.wording.gwas import cautions, gwas_methods
from causeqtl.results.wording.interactions import dependence_sentences, model_in_words
from causeqtl.stats.error_rates import FWER_LEVEL

LOCI_SHOWN = 10


def counted_loci(count: int) -> str:
    return "1 locus" if count == 1 else f"{count:,} loci"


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
    return f"LOD {own}" + f" ({tested} beyond other loci)" * (tested != own)


def genome_wide(p_fwer: float, shuffles: int) -> str:
    """Words a p-value from shuffles, the smallest of which is only a bound."""
    return f"p {'≤' if shuffles and p_fwer * (shuffles + 1) < 1.5 else '='} {p_fwer:.2g}"


def share_in_words(share: float) -> str:
    """Says how much of a locus's effect a gene carries, if samples with both can show that."""
    part = "about all" if share > 0.9 else f"at least about {max(share, 0):.0%}"
    return "" if pd.isna(share) else f"It carries {part} of the effect. "


def in_log_odds(counts: Mapping[str, Any]) -> bool:
    return bool(counts["cases"] or counts.get("gwas", {}).get("log_odds"))


def answer_at(tables: Mapping[str, pd.DataFrame], counts: Mapping[str, Any], locus: int) -> Answer:
    """Gathers the candidates of a locus; from `mediators`, in a result that has no `genes`."""
    genes = tables.get("genes")
    if genes is None:
        genes = tables["mediators"].query("local").rename(columns={"probability": "p_expression"})
    return Answer(genes[genes["locus"] == locus], tables["dropped"], counts)


def mediator_of(tables: Mapping[str, pd.DataFrame], locus: int) -> Any:
    """Gives the row of a locus's likeliest mediator, or None if it has no one effect to report.

    That needs samples with both measurements, and a slope that does not cancel between groups.
    """
    best = next(tables["mediators"][tables["mediators"]["locus"] == locus].itertuples())
    groups = tables.get("interactions")
    varies = groups is not None and groups["differs"][groups["locus"] == locus].any()
    return None if pd.isna(best.effect) or (varies and not best.share_low > 0) else best


def verdict_sentences(locus: Any, answer: Answer) -> list[str]:
    """Says which gene is behind a locus, and how, unless it is local and was not judged."""
    local = ["It is local: the trait's own gene lies here."] * getattr(locus, "local", False)
    return (
        local + ([] if pd.isna(locus.p_none) else answer.which() + answer.how()) + cautions(locus)
    )


def describe_loci(tables: Mapping[str, pd.DataFrame], counts: Mapping[str, Any]) -> list[str]:
    """Gives the lines of a summary: each locus with its gene, its shortlist and its route."""
    loci, threshold = tables["loci"], counts["lod_threshold"]
    if loci.empty:
        return [
            f"No locus passes the genome-wide threshold of LOD {threshold:.1f} (the highest is "
            f"{counts['highest_lod']:.1f}), so there is nothing to mediate."
        ]
    answers = [answer_at(tables, counts, locus) for locus in loci["locus"]]
    called = dict.fromkeys(gene_name(own.called) for own in answers if own.called)
    found = counted_loci(len(loci))
    if threshold is not None:
        passed = (loci["p_fwer"] <= FWER_LEVEL).sum()
        found += f"; {passed} above the genome-wide threshold of LOD {threshold:.1f}"
    lines = [f"{found}. Genes called: {', '.join(called) or 'none'}."]
    for locus, answer in zip(loci.head(LOCI_SHOWN).itertuples(), answers, strict=False):
        own = verdict_sentences(locus, answer)
        if answer.mediator and (best := mediator_of(tables, locus.locus)):
            changes = "the log odds change" if in_log_odds(counts) else "the trait changes"
            own.append(
                f"{share_in_words(best.share)}Per unit of it, {changes} "
                f"by {best.effect:.3g} ({best.effect_low:.3g} to {best.effect_high:.3g})."
            )
        own += dependence_sentences(tables, locus.locus)
        lines += [
            _heading(locus, counts["unit"], tables["credible_sets"]),
            *(f"    {line}" for line in own + answer.unplaced()),
        ]
    if len(loci) > LOCI_SHOWN:
        lines.append(f"  The other {len(loci) - LOCI_SHOWN} are in the table `loci`.")
    return lines + annotation_advice(counts)


def _heading(locus: Any, unit: str | None, members: pd.DataFrame) -> str:
    places = members.loc[members["snp"] == locus.snp, "position"]
    is_inside = pd.isna(locus.start) or places.between(locus.start, locus.end).any()
    marker = locus.snp if is_inside else f"near {locus.snp}"  # a peak may lie between markers
    where = f", chromosome {locus.chromosome}" if locus.chromosome else ""
    if not pd.isna(locus.start):
        where += f", {span(locus.start, locus.end, unit)}"
    sure = "" if pd.isna(locus.p_fwer) else f", p_fwer {locus.p_fwer:.2g}"
    return f"  Locus {locus.locus} ({marker}{where}): {strength(locus)}{sure}"


def method_sentences(counts: Mapping[str, Any], cited: int) -> list[str]:
    """Describes the scan and the model. `cited` is the number of the reference for shuffles."""
    reach, unit = counts["reach"], counts["unit"]
    near = (
        "with an eQTL there"
        if reach is None
        else f"within {place(reach, unit)} {unit_name(unit)} of it"
    )
    if "gwas" in counts:
        return gwas_methods(near) + model_sentences(counts, near)[1:]
    shuffles = counts["trait_shuffles"]
    return [
        f"The trait was scanned with {model_in_words(counts.get('terms', []))}"
        + f", and its genome-wide threshold came from {shuffles} permutations [{cited}]"
        * bool(shuffles)
        + ". Each locus was judged with the others held fixed, and given a 95% interval.",
        "The scan used the score test, and effects are log odds." * bool(counts["cases"]),
        *model_sentences(counts, near),
    ]
