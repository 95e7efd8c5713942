"""What `mediate` and `hotspots` say of real loci whose gene is known.

python real_loci.py [proven] [hotspots] [neighbours]
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import pandas as pd

import causeqtl as cq
from mediation import CALL
from support.planted.mediators import load
from support.planted.proven import FILES, judged, proven_genes, yeast_in
from support.planted.routes import outcome, study_around
from support.timing import THREADS, show

NEIGHBOURS_TRIED = 200


def counts(own: pd.DataFrame) -> dict[str, object]:
    called = own["p_best"] > CALL
    off = own["gene_measured"] & (own["through_expression"] == "yes")
    return {
        "traits": len(own),
        "first": own["first"].sum(),
        "listed": own["listed"].sum(),
        "shortlist": own["shortlist"].median(),
        "right calls": (called & own["first"]).sum(),
        "false calls": (called & ~own["first"]).sum(),
        "highest wrong": own["p_best"][~own["first"]].max(),
        "switched off, ruled out": (off & (own["p_none"] > CALL)).sum(),
    }


def drivers(condition: str) -> list[dict[str, object]]:
    """Takes for each proven gene the hotspot that is nearest to its marker, within 50 kb."""
    study, rows = yeast_in(condition), []
    result = cq.hotspots(study, threads=THREADS, progress=False)
    for known in (
        proven_genes().query("condition == @condition").drop_duplicates("gene").itertuples()
    ):
        place, found = study.markers.loc[known.marker], result.hotspots
        gaps = (found["position"] - place["position"]).abs()[
            found["chromosome"] == place["chromosome"]
        ]
        row = {"condition": condition, "gene": known.symbol}
        if gaps.min() <= 50_000:
            genes = result.drivers[result.drivers["hotspot"] == found["hotspot"][gaps.idxmin()]]
            right = genes["gene"].isin(known.gene.split("|"))
            row |= {"rank": right.argmax() + 1, "p_causal": genes["p_causal"][right].max()}
            row |= outcome(
                genes.rename(columns={"probability": "p_expression"}), known.gene.split("|")
            )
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
    return bool((result.genes["p_expression"] > CALL).any())


if __name__ == "__main__":
    parts = sys.argv[1:] or ["proven", "hotspots", "neighbours"]
    if "hotspots" in parts:
        table = pd.DataFrame([row for condition in FILES for row in drivers(condition)])
        show(
            "Hotspots",
            table[["condition", "gene", "rank", "p_causal", "listed", "shortlist", "p_best"]],
        )
    if "proven" in parts:
        with ProcessPoolExecutor(THREADS) as pool:
            trials = pd.DataFrame(pool.map(judged, proven_genes().to_dict("records")))
        groups = [
            *trials.groupby("symbol"),
            ("measured", trials.query("gene_measured")),
            ("all", trials),
        ]
        show("Proven genes", [{"gene": name, **counts(own)} for name, own in groups])
    for data in ("yeast", "mouse", "human") * ("neighbours" in parts):
        eqtls = load(data).eqtls
        cases = [(data, *eqtl) for eqtl in eqtls[:: -(-len(eqtls) // NEIGHBOURS_TRIED)]]
        with ProcessPoolExecutor(THREADS) as pool:
            called = sum(pool.map(neighbour_called, *zip(*cases, strict=True)))
        print(f"{data}: a neighbour is called the mediator for {called} of {len(cases)} genes")
