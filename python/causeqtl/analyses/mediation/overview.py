"""The findings of many traits, in words."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from causeqtl.base.errors import counted, examples
from causeqtl.data.positions import place_in_words
from causeqtl.mediation.priors import CALL
from causeqtl.results.wording.genes import annotation_advice, chance, gene_name
from causeqtl.results.wording.loci import counted_loci
from causeqtl.stats.error_rates import FDR_LEVEL

Tables = Mapping[str, pd.DataFrame]
LOCI_SHOWN, GROUPS_SHOWN = 15, 5


def passing_loci(loci: pd.DataFrame) -> pd.DataFrame:
    """Keeps the loci that pass over all traits, or that were named and not tested."""
    return loci[~(loci["q_value"] > FDR_LEVEL)]


def best_findings(loci: pd.DataFrame) -> pd.DataFrame:
    """Orders those whose genes were judged: first any with a call, and each kind by its LOD."""
    loci = passing_loci(loci)
    loci = loci[loci["p_none"].notna()]
    called = loci["p_best"] > CALL if "p_best" in loci else loci["p_none"] < 1 - CALL
    return loci.assign(called=called).sort_values(["called", "lod"], ascending=False, kind="stable")


def opening(tables: Tables) -> list[str]:
    """Counts the loci, the calls and the groups."""
    loci, groups = tables["loci"], tables["shared"]["group"].nunique()
    if loci.empty:
        return ["No trait has a locus that passes its genome-wide threshold."]
    passing, with_loci = passing_loci(loci), counted(loci["trait"].nunique(), "trait")
    lines = [f"{counted_loci(len(loci))}, in {with_loci}."]
    if loci["q_value"].notna().any():
        lines.append(
            f"At a false discovery rate of {FDR_LEVEL:.0%} over all traits, {len(passing):,} pass."
        )
    if local := int(passing.get("local", pd.Series()).sum()):
        lines.append(f"Of those, {local:,} are a feature's own local QTL.")
    called = best_findings(loci)["called"].sum()
    lines.append(f"A gene is called at {counted_loci(called)}." if called else "No gene is called.")
    return lines + [f"Traits share {counted_loci(groups)}."] * bool(groups)


def summary_lines(tables: Tables, counts: Mapping[str, Any]) -> list[str]:
    best, lines = best_findings(tables["loci"]), [" ".join(opening(tables))]
    genes = tables.get("genes", tables["loci"][:0])
    genes = genes[genes["trait"].isin(best["trait"][:LOCI_SHOWN])].drop_duplicates(
        ["trait", "locus"]
    )
    likeliest = {(row.trait, row.locus): row for row in genes.itertuples()}
    for locus in best.head(LOCI_SHOWN).itertuples():
        sure = "" if pd.isna(locus.q_value) else f", q {locus.q_value:.2g}"
        line = f"  {locus.trait}, {_where(locus, counts)}: LOD {locus.lod:.1f}{sure}."
        if gene := likeliest.get((locus.trait, locus.locus)):
            named = f"{gene_name(gene)}, {chance(gene.p_causal)}"
            undecided = f" Undecided: a shortlist of {locus.shortlist}, led by {named}."
            line += f" The gene is {named}." if locus.called else undecided
        lines.append(line)
    lines += ["  The others are in the table `loci`."] * (len(tables["loci"]) > len(lines) - 1 > 0)

    shared = tables["shared"]
    for number, group in shared[shared["group"] <= GROUPS_SHOWN].groupby("group"):
        where = _where(next(group.nlargest(1, "lod").itertuples()), counts)
        names = examples(list(group.sort_values("lod", ascending=False)["trait"]), 4)
        lines += ["The loci that most traits share:"] * (number == 1)
        lines.append(f"  {where or f'Group {number}'}: {len(group):,} traits ({names}).")
    return lines + annotation_advice(counts)


def _where(locus: Any, counts: Mapping[str, Any]) -> str:
    return place_in_words(locus, counts["unit"]) or str(getattr(locus, "snp", ""))
