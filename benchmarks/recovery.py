"""How often nPARS finds what was planted."""

import numpy as np

import causeqtl as cq
from causeqtl.simulation.truth import labelled
from timing import show

RUNS = 200


def two_path(samples: int, as_published: bool) -> dict[str, object]:
    recoveries = []
    for seed in range(1000, 1000 + RUNS):
        simulation = cq.simulate("two_path", samples, seed=seed)
        edges = cq.npars(simulation.study, as_published=as_published, progress=False).edges
        recoveries.append(simulation.score(edges[edges["network"] == 1]))
    return {
        "samples": samples,
        "as_published": as_published,
        "sensitivity": np.mean([recovery.tpr for recovery in recoveries]),
        "FDR": np.mean([recovery.fdr for recovery in recoveries]),
    }


def ancestry_is_right(seed: int) -> bool:
    """A SNP acts on a gene and the trait separately; its frequency differs between two groups."""
    random = np.random.default_rng(seed)
    group = np.arange(1000)[:, None] % 2
    calls = random.binomial(2, 0.2 + 0.6 * group)
    gene, trait = (calls + group + random.normal(size=(1000, 1)) for _ in range(2))
    study = cq.Study(*map(labelled, (calls, gene, trait, group), "LEDC"))
    return list(cq.scan(study, progress=False)["structure"]) == ["independent"]


if __name__ == "__main__":
    rows = [two_path(samples, published) for samples in (200, 500) for published in (False, True)]
    show(f"Edges of the top network, two_path, mean of {RUNS} studies", rows)
    right = np.mean([ancestry_is_right(seed) for seed in range(1000, 1000 + RUNS)])
    print(f"\nAncestry as a covariate: the right structure in {right:.1%} of {RUNS} studies")
