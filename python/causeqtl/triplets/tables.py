"""The core's triplets and networks as labelled tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from causeqtl import _core
from causeqtl.model_string import format_model
from causeqtl.results import labels
from causeqtl.results.tsv import plain
from causeqtl.triplets.prepare import Prepared
from causeqtl.triplets.settings import FIRST_CONNECTED, STRUCTURES

# A gene with an eQTL that responds to a trait without genetics often fits `causal` too.
MEDIATOR_BAYES_FACTOR = 3.0

_LAYOUT: dict[str, dict[str, type]] = {
    "networks": {
        "rank": int,
        "model": object,
        "n": int,
        "score": float,
        "null_score": float,
        "phi": float,
        "evidence": float,
        "support": float,
    },
    "nodes": {"network": int, "node": object, "kind": object, "support": float, "upstream": bool},
    "edges": {"network": int, "source": object, "target": object, "directed": bool},
}


def triplet_table(
    prepared: Prepared, found: Mapping[str, Any], window: float | None
) -> pd.DataFrame:
    structure = np.array(STRUCTURES, dtype=object)[found["structure"] - FIRST_CONNECTED]
    labelled = {
        "rank": np.arange(1, len(structure) + 1),
        "snp": prepared.snps[found["snp"]],
        "gene": prepared.genes[found["gene"]],
        "phenotype": prepared.phenotype,
        "structure": structure,
        "mediator": (structure == "causal") & (found["bf_snp_phenotype"] > MEDIATOR_BAYES_FACTOR),
    }
    measures = {name: column for name, column in found.items() if name not in labelled}
    table = pd.DataFrame(labelled | measures)
    described = labels.pair_labels(prepared.cohort, list(table["snp"]), list(table["gene"]), window)
    return plain(table.join(described))


def network_tables(
    prepared: Prepared, networks: Sequence[_core.Network], phi_lambda: float
) -> dict[str, pd.DataFrame]:
    rows: dict[str, list[tuple[object, ...]]] = {name: [] for name in _LAYOUT}
    for rank, network in enumerate(networks, 1):
        names = node_names(prepared, network.snps, network.genes)
        kinds = ["snp"] * len(network.snps) + ["gene"] * len(network.genes) + ["phenotype"]
        parents: dict[str, list[str]] = {name: [] for name in names}
        for edge in network.edges:
            parents[names[edge.target]].append(names[edge.source])
            rows["edges"].append((rank, names[edge.source], names[edge.target], edge.directed))
        nodes = names, kinds, [*network.node_support, np.nan], [*network.upstream, False]
        rows["nodes"] += [(rank, *node) for node in zip(*nodes, strict=True)]
        scores = network.score, network.null_score, network.phi(phi_lambda)
        supports = network.evidence, network.support
        rows["networks"].append((rank, format_model(parents), network.samples, *scores, *supports))
    tables = {
        name: pd.DataFrame(rows[name], columns=list(layout)).astype(layout)
        for name, layout in _LAYOUT.items()
    }
    return tables | {"nodes": labels.with_node_labels(prepared.cohort, tables["nodes"])}


def node_names(prepared: Prepared, snps: Sequence[int], genes: Sequence[int]) -> list[str]:
    return [*prepared.snps[list(snps)], *prepared.genes[list(genes)], prepared.phenotype]


def scored_values(prepared: Prepared, networks: Sequence[_core.Network]) -> pd.DataFrame:
    """The table that each network was scored on, in long form."""
    parts = [pd.DataFrame({"network": 0, "sample": "", "node": "", "value": np.empty(0)})]
    for rank, network in enumerate(networks, 1):
        continuous = _core.scored_columns(prepared.core, network.snps, network.genes)
        values = np.vstack([prepared.calls[network.snps], continuous])
        complete = ~np.isnan(values[-1])
        names = node_names(prepared, network.snps, network.genes)
        part = {
            "network": rank,
            "sample": np.tile(prepared.cohort.samples[complete], len(names)),
            "node": np.repeat(np.array(names, dtype=object), complete.sum()),
            "value": values[:, complete].ravel(),
        }
        parts.append(pd.DataFrame(part))
    return pd.concat(parts[1:] or parts, ignore_index=True)
