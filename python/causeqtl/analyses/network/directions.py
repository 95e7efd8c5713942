"""Which edges of one best-fitting network the data direct."""

import numpy as np

from causeqtl import _core
from causeqtl.analyses.network.likelihood import penalty
from causeqtl.analyses.network.variables import LinearSystem
from causeqtl.base.arrays import Columns, Floats, Indices, Mask
from causeqtl.execution.runtime import Runtime

UNANCHORED = 4  # an edge with no eQTL at either end needs this many times the usual evidence


def with_directions(
    edges: Columns, system: LinearSystem, fits_loops: bool, runtime: Runtime
) -> Columns:
    """Marks an edge as `directed` if its two genes fit clearly worse the other way round.

    Without an eQTL at either end the only evidence is in correlations, which a hidden cause can
    mimic, so it must be stronger. The comparison ignores the rest of a feedback loop. Within one,
    an eQTL that the source has and the target lacks directs an edge too.
    """
    sources = system.source_numbers(edges)
    targets = edges["target"]

    def fits_worse_reversed(price: float) -> Mask:
        losses = _core.reversal_losses(
            system.genes.values,
            system.snps.values,
            sources.tolist(),
            targets.tolist(),
            system.free_samples,
            price,
            runtime.job(),
        )
        return losses >= price / 2

    genes_with_eqtl = targets[edges["from_snp"]]
    has_eqtl = np.isin(sources, genes_with_eqtl) | np.isin(targets, genes_with_eqtl)
    is_clear = fits_worse_reversed(penalty(system))
    is_very_clear = fits_worse_reversed(UNANCHORED * penalty(system))
    directed = is_clear & (has_eqtl | is_very_clear)
    if fits_loops:
        directed |= _anchored_in_loops(edges, len(system.genes.ids))
    if "directed" in edges:
        directed &= edges["directed"]
    is_listed = _one_account_of_each_pair(sources, targets, edges["weight"], directed)
    return {name: column[is_listed] for name, column in (edges | {"directed": directed}).items()}


def _one_account_of_each_pair(
    sources: Indices, targets: Indices, weights: Floats, directed: Mask
) -> Mask:
    """Marks the edges to list, where a fit may join two genes both ways round.

    Both edges stay if the data direct both, which is feedback. Otherwise the pair is listed once:
    by its directed edge, or else by the one with the larger standardised weight.
    """
    is_listed = directed.copy()
    listed_pairs = {frozenset(ends) for ends in np.column_stack([sources, targets])[directed]}
    for edge in np.lexsort((sources, -np.abs(weights).round(8))):
        pair = frozenset((sources[edge], targets[edge]))
        if pair not in listed_pairs:
            listed_pairs.add(pair)
            is_listed[edge] = True
    return is_listed


def _anchored_in_loops(edges: Columns, genes: int) -> Mask:
    """Marks the edges within a feedback loop whose source has an eQTL that their target lacks."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    from_snp = edges["from_snp"]
    regulators = edges["source"][~from_snp]
    regulated = edges["target"][~from_snp]
    graph = csr_array((np.ones(len(regulators)), (regulators, regulated)), (genes, genes))
    _, loop_of_gene = connected_components(graph, connection="strong")

    eqtls: list[set[int]] = [set() for _ in range(genes)]
    for snp, gene in zip(edges["source"][from_snp], edges["target"][from_snp], strict=True):
        eqtls[gene].add(snp)
    anchored = np.zeros(len(from_snp), dtype=bool)
    for edge, source, target in zip(np.flatnonzero(~from_snp), regulators, regulated, strict=True):
        if loop_of_gene[source] == loop_of_gene[target] and eqtls[source] - eqtls[target]:
            anchored[edge] = True
    return anchored
