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
    loci_near,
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
def every_transcript(condition: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Maps every transcript, and gives the judged distant loci and the table `genes`."""
    result = cq.mediate(yeast_in(condition), every="expression", threads=THREADS, progress=False)
    return scoring.judged_distant_loci(result.loci), result.genes


def targets(condition: str) -> list[dict[str, object]]:
    """Scores the loci at each proven gene, and at all of them."""
    loci, genes = every_transcript(condition)
    outcomes = scoring.locus_outcomes(loci, genes, proven_near(loci))
    symbols = {ids[0]: symbol for symbol, ids in proven_ids().items()}
    groups = [*outcomes.groupby(outcomes["main_gene"].map(symbols)), ("all", outcomes)]
    return [{"gene": symbol, **scoring.locus_scores(group)} for symbol, group in groups]


def agreement(condition: str, symbol: str, shortlist: pd.Series) -> dict[str, object]:
    """Compares a hotspot's shortlist with that of the mean over the loci at its proven gene.

    `overlap` is the share of the genes on either list that are on both.
    """
    loci, genes = every_transcript(condition)
    loci_shortlist = set(scoring.mean_shortlist(loci_near(loci, symbol), genes))
    on_both = loci_shortlist.intersection(shortlist)
    return {
        "loci's shortlist": len(loci_shortlist),
        "on both": len(on_both),
        "overlap": len(on_both) / len(loci_shortlist.union(shortlist)),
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
                row |= agreement(condition, known.symbol, shortlist)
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
