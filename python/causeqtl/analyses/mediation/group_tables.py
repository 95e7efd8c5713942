"""One answer for each group of loci that traits share: its place, its standing and its gene."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from causeqtl.analyses.mediation.coincidences import p_chance
from causeqtl.mediation.crowd import Crowd, agreed_causes
from causeqtl.mediation.model import shortlisted
from causeqtl.results.labels import with_best_symbol
from causeqtl.results.layouts import from_rows, layout

LOCUS = ["trait", "locus"]
_GROUP_GENES = layout("group:int gene:text p_causal shortlisted:bool")


def group_tables(
    shared: pd.DataFrame, loci: pd.DataFrame, tables: Mapping[str, pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    """Makes the tables `groups` and `group_genes`.

    `loci` are all that could have joined a group. Each has its genome-wide `p_value`, and as its
    `coverage` the share of the genome in which it could lie.
    """
    groups = placed_groups(shared)
    distant = loci[_is_distant(loci)].merge(shared[[*LOCUS, "group"]], "left", LOCUS)
    members_by_group = distant.groupby("group").indices
    groups["p_chance"] = p_chance(
        [members_by_group.get(group, np.empty(0, np.intp)) for group in groups["group"]],
        distant["p_value"].fillna(1).to_numpy(),  # an untested locus is no evidence
        distant["coverage"].to_numpy(),
        len(tables["traits"]),
    )

    if "genes" in tables:
        genes = _group_genes(shared, tables["genes"])
    else:  # results of format 2 have none
        genes = from_rows(_GROUP_GENES, [])
    best = genes.drop_duplicates("group").set_index("group").reindex(groups["group"])
    groups["best_gene"] = best["gene"].to_numpy()
    groups["p_best"] = best["p_causal"].to_numpy()
    shortlist_sizes = genes.groupby("group")["shortlisted"].sum()
    groups["shortlist"] = shortlist_sizes.reindex(groups["group"], fill_value=0).to_numpy(int)
    return {"groups": with_best_symbol(groups, genes), "group_genes": genes}


def placed_groups(shared: pd.DataFrame) -> pd.DataFrame:
    """Counts each group's traits, and places it at the median of their peaks."""
    by_group = shared.assign(distant=_is_distant(shared)).groupby("group", as_index=False)
    return by_group.agg(
        chromosome=("chromosome", "first"),
        position=("position", "median"),
        traits=("trait", "size"),
        distant=("distant", "sum"),
    )


def _is_distant(loci: pd.DataFrame) -> pd.Series:
    if "local" not in loci:  # as in the results of single traits from earlier releases
        return pd.Series(True, loci.index)
    return ~loci["local"]


def _of_one_group(candidates: pd.DataFrame) -> pd.DataFrame:
    """Averages over a group's judged loci, as a hotspot does over its targets.

    Each locus has heard the others already, so the mean is not sharpened again.
    """
    # A gene counts as 0 at a locus where it is no candidate.
    by_gene = candidates.pivot(index=[*LOCUS, "locus_lod"], columns="gene", values="p_causal")
    probabilities = by_gene.fillna(0).to_numpy()
    crowd = Crowd(
        # The route does not matter here, so all of a gene's probability goes to one.
        probabilities=np.stack([probabilities, np.zeros_like(probabilities)], axis=1),
        held=probabilities.sum(axis=1),
        counts=by_gene.index.get_level_values("locus_lod").to_numpy(),
        beyond_trait=np.ones(len(by_gene)),
    )
    p_causal = np.exp(agreed_causes(crowd).log_routes).sum(axis=0)
    columns = {"gene": by_gene.columns, "p_causal": p_causal, "shortlisted": shortlisted(p_causal)}
    return pd.DataFrame(columns)


def _group_genes(shared: pd.DataFrame, genes: pd.DataFrame) -> pd.DataFrame:
    """Lists the candidates of each group, with its likeliest gene first."""
    members = shared[[*LOCUS, "group"]].assign(locus_lod=shared["lod"])
    candidates = genes.merge(members, on=LOCUS)
    if candidates.empty:
        return from_rows(_GROUP_GENES, [])
    by_group = {group: _of_one_group(rows) for group, rows in candidates.groupby("group")}
    judged = pd.concat(by_group, names=["group"]).reset_index("group")

    labels = candidates.filter(["gene", "symbol", "gene_chromosome", "gene_position"])
    labelled = judged.merge(labels.drop_duplicates("gene"), on="gene")
    if "symbol" in labelled:
        labelled.insert(2, "symbol", labelled.pop("symbol"))
    return labelled.sort_values(
        ["group", "p_causal", "gene"], ascending=[True, False, True], ignore_index=True
    )
