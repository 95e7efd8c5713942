"""The core's networks as labelled tables, with what is measured on them after selection."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from causeqtl import _core
from causeqtl.base.arrays import Mask
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.formats.model_string import format_model
from causeqtl.results import labels
from causeqtl.results.layouts import from_rows, layout
from causeqtl.stats.design import Design
from causeqtl.stats.error_rates import FWER_LEVEL
from causeqtl.triplets.data import TripletData

_LAYOUT = {
    "networks": layout(
        "rank:int model:text n:int score null_score phi evidence support adj_r2 f_pvalue "
        "all_intermediate:bool"
    ),
    "nodes": layout("network:int node:text kind:text support upstream:bool"),
    "edges": layout("network:int source:text target:text directed:bool sign:int"),
    "network_triplets": layout("network:int rank:int"),
}


def network_tables(
    data: TripletData, networks: Sequence[_core.Network], phi_lambda: float
) -> dict[str, pd.DataFrame]:
    rows: dict[str, list[tuple[object, ...]]] = {name: [] for name in _LAYOUT}
    scored = [pd.DataFrame({"network": 0, "sample": "", "node": "", "value": np.empty(0)})]
    for rank, network in enumerate(networks, 1):
        names = [
            *data.prepared.genome.ids[network.snps],
            *data.prepared.genes.ids[network.genes],
            data.phenotype.label,
        ]
        kinds = ["snp"] * len(network.snps) + ["gene"] * len(network.genes) + ["phenotype"]
        continuous = _core.scored_columns(data.core, network.snps, network.genes)
        values = np.vstack([data.calls.take(np.array(network.snps, np.intp)), continuous])
        complete = ~np.isnan(values[-1])
        values = values[:, complete]

        parents: dict[str, list[str]] = {name: [] for name in names}
        for edge, sign in zip(network.edges, _signs(network, values), strict=True):
            source, target = names[edge.source], names[edge.target]
            parents[target].append(source)
            rows["edges"].append((rank, source, target, edge.directed, sign))
        nodes = names, kinds, [*network.node_support, np.nan], [*network.upstream, False]
        rows["nodes"] += [(rank, *node) for node in zip(*nodes, strict=True)]
        rows["network_triplets"] += [(rank, triplet + 1) for triplet in network.triplets]
        scores = network.score, network.null_score, network.phi(phi_lambda)
        fit = _explained(values, len(network.snps), data.prepared.cohort.design, complete)
        measures = *scores, network.evidence, network.support, *fit, network.genes_are_intermediate
        rows["networks"].append((rank, format_model(parents), network.samples, *measures))
        part = {
            "network": rank,
            "sample": np.tile(data.prepared.cohort.samples[complete], len(names)),
            "node": np.repeat(np.array(names, dtype=object), complete.sum()),
            "value": values.ravel(),
        }
        scored.append(pd.DataFrame(part))
    tables = {name: from_rows(columns, rows[name]) for name, columns in _LAYOUT.items()}
    return tables | {
        "nodes": labels.with_node_labels(data.prepared.cohort, tables["nodes"]),
        "consensus": consensus(tables["edges"]),
        "network_data": pd.concat(scored[1:] or scored, ignore_index=True),
    }


def _signs(network: _core.Network, values: np.ndarray) -> list[int]:
    """Gives the sign of each edge's slope, in the regression of its target on all its parents."""
    centred, signs = values - values.mean(axis=1, keepdims=True), []
    with one_blas_thread():
        for edge in network.edges:
            parents = [other.source for other in network.edges if other.target == edge.target]
            slopes = np.linalg.lstsq(centred[parents].T, centred[edge.target], rcond=None)[0]
            signs.append(int(np.sign(slopes[parents.index(edge.source)])))
    return signs


def _explained(
    values: np.ndarray, snps: int, design: Design, complete: Mask
) -> tuple[float, float]:
    """Gives adjusted R² and the F test of the last of (nodes, samples) on the others."""
    from scipy.special import fdtrc

    # The homozygote met first, so that swapping a SNP's alleles changes no digit.
    calls = values[:snps]
    first = calls[np.arange(snps), np.argmax(calls != 1, axis=1), np.newaxis]
    classes = [calls == 1, calls == first]
    basis, fits = design.basis[:, complete], []
    if len(design.families):
        design = Design(basis, pd.factorize(design.families[complete])[0])
    trait = design.within_families(values[-1:])[0]
    spare = len(trait) - int(design.families.max(initial=-1)) - 1
    for terms in (basis, np.vstack([basis, *classes, values[snps:-1]])):
        scaled = design.within_families(
            terms / np.maximum(np.linalg.norm(terms, axis=1, keepdims=True), 1e-300)
        )
        with one_blas_thread():
            slopes, _, rank, _ = np.linalg.lstsq(scaled.T, trait, rcond=1e-10)
            fits.append((((trait - slopes @ scaled) ** 2).sum(), spare - int(rank)))
    (total, total_spare), (left, spare) = fits
    if not (0 < spare < total_spare and left > 0):
        return np.nan, np.nan
    statistic = (total - left) / (total_spare - spare) / (left / spare)
    adjusted = 1 - (left / spare) / (total / total_spare)
    return adjusted, fdtrc(total_spare - spare, spare, statistic)


def consensus(edges: pd.DataFrame) -> pd.DataFrame:
    """Lists each pair that any network joins, pointing the way that most of them direct it."""
    votes: dict[tuple[str, str], list[int]] = {}
    for edge in edges.itertuples():
        reverse = (edge.target, edge.source) in votes
        pair = (edge.target, edge.source) if reverse else (edge.source, edge.target)
        votes.setdefault(pair, [0, 0, 0])[int(reverse) if edge.directed else 2] += 1
    rows = [
        (
            *(pair[::-1] if against > along else pair),
            along + against + open_,
            max(along, against),
            min(along, against),
        )
        for pair, (along, against, open_) in votes.items()
    ]
    table = from_rows(layout("source:text target:text networks:int forward:int backward:int"), rows)
    table["conflict"] = table["backward"] > 0
    table["directed"] = (table["forward"] > 0) & ~table["conflict"]
    return table.sort_values("networks", ascending=False, kind="stable", ignore_index=True)


def with_error_rates(
    tables: dict[str, pd.DataFrame], triplets: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """Says of each network which of its triplets passed."""
    members = tables["network_triplets"].merge(
        triplets[["rank", "snp", "gene", "structure", "p_fwer", "q_value"]], "left", on="rank"
    )
    members["passed"] = members["p_fwer"] <= FWER_LEVEL
    grouped = members.groupby("network")["passed"]
    counts = {
        "triplets": grouped.size().to_numpy(int),
        "triplets_passed": grouped.sum().to_numpy(int),
    }
    return tables | {"networks": tables["networks"].assign(**counts), "network_triplets": members}
