"""Score the genes that a whole run names, where the true gene of each locus is known."""

from collections import Counter

import numpy as np
import pandas as pd

from support.planted.system import System

FDR_LEVEL = 0.1
CALL = 0.8
SHORTLIST = 0.9
# Where the candidates hold less than a shortlist should, it holds this share of what they do.
SHORTLIST_OF_THE_HELD = 0.95

LOCUS_KEY = ["trait", "locus"]


def judged_distant_loci(loci: pd.DataFrame) -> pd.DataFrame:
    """Keeps the rows of a result's `loci` that are scored."""
    return loci[~loci["local"] & (loci["q_value"] <= FDR_LEVEL) & loci["p_best"].notna()]


def shortlist_of(p_causal: pd.Series) -> pd.Index:
    """Takes probabilities by gene, and gives the fewest genes that hold enough, likeliest first.

    Unlike a result's `shortlisted`, it does not take in the genes that tie with the last one.
    """
    descending = p_causal.sort_values(ascending=False, kind="stable")
    enough = min(SHORTLIST, SHORTLIST_OF_THE_HELD * descending.sum())
    return descending.index[: descending.cumsum().searchsorted(enough) + 1]


def locus_outcomes(
    loci: pd.DataFrame, genes: pd.DataFrame, true_genes: list[list[str]]
) -> pd.DataFrame:
    """Says for each locus how a result's table `genes` treats its true genes.

    `true_genes` has a list for each locus, with the main gene first. A locus whose list is empty
    is left out.
    """
    candidate_rows = genes.groupby(LOCUS_KEY).indices
    all_p_causal = genes.set_index("gene")["p_causal"]
    outcomes = []
    for locus, right_genes in zip(loci.itertuples(), true_genes, strict=True):
        if not right_genes:
            continue
        p_causal = all_p_causal.iloc[candidate_rows.get((locus.trait, locus.locus), [])]
        is_right = shortlist_of(p_causal).isin(right_genes)
        outcomes.append(
            (right_genes[0], is_right[:1].any(), is_right.any(), len(is_right), p_causal.max())
        )
    return pd.DataFrame(outcomes, columns=["main_gene", "first", "listed", "size", "p_best"])


def locus_scores(outcomes: pd.DataFrame) -> dict[str, float]:
    """Sums up rows of `locus_outcomes`.

    In the shares `first` and `listed`, a main gene with k loci weighs as the root of k, so that
    one large hotspot does not decide them.
    """
    if outcomes.empty:
        return {"loci": 0}
    weights = 1 / np.sqrt(outcomes.groupby("main_gene")["main_gene"].transform("size"))
    called = outcomes["p_best"] > CALL
    return {
        "loci": len(outcomes),
        "first": np.average(outcomes["first"], weights=weights),
        "listed": np.average(outcomes["listed"], weights=weights),
        "median size": outcomes["size"].median(),
        "right calls": (called & outcomes["first"]).sum(),
        "false calls": (called & ~outcomes["first"]).sum(),
    }


def hotspot_outcomes(
    system: System, hotspots: pd.DataFrame, targets: pd.DataFrame, drivers: pd.DataFrame
) -> pd.DataFrame:
    """Says for each hotspot whether it shortlists its main gene, and whether an earlier one has it.

    A false hotspot has no main gene. It counts as not listed, and as no repeat.
    """
    outcomes = []
    earlier_main_genes = set()
    for hotspot in hotspots.itertuples():
        its_targets = targets.loc[targets["hotspot"] == hotspot.hotspot, "gene"]
        main_gene = _commonest_main_gene(system, its_targets, hotspot.chromosome, hotspot.position)
        shortlist = drivers[(drivers["hotspot"] == hotspot.hotspot) & drivers["shortlisted"]]
        listed = main_gene in set(shortlist["gene"])
        repeats = main_gene is not None and main_gene in earlier_main_genes
        outcomes.append((main_gene, listed, repeats))
        earlier_main_genes.add(main_gene)
    return pd.DataFrame(outcomes, columns=["main_gene", "listed", "repeats"])


def _commonest_main_gene(
    system: System, targets: pd.Series, chromosome: str, position: float
) -> str | None:
    votes = Counter()
    for target in targets:
        votes.update(system.true_genes(target, chromosome, position)[:1])
    return max(votes, key=votes.get, default=None)


def hotspot_scores(outcomes: pd.DataFrame) -> dict[str, float]:
    """Sums up rows of `hotspot_outcomes`."""
    return {
        "hotspots": len(outcomes),
        "listed": outcomes["listed"].mean(),
        "repeats": outcomes["repeats"].mean(),
    }
