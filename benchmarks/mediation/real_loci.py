"""What `mediate` and `hotspots` say of real loci whose gene is known.

python real_loci.py [proven] [targets] [hotspots] [neighbours]

`proven` takes the strongest targets one at a time, and `targets` takes every transcript in one run.
With `targets`, `hotspots` also says how far the two analyses' shortlists agree.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import pandas as pd

import causeqtl as cq
from support.planted import scoring
from support.planted.mediators import load
from support.planted.proven import (
    FILES,
    NEAR,
    judged,
    proven_genes,
    proven_ids,
    proven_near,
    yeast_in,
)
from support.planted.routes import study_around
from support.timing import THREADS, show

NEIGHBOURS_TRIED = 200


def counts(trials: pd.DataFrame) -> dict[str, object]:
    called = trials["p_best"] > scoring.CALL
    off = trials["gene_measured"] & (trials["through_expression"] == "yes")
    return {
        "traits": len(trials),
        "first": trials["first"].sum(),
        "listed": trials["listed"].sum(),
        "shortlist": trials["shortlist"].median(),
        "right calls": (called & trials["first"]).sum(),
        "false calls": (called & ~trials["first"]).sum(),
        "highest wrong": trials["p_best"][~trials["first"]].max(),
        "switched off, ruled out": (off & (trials["p_none"] > scoring.CALL)).sum(),
    }


@cache
def every_transcript(condition: str) -> cq.MediationResult:
    return cq.mediate(yeast_in(condition), every="expression", threads=THREADS, progress=False)


def targets(condition: str) -> list[dict[str, object]]:
    """Scores the distant loci at each proven gene, and at all of them."""
    result = every_transcript(condition)
    loci = scoring.judged_distant_loci(result.loci)
    outcomes = scoring.locus_outcomes(loci, result.genes, proven_near(loci))
    symbols = {ids[0]: symbol for symbol, ids in proven_ids().items()}
    groups = [*outcomes.groupby(outcomes["main_gene"].map(symbols)), ("all", outcomes)]
    return [{"gene": symbol, **scoring.locus_scores(group)} for symbol, group in groups]


def agreement(condition: str, hotspot: pd.Series, shortlist: pd.Series) -> dict[str, object]:
    """Compares a hotspot with the largest group of shared loci within 50 kb of it.

    `overlap` is the share of the genes on either shortlist that are on both.
    """
    result = every_transcript(condition)
    linked = result.groups[result.groups["chromosome"] == hotspot["chromosome"]]
    gaps = (linked["position"] - hotspot["position"]).abs()
    if not (gaps <= NEAR).any():
        return {}
    row = linked["distant"][gaps <= NEAR].idxmax()
    genes = result.group_genes[result.group_genes["group"] == linked["group"][row]]
    groups_shortlist = set(genes["gene"][genes["shortlisted"]])
    on_both = groups_shortlist.intersection(shortlist)
    return {
        "kb to the group": gaps[row] / 1000,
        "p_chance": linked["p_chance"][row],
        "group's shortlist": len(groups_shortlist),
        "on both": len(on_both),
        "overlap": len(on_both) / len(groups_shortlist.union(shortlist)),
    }


def drivers(condition: str, compare_with_targets: bool) -> list[dict[str, object]]:
    """Takes for each proven gene the hotspot that is nearest to its marker, within 50 kb."""
    study = yeast_in(condition)
    result = cq.hotspots(study, threads=THREADS, progress=False)
    hotspots = result.hotspots.set_index("hotspot")
    known_genes = proven_genes().query("condition == @condition").drop_duplicates("gene")
    rows = []
    for known in known_genes.itertuples():
        marker = study.markers.loc[known.marker]
        linked = hotspots[hotspots["chromosome"] == marker["chromosome"]]
        gaps = (linked["position"] - marker["position"]).abs()
        row = {"condition": condition, "gene": known.symbol}
        if gaps.min() <= NEAR:
            genes = result.drivers[result.drivers["hotspot"] == gaps.idxmin()]
            is_right = genes["gene"].isin(known.gene.split("|"))
            shortlist = genes["gene"][genes["shortlisted"]]
            row |= {
                "rank": is_right.argmax() + 1,
                "p_causal": genes["p_causal"][is_right].max(),
                "listed": genes["shortlisted"][is_right].any(),
                "shortlist": len(shortlist),
                "p_best": genes["p_causal"].max(),
            }
            if compare_with_targets:
                row |= agreement(condition, hotspots.loc[gaps.idxmin()], shortlist)
        rows.append(row)
    return rows


def neighbour_called(data: str, gene: int, snp: int) -> bool:
    """A gene's own local eQTL is the locus, so no other gene mediates it."""
    expression = (cohort := load(data)).expression
    name = expression.columns[gene]
    study = study_around(cohort, snp, expression.drop(columns=name), expression[name].rename("D"))
    result = cq.mediate(
        study, at=cohort.markers.index[snp], permutations=0, threads=1, progress=False
    )
    return bool((result.genes["p_expression"] > scoring.CALL).any())


if __name__ == "__main__":
    parts = sys.argv[1:] or ["proven", "targets", "hotspots", "neighbours"]
    if "targets" in parts:
        for condition in FILES:
            show(f"All targets of proven genes, in {condition}", targets(condition))
    if "hotspots" in parts:
        rows = []
        for condition in FILES:
            rows += drivers(condition, compare_with_targets="targets" in parts)
        show("Hotspots", rows)
    if "proven" in parts:
        with ProcessPoolExecutor(THREADS) as pool:
            trials = pd.DataFrame(pool.map(judged, proven_genes().to_dict("records")))
        groups = [
            *trials.groupby("symbol"),
            ("measured", trials.query("gene_measured")),
            ("all", trials),
        ]
        show("Proven genes", [{"gene": name, **counts(group)} for name, group in groups])
    if "neighbours" in parts:
        for data in ("yeast", "mouse", "human"):
            eqtls = load(data).eqtls
            cases = [(data, *eqtl) for eqtl in eqtls[:: -(-len(eqtls) // NEIGHBOURS_TRIED)]]
            with ProcessPoolExecutor(THREADS) as pool:
                called = sum(pool.map(neighbour_called, *zip(*cases, strict=True)))
            print(f"{data}: a neighbour is called the mediator for {called} of {len(cases)} genes")
