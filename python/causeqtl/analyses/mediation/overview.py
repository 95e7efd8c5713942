"""The findings of many traits, in words."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from causeqtl.analyses.mediation.coincidences import CHANCE_LEVEL
from causeqtl.analyses.mediation.group_tables import placed_groups
from causeqtl.base.errors import counted, examples
from causeqtl.data.positions import place_in_words
from causeqtl.mediation.priors import CALL
from causeqtl.results.parts import Card
from causeqtl.results.wording.genes import annotation_advice, chance, gene_name, short_name
from causeqtl.results.wording.loci import counted_loci, was_judged
from causeqtl.stats.error_rates import FDR_LEVEL

Tables = Mapping[str, pd.DataFrame]
LOCI_SHOWN = 15
MOST_GROUPS_SHOWN = 15
FEWEST_GROUPS_SHOWN = 5  # groups that chance can explain are shown only to make up this number
GROUP_GENES_NAMED = 3
GROUPS_TITLE = "The loci that most traits share"


class _GroupInWords(NamedTuple):
    place: str
    traits: str
    answer: str


def passing_loci(loci: pd.DataFrame) -> pd.DataFrame:
    """Keeps the loci that pass over all traits, or that were named and not tested."""
    return loci[~(loci["q_value"] > FDR_LEVEL)]


def best_findings(loci: pd.DataFrame) -> pd.DataFrame:
    """Orders the passing loci whose genes were judged: first those with a call, then by LOD."""
    passing = passing_loci(loci)
    judged = passing[was_judged(passing)]
    called = judged["p_best"] > CALL if "p_best" in judged else judged["p_none"] < 1 - CALL
    return judged.assign(called=called).sort_values(
        ["called", "lod"], ascending=False, kind="stable"
    )


def opening(tables: Tables) -> list[str]:
    """Counts the loci, the calls and the groups."""
    loci = tables["loci"]
    if loci.empty:
        return ["No trait has a locus that passes its genome-wide threshold."]
    passing = passing_loci(loci)
    lines = [f"{counted_loci(len(loci))}, in {counted(loci['trait'].nunique(), 'trait')}."]
    if loci["q_value"].notna().any():
        lines.append(
            f"At a false discovery rate of {FDR_LEVEL:.0%} over all traits, {len(passing):,} pass."
        )
    local = int(passing["local"].sum()) if "local" in passing else 0
    if local:
        lines.append(
            f"Of those, {local:,} are a feature's own local QTL. Here these must pass the "
            "genome-wide threshold; `hotspots` tests only the markers near each gene, and so "
            "counts more."
        )
    called = best_findings(loci)["called"].sum()
    lines.append(f"A gene is called at {counted_loci(called)}." if called else "No gene is called.")
    groups = tables["shared"]["group"].nunique()
    if groups:
        lines.append(f"Traits share {counted_loci(groups)}.")
    if groups and "groups" in tables:
        beyond_chance = (tables["groups"]["p_chance"] <= CHANCE_LEVEL).sum()
        if beyond_chance:
            lines.append(f"Chance cannot explain the sharing at {beyond_chance:,}.")
        else:
            lines.append("Chance alone could explain that.")
        if local and beyond_chance < groups:
            lines.append("That test is cautious, and `hotspots` has a sharper one.")
    return lines


def summary_lines(tables: Tables, counts: Mapping[str, Any]) -> list[str]:
    """Gives the counts, the best loci, the most shared ones, and advice on the annotation."""
    return [
        " ".join(opening(tables)),
        *_best_locus_lines(tables, counts),
        *_group_lines(tables, counts),
        *annotation_advice(counts),
    ]


def _best_locus_lines(tables: Tables, counts: Mapping[str, Any]) -> list[str]:
    shown = best_findings(tables["loci"]).head(LOCI_SHOWN)
    genes = tables.get("genes", tables["loci"][:0])  # an earlier release's folder has none
    first_genes = genes[genes["trait"].isin(shown["trait"])].drop_duplicates(["trait", "locus"])
    likeliest_by_locus = {(gene.trait, gene.locus): gene for gene in first_genes.itertuples()}
    lines = []
    for locus in shown.itertuples():
        q_value = "" if pd.isna(locus.q_value) else f", q {locus.q_value:.2g}"
        line = f"  {locus.trait}, {_where(locus, counts)}: LOD {locus.lod:.1f}{q_value}."
        gene = likeliest_by_locus.get((locus.trait, locus.locus))
        if gene is not None:
            named = f"{gene_name(gene)}, {chance(gene.p_causal)}"
            if locus.called:
                line += f" The gene is {named}."
            else:
                line += f" Undecided: a shortlist of {locus.shortlist}, led by {named}."
        lines.append(line)
    if 0 < len(shown) < len(tables["loci"]):
        lines.append("  The others are in the table `loci`.")
    return lines


def _group_lines(tables: Tables, counts: Mapping[str, Any]) -> list[str]:
    groups = _groups_in_words(tables, counts)
    if not groups:
        return []
    lines = [f"  {group.place}: {group.traits}. {group.answer}".rstrip() for group in groups]
    if "groups" in tables and len(groups) < len(tables["groups"]):
        lines.append("  The others are in the table `groups`.")
    return [f"{GROUPS_TITLE}:", *lines]


def group_cards(tables: Tables, counts: Mapping[str, Any]) -> list[Card]:
    """Gives the report's card of the shared loci, if there are any and they were judged."""
    if "groups" not in tables or tables["groups"].empty:
        return []
    rows = [("Place", "Shared by", "Finding"), *_groups_in_words(tables, counts)]
    if (tables["groups"]["p_chance"] <= CHANCE_LEVEL).any():
        sentence = "Those that chance cannot explain come first."
        return [Card("shared_loci", GROUPS_TITLE, "found", [sentence], rows=rows)]
    sentence = "Chance alone could have gathered the traits at each of them."
    return [Card("shared_loci", GROUPS_TITLE, "undecided", [sentence], rows=rows)]


def _groups_in_words(tables: Tables, counts: Mapping[str, Any]) -> list[_GroupInWords]:
    """Describes the largest groups, and first those that chance cannot explain."""
    shared = tables["shared"]
    is_judged = "groups" in tables  # an earlier release's folder has only `shared`
    if is_judged:
        shown = _leading_groups(tables["groups"])
    else:
        shown = placed_groups(shared).head(FEWEST_GROUPS_SHOWN)
    described = []
    for group in shown.itertuples():
        members = shared[shared["group"] == group.group]
        names = examples(list(members.sort_values("lod", ascending=False)["trait"]), 4)
        traits = f"{group.traits:,} traits ({names})"
        if group.distant < group.traits:
            traits += f", {group.distant:,} of them distant"
        place = _where(group, counts) or f"Group {group.group}"
        answer = _group_answer(group, tables["group_genes"]) if is_judged else ""
        described.append(_GroupInWords(place, traits, answer))
    return described


def _leading_groups(groups: pd.DataFrame) -> pd.DataFrame:
    is_beyond_chance = groups["p_chance"] <= CHANCE_LEVEL
    count = min(max(is_beyond_chance.sum(), FEWEST_GROUPS_SHOWN), MOST_GROUPS_SHOWN)
    return pd.concat([groups[is_beyond_chance], groups[~is_beyond_chance]]).head(count)


def _group_answer(group: Any, group_genes: pd.DataFrame) -> str:
    """Names a group's gene or the head of its shortlist, unless chance can explain the group."""
    if group.p_chance > CHANCE_LEVEL:
        return "Chance alone could have gathered them."
    shortlist = group_genes[(group_genes["group"] == group.group) & group_genes["shortlisted"]]
    head = list(shortlist.head(GROUP_GENES_NAMED).itertuples())
    if not head:
        return "No gene was judged."
    if group.p_best > CALL:
        return f"The gene is {gene_name(head[0])}, {chance(group.p_best)}."
    named = ", ".join(f"{short_name(gene)} ({chance(gene.p_causal)})" for gene in head)
    return f"Undecided: a shortlist of {group.shortlist}, led by {named}."


def _where(locus: Any, counts: Mapping[str, Any]) -> str:
    return place_in_words(locus, counts["unit"]) or str(getattr(locus, "snp", ""))
