"""Which edges of one best-fitting network the data direct."""

import numpy as np

from causeqtl import _core
from causeqtl.analyses.network.likelihood import penalty
from causeqtl.analyses.network.variables import LinearSystem
from causeqtl.base.arrays import Columns, Mask
from causeqtl.execution.runtime import Runtime

UNANCHORED = 4  # times the usual evidence


def with_directions(
    edges: Columns, system: LinearSystem, fits_loops: bool, runtime: Runtime
) -> Columns:
    """An edge is directed if its two genes fit clearly worse the other way round.

    Without an eQTL at either end only correlations speak, which a hidden cause can mimic, so they
    must speak more clearly. The comparison ignores the rest of a loop; there an eQTL of the source
    alone directs an edge too.
    """
    genes, targets = system.genes.values, edges["target"]
    sources = edges["source"] + edges["from_snp"] * len(genes)

    def are_clear(price: float) -> Mask:
        data = genes, system.snps.values, sources.tolist(), targets.tolist(), system.free_samples
        return _core.reversal_losses(*data, price, runtime.job()) >= price / 2

    has_eqtl = np.isin([sources, targets], targets[edges["from_snp"]]).any(axis=0)
    directed = are_clear(penalty(system)) & (has_eqtl | are_clear(UNANCHORED * penalty(system)))
    if fits_loops:
        directed |= _anchored_in_loops(edges, len(genes))
    return edges | {"directed": directed & edges.get("directed", True)}


def _anchored_in_loops(edges: Columns, genes: int) -> Mask:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    sources, targets, from_snp = edges["source"], edges["target"], edges["from_snp"]
    ends = sources[~from_snp], targets[~from_snp]
    graph = csr_array((np.ones(len(ends[0])), ends), (genes, genes))
    loops = connected_components(graph, connection="strong")[1]
    eqtls: list[set[int]] = [set() for _ in range(genes)]
    for snp, gene in zip(sources[from_snp], targets[from_snp], strict=True):
        eqtls[gene].add(snp)
    anchored = np.zeros(len(sources), dtype=bool)
    anchored[~from_snp] = [
        loops[a] == loops[b] and bool(eqtls[a] - eqtls[b]) for a, b in zip(*ends, strict=True)
    ]
    return anchored
