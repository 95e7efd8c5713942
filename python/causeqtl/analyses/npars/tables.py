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

TRIPLETS_KEPT = 20  # the values of this many triplets, and as many mediators, are kept for figures


def triplet_table(
    data: TripletData, scored: Mapping[str, Any], tally: Tally, window: float | None
) -> pd.DataFrame:
    """Labels the triplets that the core scored, and adds their error rates from the `tally`."""
    structure = np.array(_core.structures, dtype=object)[scored["structure"]]
    rows = np.arange(len(structure))
    columns = {
        "rank": rows + 1,
        "snp": data.prepared.genome.ids[scored["snp"]],
        "gene": data.prepared.genes.ids[scored["gene"]],
        "phenotype": data.phenotype.label,
        "structure": structure,
        "mediator": False,
        **{name: scored[name] for name in scored if name.startswith(("evidence", "bf_"))},
        "posterior": _posteriors(scored)[rows, scored["structure"]],
        "p_fwer": tally.p_fwer(scored["evidence"]),
        "q_value": tally.q_value(scored["evidence"]),
    }
    other_columns = {name: scored[name] for name in scored if name not in [*columns, "gains"]}
    table = pd.DataFrame(columns | other_columns)
    described = labels.pair_labels(
        data.prepared.cohort, data.genes_on_map, list(table["snp"]), list(table["gene"]), window
    )
    return plain(table.join(described))


def triplet_values(
    data: TripletData, scored: Mapping[str, Any], triplets: pd.DataFrame
) -> pd.DataFrame:
    """Lists the values of the top triplets and mediators in the input's units, for figures."""
    cohort = data.prepared.cohort
    top_triplets = triplets.index[:TRIPLETS_KEPT]
    top_mediators = triplets.index[triplets["mediator"]][:TRIPLETS_KEPT]
    kept = np.union1d(top_triplets, top_mediators).astype(int)
    calls = data.calls.take(scored["snp"][kept].astype(np.intp))
    genes = cohort.study.gene_ids.get_indexer(triplets["gene"][kept])
    table = pd.DataFrame(
        {
            "rank": np.repeat(kept + 1, len(cohort.rows)),
            "genotype": np.array(calls, dtype=int).ravel(),
            "expression": cohort.expression(genes).ravel(),
            "phenotype": np.tile(data.phenotype.values[cohort.rows], len(kept)),
        }
    )
    return table[table["genotype"] != MISSING_CALL].dropna()


def summarise_values(values: pd.DataFrame) -> pd.DataFrame:
    """Gives by triplet and genotype the means, SDs and correlation of gene and trait."""
    rows = []
    for rank, samples in values.groupby("rank"):
        summaries = class_summaries(
            samples["genotype"].to_numpy(float),
            samples[["expression"]].to_numpy().T,
            samples["phenotype"].to_numpy(),
        )
        del summaries["row"]
        rows += [(rank, *row) for row in zip(*summaries.values(), strict=True)]
    return from_rows(layout(f"rank:int genotype:int n:int {MEASURES}"), rows)


def posterior_table(scored: Mapping[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame(_posteriors(scored), columns=_core.structures)
    table.insert(0, "rank", np.arange(1, len(table) + 1))
    return table


def shuffle_tables(tally: Tally) -> dict[str, pd.DataFrame]:
    """Lists each round's highest evidence, and how many genes reach each level."""
    kept = np.isin(tally.levels, tally.observed) & (tally.rounds > 0)  # none, without any round
    levels = tally.levels[kept][::-1]
    counts = {
        "evidence": levels,
        "genes": len(tally.observed) - np.searchsorted(tally.observed, levels),
        "shuffled_genes": tally.expected_genes(max(tally.rounds, 1))[kept][::-1],
    }
    rounds = {"round": np.arange(1, tally.rounds + 1), "evidence": tally.maxima}
    return {"permutations": pd.DataFrame(rounds), "evidence_counts": pd.DataFrame(counts)}


def _posteriors(scored: Mapping[str, Any]) -> Any:
    """Gives posterior probabilities as (triplets, structures), from equal priors."""
    log_bayes_factors = scored["gains"]
    odds = np.exp(log_bayes_factors - log_bayes_factors.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
