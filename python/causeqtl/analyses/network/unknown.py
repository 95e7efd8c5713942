"""Unknown regulators: the unmeasured common causes of modules of genes.

A chain numbers an unknown regulator by the target that stands in for it, and another chain may
choose another. So those with much the same targets are taken for one.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices

# Two sets of targets are one module from this cosine, which for sets of one size is the share that
# they have in common. A half is a choice.
SAME_MODULE = 0.5


class _Identities(NamedTuple):
    """For each node, the node that it is reported as, and the sign of its values in that one."""

    nodes: Indices
    signs: Floats


def merged_across_chains(edges: pd.DataFrame, genes: int, first_unknown: int) -> pd.DataFrame:
    """Sums the visited edges from and to unknown regulators, over the stand-ins of each module."""
    identities = _identities(edges, genes, first_unknown)
    sources = edges["source"].to_numpy()
    targets = edges["target"].to_numpy()
    probabilities = edges["probability"]
    weights = edges["weight"] * identities.signs[sources] * identities.signs[targets]
    terms = pd.DataFrame(
        {
            "source": identities.nodes[sources],
            "target": identities.nodes[targets],
            "probability": probabilities,
            "weight": probabilities * weights,
            "square": probabilities * (weights**2 + edges["standard_error"] ** 2),
            "gain": probabilities * edges["gain"],
        }
    )
    sums = terms.query("source != target").groupby(["source", "target"]).sum()
    means = sums.div(sums["probability"], axis=0)
    variances = (means["square"] - means["weight"] ** 2).clip(lower=0)
    merged = means.drop(columns="square").assign(
        standard_error=np.sqrt(variances), probability=sums["probability"].clip(upper=1)
    )
    return merged.reset_index()


def _identities(edges: pd.DataFrame, genes: int, first_unknown: int) -> _Identities:
    """Lets each stand-in, from the likeliest down, take in the others that have its targets."""
    from scipy.sparse import csr_array

    to_genes = edges[(edges["source"] >= first_unknown) & (edges["target"] < genes)]
    stand_ins, rows = np.unique(to_genes["source"], return_inverse=True)
    cells = (rows, to_genes["target"].to_numpy())
    shape = (len(stand_ins), genes)
    probabilities = to_genes["probability"].to_numpy()
    memberships = csr_array((probabilities, cells), shape)
    loadings = csr_array((probabilities * to_genes["weight"].to_numpy(), cells), shape)
    lengths = np.sqrt(np.bincount(rows, probabilities**2))

    nodes = np.arange(first_unknown + genes)
    signs = np.ones(len(nodes))
    is_free = np.ones(len(stand_ins), dtype=bool)
    for leader in np.argsort(-lengths, kind="stable"):
        if not is_free[leader]:
            continue
        overlaps = memberships @ memberships[[leader]].toarray()[0]
        joins = is_free & (overlaps >= SAME_MODULE * lengths * lengths[leader])
        agreements = loadings @ loadings[[leader]].toarray()[0]
        nodes[stand_ins[joins]] = stand_ins[leader]
        signs[stand_ins[joins]] = np.where(agreements[joins] < 0, -1, 1)
        is_free &= ~joins
    return _Identities(nodes, signs)


def numbered_by_size(edges: pd.DataFrame, first_unknown: int) -> pd.DataFrame:
    """Keeps the regulators that have a probable target, and numbers them from the largest down."""
    sources = edges.loc[edges["source"] >= first_unknown, "source"]
    sizes = sources.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    nodes = pd.Index(np.append(np.arange(first_unknown), sizes.index))
    renumbered = edges.assign(
        source=nodes.get_indexer(edges["source"]), target=nodes.get_indexer(edges["target"])
    )
    return renumbered[renumbered["target"] >= 0]
