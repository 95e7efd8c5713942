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
from causeqtl.results.wording.genes import Answer
from causeqtl.results.wording.loci import counted_loci, shortlist_count, was_judged
from causeqtl.stats.error_rates import FDR_LEVEL

Tables = Mapping[str, pd.DataFrame]
MOST_GROUPS_SHOWN = 15
FEWEST_GROUPS_SHOWN = 5  # groups that chance can explain are shown only to make up this number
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
    lines += shortlist_count(passing, called)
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


def group_lines(tables: Tables, counts: Mapping[str, Any]) -> list[str]:
    """Gives a summary's lines on the loci that traits share."""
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
        answer = _group_answer(group, tables, counts) if is_judged else ""
        described.append(_GroupInWords(place, traits, answer))
    return described


def _leading_groups(groups: pd.DataFrame) -> pd.DataFrame:
    is_beyond_chance = groups["p_chance"] <= CHANCE_LEVEL
    count = min(max(is_beyond_chance.sum(), FEWEST_GROUPS_SHOWN), MOST_GROUPS_SHOWN)
    return pd.concat([groups[is_beyond_chance], groups[~is_beyond_chance]]).head(count)


def _group_answer(group: Any, tables: Tables, counts: Mapping[str, Any]) -> str:
    """Names a group's gene and its shortlist, unless chance can explain the group."""
    if group.p_chance > CHANCE_LEVEL:
        return "Chance alone could have gathered them."
    genes = tables["group_genes"]
    return " ".join(Answer(genes[genes["group"] == group.group], tables["dropped"], counts).which())


def _where(locus: Any, counts: Mapping[str, Any]) -> str:
    return place_in_words(locus, counts["unit"]) or str(getattr(locus, "snp", ""))
