"""Figure 2 and Table 1 of the IAL paper, at its noise variance and at 1."""

from itertools import product

import pandas as pd

import causeqtl as cq
from support.timing import show

REPLICATES = 10
# name: method, whether the eQTLs are given, as published
RUNS = {
    "SML": ("sml", True, False),
    "SML as published": ("sml", True, True),
    "IAL1": ("ial", True, False),
    "IAL2": ("ial", False, False),
    "likelihood": ("likelihood", False, False),
}


def grid(noise: float, sample_sizes: range) -> pd.DataFrame:
    rows = []
    for seed, (genes, edges, samples, _) in enumerate(
        product((10, 20, 30), (1, 2, 3), sample_sizes, range(REPLICATES)), start=1000
    ):
        simulation = cq.simulate(
            "ial", samples, genes=genes, edges_per_gene=edges, noise_variance=noise, seed=seed
        )
        for name, (method, given, published) in RUNS.items():
            eqtls = simulation.eqtls if given else None
            found = cq.network(
                simulation.study, method, eqtls, as_published=published, progress=False
            ).edges
            gene, eqtl = (simulation.score(found, kind) for kind in ("gene", "eqtl"))
            rows.append((name, genes, edges, samples, gene.tpr, gene.fdr, eqtl.tpr, eqtl.fdr))
    keys = ["method", "genes", "edges", "samples"]
    table = pd.DataFrame(rows, columns=[*keys, "TPR", "FDR", "eQTL TPR", "eQTL FDR"])
    return table.groupby(keys).mean()


if __name__ == "__main__":
    for noise, sizes in ((0.01, range(100, 501, 100)), (1.0, range(100, 501, 400))):
        cells = grid(noise, sizes)
        wide = cells[["TPR", "FDR"]].unstack("method").swaplevel(axis=1)
        wide = wide.set_axis([" ".join(label) for label in wide.columns], axis=1).sort_index(axis=1)
        show(f"Gene edges at noise variance {noise}", wide.reset_index())
        by_method = cells.groupby("method")
        worst = {"lowest TPR": by_method["TPR"].min(), "highest FDR": by_method["FDR"].max()}
        show("Over the grid", by_method.mean().assign(**worst).reset_index())
