"""The core's networks as labelled tables, with what is measured on them after selection."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl import _core
from causeqtl.base.arrays import Floats, Mask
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


class _Nodes(NamedTuple):
    """The nodes of one network: its SNPs, then its genes, and last the phenotype."""

    names: list[str]
    kinds: list[str]
    values: Floats  # as they were scored, with the shape (nodes, complete samples)
    complete: Mask  # which of the cohort's samples the network was scored on


class _Fit(NamedTuple):
    residual_squares: float
    degrees_of_freedom: int  # of the residuals


def network_tables(
    data: TripletData, networks: Sequence[_core.Network], phi_lambda: float
) -> dict[str, pd.DataFrame]:
    """Gives the tables of these networks, which come in the order of their ranks."""
    rows: dict[str, list[tuple[object, ...]]] = {name: [] for name in _LAYOUT}
    value_tables = []
    for rank, network in enumerate(networks, 1):
        nodes = _nodes_of(network, data)
        rows["networks"].append(_network_row(rank, network, nodes, data, phi_lambda))
        rows["nodes"] += _node_rows(rank, network, nodes)
        rows["edges"] += _edge_rows(rank, network, nodes)
        rows["network_triplets"] += [(rank, triplet + 1) for triplet in network.triplets]
        value_tables.append(_value_table(rank, nodes, data))
    if not networks:
        no_values = pd.DataFrame({"network": 0, "sample": "", "node": "", "value": np.empty(0)})
        value_tables.append(no_values)
    tables = {name: from_rows(columns, rows[name]) for name, columns in _LAYOUT.items()}
    return tables | {
        "nodes": labels.with_node_labels(data.prepared.cohort, tables["nodes"]),
        "consensus": consensus(tables["edges"]),
        "network_data": pd.concat(value_tables, ignore_index=True),
    }


def _nodes_of(network: _core.Network, data: TripletData) -> _Nodes:
    names = [
        *data.prepared.genome.ids[network.snps],
        *data.prepared.genes.ids[network.genes],
        data.phenotype.label,
    ]
    kinds = ["snp"] * len(network.snps) + ["gene"] * len(network.genes) + ["phenotype"]
    calls = data.calls.take(np.array(network.snps, np.intp))
    continuous = _core.scored_columns(data.core, network.snps, network.genes)
    values = np.vstack([calls, continuous])
    complete = ~np.isnan(values[-1])
    return _Nodes(names, kinds, values[:, complete], complete)


def _network_row(
    rank: int, network: _core.Network, nodes: _Nodes, data: TripletData, phi_lambda: float
) -> tuple[object, ...]:
    parents: dict[str, list[str]] = {name: [] for name in nodes.names}
    for edge in network.edges:
        parents[nodes.names[edge.target]].append(nodes.names[edge.source])
    adjusted_r2, f_pvalue = _explained(nodes, len(network.snps), data.prepared.cohort.design)
    return (
        rank,
        format_model(parents),
        network.samples,
        network.score,
        network.null_score,
        network.phi(phi_lambda),
        network.evidence,
        network.support,
        adjusted_r2,
        f_pvalue,
        network.genes_are_intermediate,
    )


def _node_rows(rank: int, network: _core.Network, nodes: _Nodes) -> list[tuple[object, ...]]:
    # The core gives neither of these for the phenotype.
    supports = [*network.node_support, np.nan]
    upstream = [*network.upstream, False]
    return [
        (rank, *node) for node in zip(nodes.names, nodes.kinds, supports, upstream, strict=True)
    ]


def _edge_rows(rank: int, network: _core.Network, nodes: _Nodes) -> list[tuple[object, ...]]:
    return [
        (rank, nodes.names[edge.source], nodes.names[edge.target], edge.directed, sign)
        for edge, sign in zip(network.edges, _signs(network, nodes.values), strict=True)
    ]


def _value_table(rank: int, nodes: _Nodes, data: TripletData) -> pd.DataFrame:
    samples = data.prepared.cohort.samples[nodes.complete]
    return pd.DataFrame(
        {
            "network": rank,
            "sample": np.tile(samples, len(nodes.names)),
            "node": np.repeat(np.array(nodes.names, dtype=object), len(samples)),
            "value": nodes.values.ravel(),
        }
    )


def _signs(network: _core.Network, values: Floats) -> list[int]:
    """Gives the sign of each edge's slope, in the regression of its target on all its parents."""
    centred = values - values.mean(axis=1, keepdims=True)
    signs = []
    with one_blas_thread():
        for edge in network.edges:
            parents = [other.source for other in network.edges if other.target == edge.target]
            slopes = np.linalg.lstsq(centred[parents].T, centred[edge.target], rcond=None)[0]
            signs.append(int(np.sign(slopes[parents.index(edge.source)])))
    return signs


def _explained(nodes: _Nodes, snp_count: int, design: Design) -> tuple[float, float]:
    """Regresses the phenotype on the other nodes, beyond the covariates and families.

    Returns the adjusted R² and the p-value of the F test, or NaNs if there can be no such test.
    """
    from scipy.special import fdtrc

    covariates = design.basis[:, nodes.complete]
    if len(design.families):
        design = Design(covariates, pd.factorize(design.families[nodes.complete])[0])
    trait = design.within_families(nodes.values[-1:])[0]
    genotype_classes = _genotype_classes(nodes.values[:snp_count])
    genes = nodes.values[snp_count:-1]
    null = _least_squares(trait, covariates, design)
    full = _least_squares(trait, np.vstack([covariates, *genotype_classes, genes]), design)

    tested_terms = null.degrees_of_freedom - full.degrees_of_freedom
    can_be_tested = tested_terms > 0 and full.degrees_of_freedom > 0 and full.residual_squares > 0
    if not can_be_tested:
        return np.nan, np.nan
    null_variance = null.residual_squares / null.degrees_of_freedom
    residual_variance = full.residual_squares / full.degrees_of_freedom
    f_statistic = (null.residual_squares - full.residual_squares) / tested_terms / residual_variance
    adjusted_r2 = 1 - residual_variance / null_variance
    return adjusted_r2, fdtrc(tested_terms, full.degrees_of_freedom, f_statistic)


def _genotype_classes(calls: Floats) -> list[Mask]:
    """Gives two indicators for each SNP: of its heterozygotes, and of one kind of homozygote."""
    # The kind is that of the first homozygote, so that swapping a SNP's alleles changes no digit.
    first_homozygotes = np.argmax(calls != 1, axis=1)
    homozygous_calls = calls[np.arange(len(calls)), first_homozygotes, np.newaxis]
    return [calls == 1, calls == homozygous_calls]


def _least_squares(trait: Floats, terms: Floats, design: Design) -> _Fit:
    """Fits the trait within families, on terms of the shape (terms, samples)."""
    # At unit length, the terms' scales cannot affect the rank. A term of zeros, such as a
    # genotype that no sample has, stays as it is.
    lengths = np.linalg.norm(terms, axis=1, keepdims=True)
    unit_terms = np.divide(terms, lengths, out=np.zeros_like(terms), where=lengths > 0)
    predictors = design.within_families(unit_terms)
    with one_blas_thread():
        slopes, _, rank, _ = np.linalg.lstsq(predictors.T, trait, rcond=1e-10)
        residual_squares = ((trait - slopes @ predictors) ** 2).sum()
    family_count = int(design.families.max(initial=-1)) + 1
    return _Fit(residual_squares, len(trait) - family_count - int(rank))


@dataclass
class _Votes:
    """Counts the networks that direct a pair as it was first met, in reverse, or not at all."""

    along: int = 0
    against: int = 0
    undirected: int = 0


def consensus(edges: pd.DataFrame) -> pd.DataFrame:
    """Lists each pair that any network joins, pointing the way that most of them direct it."""
    votes_by_pair: dict[tuple[str, str], _Votes] = {}
    for edge in edges.itertuples():
        is_reversed = (edge.target, edge.source) in votes_by_pair
        pair = (edge.target, edge.source) if is_reversed else (edge.source, edge.target)
        votes = votes_by_pair.setdefault(pair, _Votes())
        if not edge.directed:
            votes.undirected += 1
        elif is_reversed:
            votes.against += 1
        else:
            votes.along += 1
    rows = []
    for (first, second), votes in votes_by_pair.items():
        networks = votes.along + votes.against + votes.undirected
        if votes.against > votes.along:
            rows.append((second, first, networks, votes.against, votes.along))
        else:
            rows.append((first, second, networks, votes.along, votes.against))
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
