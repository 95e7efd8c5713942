"""Which edges of one best-fitting network the data direct."""

import numpy as np

from causeqtl import _core
from causeqtl.analyses.network.likelihood import penalty
from causeqtl.analyses.network.variables import LinearSystem
from causeqtl.base.arrays import Columns, Mask
from causeqtl.execution.runtime import Runtime


def with_directions(
    edges: Columns, system: LinearSystem, fits_loops: bool, runtime: Runtime
) -> Columns:
    """An edge is directed if its two genes fit clearly worse the other way round.

    That comparison ignores the rest of a loop. There an eQTL of the source alone directs it too.
    """
    genes, price = system.genes.values, penalty(system)
    sources = edges["source"] + edges["from_snp"] * len(genes)
    losses = _core.reversal_losses(
        genes,
        system.snps.values,
        sources.tolist(),
        edges["target"].tolist(),
        system.free_samples,
        price,
        runtime.job(),
    )
    directed = losses >= price / 2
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
