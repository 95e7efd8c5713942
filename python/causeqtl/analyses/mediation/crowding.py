"""The doubt that a call deserves where many traits share its locus.

Among the hundreds of targets of one hotspot, a few will move with a wrong gene by chance. The cause
is as a rule the same for all, so a gene that the other targets do not support is less likely.
"""

import numpy as np
import pandas as pd

from causeqtl.analyses.mediation.gathering import Tables
from causeqtl.mapping.genes import POSSIBLE
from causeqtl.mediation.model import shortlisted
from causeqtl.mediation.priors import CALL

LOCUS = ["trait", "locus"]


def doubted_at_crowds(tables: Tables, more_than: int) -> Tables:
    """Lowers the odds of each likely gene, in the groups of more than so many judged loci.

    They are multiplied by the gene's mean probability over the group, but stay at least even.
    """
    shared = tables["shared"].dropna(subset="p_best")
    shared = shared.assign(size=shared.groupby("group")["group"].transform("size"))
    crowded = shared.loc[shared["size"] > more_than, [*LOCUS, "group", "size"]]
    if crowded.empty:
        return tables
    genes = tables["genes"].copy()
    own = genes[[*LOCUS, "gene", "p_causal"]].reset_index().merge(crowded).set_index("index")
    own["mean"] = own.groupby(["group", "gene"])["p_causal"].transform("sum") / own["size"]
    likely = own[own["p_causal"] > 0.5]
    weights = np.maximum(likely["mean"], 1 / likely["p_causal"] - 1)
    totals = likely[LOCUS].assign(total=1 - likely["p_causal"] * (1 - weights))
    changed = own.reset_index().merge(totals).set_index("index")
    changed["factor"] = weights.reindex(changed.index, fill_value=1) / changed["total"]
    for name in ("p_causal", "p_expression"):
        genes.loc[changed.index, name] *= changed["factor"]
    by_locus = genes.loc[changed.index].groupby(LOCUS)["p_causal"]
    genes.loc[changed.index, "shortlisted"] = by_locus.transform(
        lambda p: shortlisted(p.to_numpy())
    )

    mediators = tables["mediators"].copy()
    factors = changed.rename(columns={"gene": "parent_gene"})[[*LOCUS, "parent_gene", "factor"]]
    mediators["probability"] *= mediators.merge(factors, "left")["factor"].fillna(1)
    uncalled = (mediators["verdict"] == "mediator") & (mediators["probability"] <= CALL)
    mediators.loc[uncalled, "verdict"] = POSSIBLE

    by_locus = genes.loc[changed.index].groupby(LOCUS)
    best = {
        "p_best": by_locus["p_causal"].max(),
        "shortlist": by_locus["shortlisted"].sum(),
        "p_none": (1 - by_locus["p_expression"].sum()).clip(0),
    }
    summaries = {name: _with(tables[name], pd.DataFrame(best)) for name in ("loci", "shared")}
    return tables | summaries | {"genes": genes, "mediators": mediators}


def _with(table: pd.DataFrame, changes: pd.DataFrame) -> pd.DataFrame:
    table, rows = table.copy(), pd.MultiIndex.from_frame(table[LOCUS]).get_indexer(changes.index)
    for name in changes.columns.intersection(table.columns):
        table.loc[rows, name] = changes[name].to_numpy()
    return table
