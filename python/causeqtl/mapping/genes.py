"""What the model says of a locus's genes, as tables. Their index numbers the genes of the pool."""

import numpy as np
import pandas as pd

from causeqtl.mapping.fine_mapping import FineMapping, ScannedTrait, adjusted
from causeqtl.mapping.pool import GenePool
from causeqtl.mediation.model import INNOCENT
from causeqtl.mediation.priors import CALL
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.scan import lod

DISTANT_GENES = 10
# A gene without an eQTL of its own is said to respond from this LOD, and this z in standard errors.
RESPONDING_LOD, RESPONDING_Z = 1, 3


def gene_table(pool: GenePool, found: FineMapping) -> pd.DataFrame:
    """Lists every candidate, measured or not, the likeliest first."""
    genes, judgement = found.genes, found.judgement
    columns = {
        "gene": pool.ids[genes],
        "p_causal": judgement.p_causal,
        "p_expression": judgement.p_expression,
        "shortlisted": judgement.shortlisted,
        "measured": genes < len(pool.residuals),
        "map_start": pool.placement.starts[genes],
        "map_end": pool.placement.ends[genes],
    }
    return pd.DataFrame(columns, genes).iloc[
        np.argsort(-judgement.p_causal.round(12), kind="stable")
    ]


def best_of(genes: pd.DataFrame) -> dict[str, object]:
    """Gives what the row of a locus says of its table of genes."""
    return {
        "best_gene": next(iter(genes["gene"]), ""),
        "p_best": genes["p_causal"].max(),
        "shortlist": genes["shortlisted"].sum(),
        "candidates": genes["measured"].sum(),
        "unplaced": genes["map_start"].isna().sum(),
        "p_none": max(1 - genes["p_expression"].sum(), 0),
    }


def mediator_table(
    scanned: ScannedTrait, found: FineMapping, lead: int, adjustment: Adjustment
) -> pd.DataFrame:
    """Lists the measured candidates, and then the distant genes that most lower the trait's LOD.

    The LODs are those of the scan's transform. `snp` numbers the variant that best fits a gene.
    """
    prepared, pool, judgement = scanned.prepared, scanned.pool, found.judgement
    genes = adjusted(prepared.cohort.residuals(prepared.genes.values), adjustment)
    (trait,), (basis,) = (
        scanned.model.scan(adjustment).responses,
        prepared.genome.bases([lead], adjustment),
    )
    of_genes, of_trait, shared = genes @ basis.T, basis @ trait, genes @ trait
    eqtl = (of_genes**2).sum(axis=1)
    beyond = (shared - of_genes @ of_trait) ** 2 / np.maximum(1 - eqtl, 1e-12)
    left = np.maximum(of_trait @ of_trait + beyond - shared**2, 0)
    lods, conditional = (
        lod(eqtl, len(trait)),
        lod(left / np.maximum(1 - shared**2, 1e-12), len(trait)),
    )

    local = found.genes[measured := found.genes < len(genes)]
    mediates = judgement.p_expression[measured]
    shares = np.c_[mediates, judgement.innocence * (1 - mediates[:, np.newaxis])]
    verdicts = np.array(["possible mediator", *INNOCENT], dtype=object)[shares.argmax(axis=1)]
    responds = (lods[local] >= RESPONDING_LOD) & (np.abs(judgement.correlations) >= RESPONDING_Z)
    verdicts[responds & (verdicts == "no eQTL")] = "responds to the trait"
    verdicts[mediates > CALL] = "mediator"
    table = pd.DataFrame(
        {"probability": mediates, "verdict": verdicts, "snp": found.variants[judgement.variants]},
        local,
    )

    distant = np.setdiff1d(np.arange(len(genes)), local)
    distant = distant[np.argsort(conditional[distant], kind="stable")[:DISTANT_GENES]]
    rows = np.r_[local[np.lexsort((conditional[local], -mediates))], distant]
    table = table.reindex(rows).fillna({"verdict": "distant", "snp": lead}).astype({"snp": np.intp})
    table = table.assign(
        gene=pool.ids[rows],
        local=np.isin(rows, local),
        lod_eqtl=lods[rows],
        lod_conditional=conditional[rows],
    )
    return table.assign(map_start=pool.placement.starts[rows], map_end=pool.placement.ends[rows])
