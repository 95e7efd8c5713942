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
LOCI_SHOWN = 15
GROUPS_SHOWN = 5


def passing_loci(loci: pd.DataFrame) -> pd.DataFrame:
    """Keeps the loci that pass over all traits, or that were named and not tested."""
    return loci[~(loci["q_value"] > FDR_LEVEL)]


def best_findings(loci: pd.DataFrame) -> pd.DataFrame:
    """Orders the passing loci whose genes were judged: first those with a call, then by LOD."""
    passing = passing_loci(loci)
    judged = passing[passing["p_none"].notna()]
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
        lines.append(f"Of those, {local:,} are a feature's own local QTL.")
    called = best_findings(loci)["called"].sum()
    lines.append(f"A gene is called at {counted_loci(called)}." if called else "No gene is called.")
    groups = tables["shared"]["group"].nunique()
    if groups:
        lines.append(f"Traits share {counted_loci(groups)}.")
    return lines


def summary_lines(tables: Tables, counts: Mapping[str, Any]) -> list[str]:
    """Gives the counts, the best loci, the most shared ones, and advice on the annotation."""
    return [
        " ".join(opening(tables)),
        *_best_locus_lines(tables, counts),
        *_shared_locus_lines(tables["shared"], counts),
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


def _shared_locus_lines(shared: pd.DataFrame, counts: Mapping[str, Any]) -> list[str]:
    if shared.empty:
        return []
    lines = ["The loci that most traits share:"]
    for number, group in shared[shared["group"] <= GROUPS_SHOWN].groupby("group"):
        strongest = next(group.nlargest(1, "lod").itertuples())
        where = _where(strongest, counts) or f"Group {number}"
        names = examples(list(group.sort_values("lod", ascending=False)["trait"]), 4)
        lines.append(f"  {where}: {len(group):,} traits ({names}).")
    return lines


def _where(locus: Any, counts: Mapping[str, Any]) -> str:
    return place_in_words(locus, counts["unit"]) or str(getattr(locus, "snp", ""))
