"""The core's triplets as labelled tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from causeqtl import _core
from causeqtl.data.classes import MEASURES, class_summaries
from causeqtl.data.loci import MISSING_CALL
from causeqtl.results import labels
from causeqtl.results.layouts import from_rows, layout
from causeqtl.results.tsv import plain
from causeqtl.triplets.data import TripletData
from causeqtl.triplets.rounds import Tally

TRIPLETS_KEPT = 20


def triplet_table(
    data: TripletData, found: Mapping[str, Any], tally: Tally, window: float | None
) -> pd.DataFrame:
    structure = np.array(_core.structures, dtype=object)[found["structure"]]
    p_fwer, rows = tally.p_fwer(found["evidence"]), np.arange(len(structure))
    columns = {
        "rank": rows + 1,
        "snp": data.prepared.genome.ids[found["snp"]],
        "gene": data.prepared.genes.ids[found["gene"]],
        "phenotype": data.phenotype.label,
        "structure": structure,
        "mediator": False,
        **{name: found[name] for name in found if name.startswith(("evidence", "bf_"))},
        "posterior": _posteriors(found)[rows, found["structure"]],
        "p_fwer": p_fwer,
        "q_value": tally.q_value(found["evidence"]),
    }
    rest = {name: found[name] for name in found if name not in [*columns, "gains"]}
    table = pd.DataFrame(columns | rest)
    described = labels.pair_labels(
        data.prepared.cohort, data.genes_on_map, list(table["snp"]), list(table["gene"]), window
    )
    return plain(table.join(described))


def triplet_values(
    data: TripletData, found: Mapping[str, Any], triplets: pd.DataFrame
) -> pd.DataFrame:
    """Lists the values of the top triplets and mediators in the input's units, for figures."""
    study, rows = data.prepared.cohort.study, data.prepared.cohort.rows
    kept = np.union1d(
        triplets.index[:TRIPLETS_KEPT], triplets.index[triplets["mediator"]][:TRIPLETS_KEPT]
    ).astype(int)
    calls = data.calls.take(found["snp"][kept].astype(np.intp))
    genes = study.gene_ids.get_indexer(triplets["gene"][kept])
    table = pd.DataFrame(
        {
            "rank": np.repeat(kept + 1, len(rows)),
            "genotype": np.array(calls, dtype=int).ravel(),
            "expression": data.prepared.cohort.expression(genes).ravel(),
            "phenotype": np.tile(data.phenotype.values[rows], len(kept)),
        }
    )
    return table[table["genotype"] != MISSING_CALL].dropna()


def summarise_values(values: pd.DataFrame) -> pd.DataFrame:
    """Gives by triplet and genotype the means, SDs and correlation of gene and trait."""
    rows = []
    for rank, own in values.groupby("rank"):
        pairs = own[["expression", "phenotype"]].to_numpy().T
        summaries = class_summaries(own["genotype"].to_numpy(), pairs)
        rows += [(rank, *row) for row in zip(*summaries.values(), strict=True)]
    return from_rows(layout(f"rank:int genotype:int n:int {MEASURES}"), rows)


def posterior_table(found: Mapping[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame(_posteriors(found), columns=_core.structures)
    table.insert(0, "rank", np.arange(1, len(table) + 1))
    return table


def shuffle_tables(tally: Tally) -> dict[str, pd.DataFrame]:
    """Lists each round's highest evidence, and how many genes reach each level."""
    kept = np.isin(tally.levels, tally.observed) & (tally.rounds > 0)
    levels = tally.levels[kept][::-1]
    counts = {
        "evidence": levels,
        "genes": len(tally.observed) - np.searchsorted(tally.observed, levels),
        "shuffled_genes": tally.expected_genes(max(tally.rounds, 1))[kept][::-1],
    }
    rounds = {"round": np.arange(1, tally.rounds + 1), "evidence": tally.maxima}
    return {"permutations": pd.DataFrame(rounds), "evidence_counts": pd.DataFrame(counts)}


def _posteriors(found: Mapping[str, Any]) -> Any:
    """Gives posterior probabilities as (triplets, structures), from equal priors."""
    odds = np.exp(found["gains"] - found["gains"].max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
